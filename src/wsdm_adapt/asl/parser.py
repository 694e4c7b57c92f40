"""Source text to syntax tree, within limits on size and depth."""

from functools import cache
from importlib.resources import files
from typing import cast

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken
from lark.lexer import PatternStr

from wsdm_adapt.asl.builder import MONTHS_IN, SECONDS_IN, build, position_of
from wsdm_adapt.asl.errors import LoadError, nearest
from wsdm_adapt.asl.syntax import PolicyTree, Position, RuleBlock, Syntax, children

MAX_SOURCE = 1_000_000
MAX_TOKENS = 50_000
# Later stages recurse over the tree, and must stay well inside Python's own limit.
MAX_DEPTH = 100


END = "$END"
_KINDS = {"NAME": "a name", "NUMBER": "a number", "STRING": "a string", END: "the end"}
# What a writer most likely left out, when one of these could come next.
_CLOSERS = ("then", "do", ":", ")", "]", "}", "in", "be", ":=")
_RULE_STARTS = (
    "begin",
    "forEach",
    "foreach",
    "if",
    "monitor",
    "addTrackingVariable",
    "let",
    "call",
)
_GRAMMAR_WORDS = (*_RULE_STARTS, "then", "do", "end", "when", "script", "param")
_COMPARISONS = ("=", "==", "!=", "<", "<=", ">", ">=")
# From other languages and from word processors.
_COMMON_MISTAKES = {
    "else": "there is no `else`; write a second `if`",
    "while": "there is no `while`; loop over a set with `forEach`",
    "for": "loops are written `forEach x in S: ...`",
    "return": "scripts return nothing; keep a result in a tracking variable",
    "&": "write `AND`",
    "|": "write `OR`",
    "!": "write `NOT`",
    "\xa0": "this is a non-breaking space; use an ordinary one",
    "“": "strings take straight quotes",
    "'": "strings take double quotes",
    '"': 'a string ends on its own line, and its only escapes are \\" and \\\\',
}


def parse_policy(source: str, file: str) -> PolicyTree:
    return cast(PolicyTree, _parse(source, file, "policy"))


def parse_snippet(source: str, file: str) -> RuleBlock:
    """Parse rules that stand outside any `when`."""
    return cast(RuleBlock, _parse(source, file, "snippet"))


def reserved_words() -> list[str]:
    return [word for word in _spellings().values() if word.isalpha()]


@cache
def _lark() -> Lark:
    return Lark(
        files("wsdm_adapt.asl").joinpath("grammar.lark").read_text("utf-8"),
        parser="lalr",
        lexer="basic",
        start=["policy", "snippet"],
        propagate_positions=True,
    )


@cache
def _spellings() -> dict[str, str]:
    """Return each fixed token's text, by its name in the parser's tables."""
    return {t.name: t.pattern.value for t in _lark().terminals if isinstance(t.pattern, PatternStr)}


def _parse(source: str, file: str, start: str) -> Syntax:
    if len(source) > MAX_SOURCE:
        cause = f"a policy may have at most {MAX_SOURCE:,} characters"
        raise LoadError(cause, Position(file, 1, 1))
    tokens = _tokens(source, file)
    parser = _lark().parse_interactive(start=start)
    for count, token in enumerate(tokens):
        try:
            parsed = parser.feed_token(token)
        except UnexpectedToken:
            before = tokens[:count]
            acceptable = _acceptable(before, start)
            cause = unexpected_token(token, before, acceptable, reserved_words())
            raise LoadError(cause, position_of(token, file)) from None
        # An open construct holds at most seven places on the parser's stack.
        if len(parser.parser_state.state_stack) > 7 * MAX_DEPTH:
            raise too_deep(position_of(token, file))
    tree = build(parsed, file)
    check_depth(tree)
    return tree


def check_depth(tree: Syntax) -> None:
    """Raise an error if the tree is more than `MAX_DEPTH` levels deep."""
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for parent in level for child in children(parent)]
    if level:
        raise too_deep(level[0].at)


def too_deep(at: Position) -> LoadError:
    return LoadError(f"nested more than {MAX_DEPTH} levels deep; split it into steps", at)


def _tokens(source: str, file: str) -> list[Token]:
    tokens: list[Token] = []
    try:
        for token in _lark().lex(source):
            if len(tokens) == MAX_TOKENS:
                cause = f"a policy may have at most {MAX_TOKENS:,} words and signs"
                raise LoadError(cause, position_of(token, file))
            tokens.append(token)
    except UnexpectedCharacters as error:
        at = Position(file, error.line, error.column)
        raise LoadError(unexpected_character(error.char), at) from None
    line, column = (tokens[-1].end_line, tokens[-1].end_column) if tokens else (1, 1)
    return [*tokens, Token(END, "", line=line, column=column)]


def _acceptable(tokens: list[Token], start: str) -> set[str]:
    """Return the tokens that may follow these.

    They are fed afresh, as a failed parser has moved on.
    """
    parser = _lark().parse_interactive(start=start)
    for token in tokens:
        parser.feed_token(token)
    kinds = parser.accepts()  # type: ignore[no-untyped-call]
    return {_spellings().get(kind, kind) for kind in kinds}


def unexpected_character(character: str) -> str:
    """Return the message for a character that starts no token."""
    hint = f": {_COMMON_MISTAKES[character]}" if character in _COMMON_MISTAKES else ""
    return f"unexpected character {character!r}{hint}"


def unexpected_token(
    found: Token, before: list[Token], acceptable: set[str], keywords: list[str]
) -> str:
    """Return the message for a syntax error: what was found, and what was most likely meant.

    `acceptable` is what the parser could have taken instead: the spellings of fixed tokens, and the
    kinds NAME, NUMBER and STRING. It tells where in a rule the parser stands. If `OR` is among
    them, for one, an expression has just ended.
    """
    what = "end of the file" if found.type == END else f"`{found[:40]}`"
    previous = before[-1] if before else Token(END, "")
    for token in (found, previous):
        if token.type == "NAME" and token in _COMMON_MISTAKES:
            return f"unexpected `{token}`: {_COMMON_MISTAKES[token]}"
    hint = (
        _misspelling(found, previous, acceptable, keywords)
        or _omission(found, previous, acceptable)
        or f"; expected {_summary(acceptable)}"
    )
    return f"unexpected {what}{hint}"


def _misspelling(found: Token, previous: Token, acceptable: set[str], keywords: list[str]) -> str:
    """Return a hint if a word or sign seems to stand for another, or else ""."""
    if found == "=" and ":=" in acceptable:
        return "; did you mean `:=`?"
    if found == ":=" and "then" in acceptable:
        return "; did you mean `=`?"
    if found in _COMPARISONS and "OR" in acceptable:
        return "; comparisons do not chain, so join them with `AND`"
    if previous == "every" and f"{found}s" in SECONDS_IN | MONTHS_IN:
        return f"; did you mean `every 1 {found}s`?"
    if found.type == "NAME":
        # Two names in a row, of which the first may begin a rule.
        is_rule_start = previous.type == "NAME" and ":=" in acceptable
        misspelt = nearest(previous, set(_RULE_STARTS) - {"foreach"}) if is_rule_start else ""
        hint = nearest(found, acceptable.intersection(keywords))
        return hint or (misspelt and f" after `{previous}`{misspelt}")
    if found in keywords and found not in _GRAMMAR_WORDS and "NAME" in acceptable:
        return "" if "OR" in acceptable else f"; `{found}` is a reserved word and cannot be a name"
    return ""


def _omission(found: Token, previous: Token, acceptable: set[str]) -> str:
    """Return a hint if a word or sign seems to be missing, or else ""."""
    if "end" in acceptable and found in ("", "when", "script", "param"):
        return "; is an `end` missing before it?"
    if acceptable == {"in"} and found in ("(", ":=", ".", "["):
        return f"; is a `:` missing before `{previous}`?"
    if found.type == "NAME" or found in _RULE_STARTS:
        if "when" in acceptable:
            return (
                "; rules stand under a `when` or a `script`, "
                "and several go between `begin` and `end` with a `;` after each"
            )
        if ";" in acceptable and "]" not in acceptable:
            return "; is a `;` missing before it?"
    closers = [closer for closer in _CLOSERS if closer in acceptable]
    if closers and "NOT" not in acceptable:
        return f"; is a `{closers[0]}` missing before it?"
    return ""


def _summary(acceptable: set[str]) -> str:
    """Describe the acceptable tokens in a few words."""
    if "begin" in acceptable:
        return "a rule"
    if "STRING" in acceptable:
        return "a value"
    if "OR" in acceptable:
        return "an operator or `;`"
    return " or ".join(sorted(_KINDS.get(kind, f"`{kind}`") for kind in acceptable))
