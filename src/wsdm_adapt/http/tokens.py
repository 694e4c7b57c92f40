"""As much of HTML's tokenizer as it takes to tell a real tag from one that only looks like it."""

import re

SPACE = b"\t\n\f\r "
NAME_ENDINGS = SPACE + b"/>"
NAME_END = b"[%b]" % NAME_ENDINGS


def _pattern(source: bytes) -> re.Pattern[bytes]:
    """Compile a pattern in which `~` in a character class stands for HTML's white space."""
    return re.compile(source.replace(b"~", SPACE), re.DOTALL)


_NAME = rb"[^~/>][^~/>=]*+"
_VALUE = rb""""[^"]*+"|'[^']*+'|(?!["'])[^~>]*+"""
# Atomic groups, because possessive groups match wrongly before Python 3.11.5. Repeats are
# bounded, because each costs the regex engine memory.
_ATTRIBUTES = rb"(?>(?:[~/]++|%b(?:[~]*+=[~]*+(?:%b)|(?![~]*+=))){0,4096})" % (_NAME, _VALUE)
_NOT_A_TAG = rb"<(?:!(?!--)|\?|/(?![a-zA-Z]))[^>]*+>|<(?=[^a-zA-Z/!?])"

# A whole tag (slash, name, attributes), or anything else that starts with "<" but a comment.
TOKEN = _pattern(rb"<(/?)([a-zA-Z][^~/>]*+)(%b)>|%b" % (_ATTRIBUTES, _NOT_A_TAG))
_TOKENS = _pattern(rb"(?:[^<]++|</?[a-zA-Z][^~/>]*+%b>|%b){0,4096}" % (_ATTRIBUTES, _NOT_A_TAG))
_ATTRIBUTE = _pattern(rb"(%b)(?:[~]*+=[~]*+(%b))?" % (_NAME, _VALUE))

_RAW_TEXT = b"iframe noembed noframes noscript style textarea title xmp".split()
OPAQUE = {b"script", *_RAW_TEXT}
_SCRIPT = rb"(?i:script)[~/>]"

# Inside each of these no tag counts. The group that matches names what follows: "markup" after
# the match, "end_tag" at its start, or another of these states.
INSIDE = {
    **{name.decode(): _pattern(rb"</(?P<end_tag>(?i:%b)[~/>])" % name) for name in _RAW_TEXT},
    "comment": _pattern(rb"--(?P<markup>!?>)"),
    "script": _pattern(rb"<(?:(?P<end_tag>/%b)|(?P<escaped>!(?=--)))" % _SCRIPT),
    "escaped": _pattern(rb"(?P<script>-->)|(?P<end_tag></%b)|(?P<nested><%b)" % (_SCRIPT, _SCRIPT)),
    "nested": _pattern(rb"(?P<script>-->)|(?P<escaped></%b)" % _SCRIPT),
}
_UNFINISHED_EXIT = _pattern(rb"(?:<[!/a-zA-Z-]*+|-++!?)?\Z")
# How many earlier tags to try as a sure place from which to read on.
_STEPS_BACK = 3
# As numbers, which `rfind` takes faster than bytes.
_OPENING, _CLOSING, _DOUBLE_QUOTE, _SINGLE_QUOTE = b"<>\"'"
_BEFORE_A_VALUE = frozenset(b"= \t\n\v\f\r")
_LONGEST_EXIT = len(b"</noframes>")


def unfinished_exit(text: bytes, start: int) -> int:
    """Return where the bytes begin that the next chunk may make the end of an `INSIDE` state."""
    found = _UNFINISHED_EXIT.search(text, max(start, len(text) - _LONGEST_EXIT))
    return found.start() if found else len(text)


def token_start(text: bytes, start: int, at: int) -> int:
    """Return the start of the tag that `at` lies in, or `at` itself if it is in none.

    `start` is outside any tag, and no comment or raw text begins between the two.
    """
    anchor = at
    for _ in range(_STEPS_BACK):
        anchor = max(start, text.rfind(_OPENING, start, anchor))
        if is_plainly_outside_tags(text, start, anchor):
            start = anchor
            break
    while (tokens := _TOKENS.match(text, start, at)) and tokens.end() > start:
        start = tokens.end()
    return start


def is_plainly_outside_tags(text: bytes, start: int, at: int) -> bool:
    """Return whether the nearest bytes prove that `at` is in no tag.

    That is the usual case, and spares reading every tag before it.

    A ">" ends any open tag unless it is in a quoted value, and then the last quote of that kind
    is the one that follows the attribute's "=".
    """
    opening = text.rfind(_OPENING, start, at)
    if opening < 0:
        return True
    closing = text.rfind(_CLOSING, opening, at)
    if closing < 0:
        return False
    double = text.rfind(_DOUBLE_QUOTE, start, closing)
    if double > start and text[double - 1] in _BEFORE_A_VALUE and _may_open_value(text, double):
        return False
    single = text.rfind(_SINGLE_QUOTE, start, closing)
    return single <= start or not _may_open_value(text, single)


def _may_open_value(text: bytes, quote: int) -> bool:
    return text[max(0, quote - 8) : quote].rstrip()[-1:] in (b"=", b"")


def attributes(source: bytes) -> dict[bytes, bytes]:
    """Return a tag's attributes by lower-case name. As in a browser, the first of two counts."""
    return {
        name.lower(): value[1:-1] if value[:1] in b"\"'" else value
        for name, value in reversed(_ATTRIBUTE.findall(source))
    }
