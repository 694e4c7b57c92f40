"""Source text to syntax tree, within limits on size and depth."""

from functools import cache
from importlib.resources import files
from typing import cast

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken
from lark.lexer import PatternStr

from wsdm_adapt.asl import hints
from wsdm_adapt.asl.builder import build, position_of
from wsdm_adapt.asl.errors import LoadError
from wsdm_adapt.asl.syntax import Block, Policy, Position, Syntax, children

MAX_SOURCE = 1_000_000
MAX_TOKENS = 50_000
# Later stages recurse over the tree, and must stay well inside Python's own limit.
MAX_DEPTH = 100


def parse_policy(source: str, file: str) -> Policy:
    return cast(Policy, _parse(source, file, "policy"))


def parse_snippet(source: str, file: str) -> Block:
    return cast(Block, _parse(source, file, "snippet"))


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
    """Each fixed token's text, by its name in the parser's tables."""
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
            cause = hints.unexpected_token(token, before, acceptable, reserved_words())
            raise LoadError(cause, position_of(token, file)) from None
        # An open construct holds at most seven places on the parser's stack.
        if len(parser.parser_state.state_stack) > 7 * MAX_DEPTH:
            raise too_deep(position_of(token, file))
    tree = build(parsed, file)
    check_depth(tree)
    return tree


def check_depth(tree: Syntax) -> None:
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
        raise LoadError(hints.unexpected_character(error.char), at) from None
    line, column = (tokens[-1].end_line, tokens[-1].end_column) if tokens else (1, 1)
    return [*tokens, Token(hints.END, "", line=line, column=column)]


def _acceptable(tokens: list[Token], start: str) -> set[str]:
    """What may follow the tokens. They are fed afresh, as a failed parser has moved on."""
    parser = _lark().parse_interactive(start=start)
    for token in tokens:
        parser.feed_token(token)
    kinds = parser.accepts()  # type: ignore[no-untyped-call]
    return {_spellings().get(kind, kind) for kind in kinds}
