"""Puts each `param`'s value in the places that read it, so that later stages need not know it.

What then depends on nothing else is worked out at once: with `param aim be "goal"`, the rule
`if aim = "next" then R` becomes `if false then R`, which costs a request nothing.
"""

from collections.abc import Mapping
from dataclasses import fields, replace
from itertools import islice
from typing import Any

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.errors import LoadError
from wsdm_adapt.asl.natives.sets import MAX_TEXT
from wsdm_adapt.asl.parser import check_depth
from wsdm_adapt.asl.values import CONSTANTS, TYPE_NAMES, Scalar, identity, show

_MAX_DEFAULT_SIZE = 2000


def fill_in_params(policy: s.Policy, overrides: Mapping[str, Scalar]) -> s.Policy:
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
    return s.Policy(policy.at, tuple(params), scripts, _substitute(policy.clauses, values))


def _override(param: s.Param, default: s.Expression, value: Scalar) -> s.Expression:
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
    match tree:
        case s.Binary(operator="=" | "!=", left=s.Literal() as left, right=s.Literal() as right):
            is_equal = identity(left.value) == identity(right.value)
            return s.Literal(tree.at, is_equal == (tree.operator == "="))
        case s.Apply(function="text", arguments=arguments):
            texts = [show(each.value) for each in arguments if isinstance(each, s.Literal)]
            if 0 < len(texts) == len(arguments) and sum(map(len, texts)) <= MAX_TEXT:
                return s.Literal(tree.at, "".join(texts))
    return tree
