"""Words for a syntax error: what was found, and what its writer most likely meant.

`acceptable` is what the parser could have taken instead: the spellings of fixed tokens, and the
kinds NAME, NUMBER and STRING. It tells where in a rule the parser stands. If `OR` is among them,
for one, an expression has just ended.
"""

from lark import Token

from wsdm_adapt.asl.builder import MONTHS_IN, SECONDS_IN
from wsdm_adapt.asl.errors import nearest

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
_HABITS = {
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


def unexpected_character(character: str) -> str:
    hint = f": {_HABITS[character]}" if character in _HABITS else ""
    return f"unexpected character {character!r}{hint}"


def unexpected_token(
    found: Token, before: list[Token], acceptable: set[str], keywords: list[str]
) -> str:
    what = "end of the file" if found.type == END else f"`{found[:40]}`"
    previous = before[-1] if before else Token(END, "")
    for token in (found, previous):
        if token.type == "NAME" and token in _HABITS:
            return f"unexpected `{token}`: {_HABITS[token]}"
    hint = (
        _misspelling(found, previous, acceptable, keywords)
        or _omission(found, previous, acceptable)
        or f"; expected {_summary(acceptable)}"
    )
    return f"unexpected {what}{hint}"


def _misspelling(found: Token, previous: Token, acceptable: set[str], keywords: list[str]) -> str:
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
    if "begin" in acceptable:
        return "a rule"
    if "STRING" in acceptable:
        return "a value"
    if "OR" in acceptable:
        return "an operator or `;`"
    return " or ".join(sorted(_KINDS.get(kind, f"`{kind}`") for kind in acceptable))
