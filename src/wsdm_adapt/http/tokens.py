"""As much of HTML's tokenizer as it takes to tell a real tag from one that only looks like it.

Everything here reads bytes that `bytes.lower` has been through. That changes ASCII letters
alone, so offsets hold for the original in any ASCII-compatible encoding.
"""

import re

SPACE = rb"\t\n\f\r "
NAME_END = rb"[%b/>]" % SPACE


def _pattern(source: bytes) -> re.Pattern[bytes]:
    """`~` in a character class stands for HTML's white space."""
    return re.compile(source.replace(b"~", SPACE), re.DOTALL)


_NAME = rb"[^~/>][^~/>=]*+"
_VALUE = rb""""[^"]*+"|'[^']*+'|(?!["'])[^~>]*+"""
# Atomic groups, because possessive groups match wrongly before Python 3.11.5. Repeats are
# bounded, because each costs the regex engine memory.
_ATTRIBUTES = rb"(?>(?:[~/]++|%b(?:[~]*+=[~]*+(?:%b)|(?![~]*+=))){0,4096})" % (_NAME, _VALUE)
_NOT_A_TAG = rb"<(?:!(?!--)|\?|/(?![a-z]))[^>]*+>|<(?=[^a-z/!?])"

# A whole tag (slash, name, attributes), or anything else that starts with "<" but a comment.
TOKEN = _pattern(rb"<(/?)([a-z][^~/>]*+)(%b)>|%b" % (_ATTRIBUTES, _NOT_A_TAG))
_TOKENS = _pattern(rb"(?:[^<]++|</?[a-z][^~/>]*+%b>|%b){0,4096}" % (_ATTRIBUTES, _NOT_A_TAG))
_ATTRIBUTE = _pattern(rb"(%b)(?:[~]*+=[~]*+(%b))?" % (_NAME, _VALUE))

_RAW_TEXT = b"iframe noembed noframes noscript style textarea title xmp"
OPAQUE = {b"script", *_RAW_TEXT.split()}

# Inside each of these no tag counts. The group that matches names what follows: "markup" after
# the match, "end_tag" at its start, or another of these states.
INSIDE = {
    **{name.decode(): _pattern(rb"</(?P<end_tag>%b[~/>])" % name) for name in _RAW_TEXT.split()},
    "comment": _pattern(rb"--(?P<markup>!?>)"),
    "script": _pattern(rb"<(?:(?P<end_tag>/script[~/>])|(?P<escaped>!(?=--)))"),
    "escaped": _pattern(rb"(?P<script>-->)|(?P<end_tag></script[~/>])|(?P<nested><script[~/>])"),
    "nested": _pattern(rb"(?P<script>-->)|(?P<escaped></script[~/>])"),
}
_UNFINISHED_EXIT = _pattern(rb"(?:<[!/a-z-]*+|-++!?)?\Z")
# How many earlier tags to try as a sure place from which to read on.
_STEPS_BACK = 3
# As numbers, which `rfind` takes faster than bytes.
_OPENING, _CLOSING, *_QUOTES = b"<>\"'"
_BEFORE_A_VALUE = frozenset(b"= \t\n\v\f\r")
_LONGEST_EXIT = len(b"</noframes>")


def unfinished_exit(text: bytes, start: int) -> int:
    """Where the bytes begin that the next chunk may turn into a way out of an `INSIDE` state."""
    found = _UNFINISHED_EXIT.search(text, max(start, len(text) - _LONGEST_EXIT))
    return found.start() if found else len(text)


def token_start(text: bytes, start: int, at: int) -> int:
    """`at`, or the start of the tag that it lies in.

    `start` is outside any tag, and no comment or raw text begins between the two.
    """
    if _is_plainly_outside_tags(text, start, at):
        return at
    anchor = at
    for _ in range(_STEPS_BACK):
        anchor = text.rfind(b"<", start, anchor)
        if _is_plainly_outside_tags(text, start, anchor):
            start = anchor
            break
    while (tokens := _TOKENS.match(text, start, at)) and tokens.end() > start:
        start = tokens.end()
    return start


def _is_plainly_outside_tags(text: bytes, start: int, at: int) -> bool:
    """Proves the usual case from the nearest bytes, which spares reading every tag before them.

    A ">" ends any open tag unless it is in a quoted value, and then the last quote of that kind
    is the one that follows the attribute's "=".
    """
    opening = text.rfind(_OPENING, start, at)
    if opening < 0:
        return True
    closing = text.rfind(_CLOSING, opening, at)
    if closing < 0:
        return False
    for quote in _QUOTES:
        last = text.rfind(quote, start, closing)
        may_open = last > start and text[last - 1] in _BEFORE_A_VALUE
        if may_open and text[max(start, last - 8) : last].rstrip()[-1:] in b"=":
            return False
    return True


def attributes(source: bytes) -> dict[bytes, bytes]:
    """Values by lower-case name. As in a browser, the first of two namesakes counts."""
    return {
        name.lower(): value[1:-1] if value[:1] in b"\"'" else value
        for name, value in reversed(_ATTRIBUTE.findall(source))
    }
