"""Loads a policy: parses it, fills in its parameters, checks it and analyses it."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from itertools import islice
from typing import Any

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.analysis import analyse
from wsdm_adapt.asl.checks import check
from wsdm_adapt.asl.errors import LoadError
from wsdm_adapt.asl.natives.sets import MAX_TEXT
from wsdm_adapt.asl.parser import check_depth, parse_policy, parse_snippet
from wsdm_adapt.asl.values import CONSTANTS, TYPE_NAMES, Scalar, identity, show

_MAX_DEFAULT_SIZE = 2000


class Program:
    """A policy that has passed every load-time check."""

    def __init__(self, source: str, file: str, params: Mapping[str, Scalar] | None = None) -> None:
        """Load the source, or raise LoadError.

        Of `params`, only those that the policy declares are used.
        """
        self._load(source, fill_in_params(parse_policy(source, file), params or {}), ())

    @classmethod
    def snippet(cls, source: str, policies: Sequence["Program"]) -> "Program":
        """Load rules to run once. They may use the policies' tracking variables."""
        rules = parse_snippet(source, "snippet")
        for tree in s.walk(rules):
            if isinstance(tree, s.Monitor):
                raise LoadError("a snippet is not kept, so it cannot register a monitor", tree.at)
        program = cls.__new__(cls)
        policy = s.PolicyTree(rules.at, (), (), (s.Initialization(rules.at, rules),))
        program._load(source, policy, [name for each in policies for name in each.cells])
        program.counters.update(*(each.counters for each in policies))
        return program

    def _load(self, source: str, tree: s.PolicyTree, cells: Iterable[str]) -> None:
        self.tree = tree
        self.file = tree.at.file
        self.params = [param.name for param in tree.params]
        self.scripts = {script.name: script for script in tree.scripts}
        self.cells = {*cells, *(each.name for each in s.walk(tree) if isinstance(each, s.Declare))}
        self.wildcards = check(tree, self.cells)
        self.analysis = analyse(tree, self.wildcards)
        self.counters = self.analysis.counters
        self.counting = self.analysis.counting
        self._digest = hashlib.sha256(source.encode(errors="replace")).hexdigest()[:10]

    def name_of(self, statement: s.Syntax) -> str:
        """Return what the store calls a monitor or trigger. No other source gives the same name."""
        return f"{self._digest}:{statement.at.line}:{statement.at.column}"


def fill_in_params(policy: s.PolicyTree, overrides: Mapping[str, Scalar]) -> s.PolicyTree:
    """Put each `param`'s value in the places that read it, so that later stages need not know it.

    What then depends on nothing else is worked out at once: with `param aim be "goal"`, the rule
    `if aim = "next" then R` becomes `if false then R`, which costs a request nothing.
    """
    values: dict[str, s.Expression] = {}
    params = []
    for param in policy.params:
        if param.name in values:
            raise LoadError(f"the parameter `{param.name}` is declared twice", param.at)
        value = _substitute(param.default, values)
        if next(islice(s.walk(value), _MAX_DEFAULT_SIZE, None), None):
            raise LoadError(f"the default of `{param.name}` is too large", param.at)
        check_depth(value)
        params.append(replace(param, default=value))
        if param.name in overrides:
            value = _override(param, value, overrides[param.name])
        values[param.name] = value
    scripts = tuple(
        _substitute(script, {k: v for k, v in values.items() if k not in script.parameters})
        for script in policy.scripts
    )
    return s.PolicyTree(policy.at, tuple(params), scripts, _substitute(policy.clauses, values))


def _override(param: s.Param, default: s.Expression, value: Scalar) -> s.Expression:
    """Return a configured value as an expression, if it has the type of the default."""
    value = value if isinstance(value, bool | str) else float(value)
    plain = default.operand if isinstance(default, s.Negate) else default
    if isinstance(plain, s.Literal) and type(plain.value) is not type(value):
        wanted = TYPE_NAMES[type(plain.value)]
        raise LoadError(f"[policy.params] {param.name} must be {wanted}, not {value!r}", param.at)
    if isinstance(default, s.Name) and default.name in CONSTANTS and value in CONSTANTS:
        # TOML has no link types, so one is given by its name.
        return s.Name(param.at, str(value))
    return s.Literal(param.at, value)


def _substitute(tree: Any, values: Mapping[str, s.Expression]) -> Any:
    if isinstance(tree, s.Name) and tree.name in values:
        return replace(values[tree.name], at=tree.at)
    if type(tree) is tuple:
        return tuple([_substitute(item, values) for item in tree])
    if not isinstance(tree, s.Syntax):
        return tree
    parts = [_substitute(getattr(tree, field.name), values) for field in fields(tree)]
    return _folded(type(tree)(*parts))


def _folded(tree: s.Syntax) -> s.Syntax:
    """Return a literal for a comparison or `text` of literals, or else the tree as it is."""
    match tree:
        case s.Binary(operator="=" | "!=", left=s.Literal() as left, right=s.Literal() as right):
            is_equal = identity(left.value) == identity(right.value)
            return s.Literal(tree.at, is_equal == (tree.operator == "="))
        case s.Apply(function="text", arguments=arguments):
            texts = [show(each.value) for each in arguments if isinstance(each, s.Literal)]
            if 0 < len(texts) == len(arguments) and sum(map(len, texts)) <= MAX_TEXT:
                return s.Literal(tree.at, "".join(texts))
    return tree
