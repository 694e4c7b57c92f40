"""Works out which pages meet the conditions of the owner's [rules]."""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints
from wsdm_adapt.config import Config
from wsdm_adapt.config.rules import DAY_SECONDS, Condition, Limit
from wsdm_adapt.engine.block.page_traits import PageTraits
from wsdm_adapt.errors import ConfigError
from wsdm_adapt.model import Page
from wsdm_adapt.text.attribute_table import AttributeTable
from wsdm_adapt.text.attributes import BUILT_IN, AttributeType

_SECTION = "section"
_CACHED_MASKS = 256
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}
_FLAGS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_SIGNS = ("$", "¥", "kr", "Rs")

# What the attributes of each type hold, as [attributes] says it.
_HOLDS = {
    AttributeType.TEXT: "free text",
    AttributeType.URL: "url",
    AttributeType.DATE: "date",
    AttributeType.DEADLINE: "date",
    AttributeType.PRICE: "number",
    AttributeType.NUMBER: "number",
    AttributeType.FLAG: "flag",
}
_ADVICE = {
    "free text": 'is free text, so a rule can only ask whether a page has one: "{}"',
    "url": 'is an address, so a rule can only ask whether a page has one: "{}"',
    "date": 'is a date. Write "{0} within 30 days" or "{0} >= 2025-03-31"',
    "number": 'is a number. Write, for one, "{} < 50"',
    "flag": 'is true or false. Write "{0}" or "not {0}"',
    "text": 'is a name. Write "same {0}" or "{0} = a, b"',
}


@dataclass(frozen=True, slots=True)
class _Folder:
    """The section of a page that declares none."""

    path: str


# What the page being read has, for a condition with "same".
OwnValue = tuple[str, ...] | float | _Folder | None


def each_rule(config: Config) -> Iterator[tuple[str, str, Condition | Limit]]:
    """Yield each rule's pattern, its place in the file, and the rule."""
    for pattern, rules in config.rules.items():
        table = "[rules]" if pattern == "*" else f'[rules."{pattern}"]'
        for key in ("only", "prefer", "at_most"):
            for rule in getattr(rules, key):
                yield pattern, f'{table} {key} = "{rule.text}"', rule


def check_rules(config: Config) -> None:
    """Raise ConfigError for a rule that does not suit the type of its attribute."""
    for _, place, rule in each_rule(config):
        if rule.name in BUILT_IN:
            holds = _HOLDS.get(BUILT_IN[rule.name], "text")
        elif source := config.attributes.get(rule.name):
            holds = source.type.replace("list", "text")
        else:
            # An import or a call may give it later, with any type.
            continue
        if not _suits(rule, holds):
            advice = _ADVICE[holds].format(rule.name)
            raise ConfigError(f"{config.path}: {place}: {rule.name} {advice}.")


def _suits(rule: Condition | Limit, holds: str) -> bool:
    if isinstance(rule, Limit) or rule.operator == "same":
        return holds in ("text", "number", "flag")
    if rule.operator == "has":
        return True
    if holds in ("date", "number"):
        is_amount_right = not rule.currency or rule.name == "price"
        return rule.number is not None and rule.is_date == (holds == "date") and is_amount_right
    is_flag = holds == "flag" and all(label.lower() in _FLAGS for label in rule.labels)
    return rule.operator == "=" and (holds == "text" or is_flag)


class RuleMasks:
    """Answers by node, for the attributes and the time that it was given."""

    def __init__(self, traits: PageTraits, attributes: AttributeTable, now: float) -> None:
        self._traits, self._attributes, self._now = traits, attributes, now
        self.meeting = lru_cache(_CACHED_MASKS)(self._meeting)
        self.groups = lru_cache(_CACHED_MASKS)(self._groups)
        # When a date next enters or leaves the span of a condition with "within".
        self.next_change = math.inf
        # All that does not depend on the page being read is done now, off the request path.
        for _, _, rule in each_rule(traits.config):
            if isinstance(rule, Limit) or rule.operator == "same":
                self.groups(rule.name)
            else:
                self.meeting(rule, None)
                if rule.operator == "within" and rule.number is not None:
                    dates = attributes.numbers(rule.name)
                    edges = np.append(dates - rule.number, dates + rule.number)
                    self.next_change = min(self.next_change, first_after(edges, now))

    def own_value(self, condition: Condition, page: Page) -> OwnValue:
        """Return what `meeting` must know of the page being read. None if nothing."""
        if condition.operator != "same":
            return None
        value = self._attributes[page.node].get(condition.name) if page.node >= 0 else None
        if isinstance(value, str | tuple) and value:
            return (value,) if isinstance(value, str) else value
        if isinstance(value, int | float):
            return float(value)
        folder = self._traits.folders.of(page) if condition.name == _SECTION else ""
        return _Folder(folder) if folder and page.node >= 0 else None

    def _meeting(self, condition: Condition, own: OwnValue) -> Bools:
        """Return which nodes meet the condition. "same" holds for all if `own` is None."""
        if condition.operator == "same" and own is None:
            return np.ones(self._attributes.size, np.bool_)
        found = self._test(condition, own)[self._traits.first]
        return ~found if condition.is_negated else found

    def _test(self, condition: Condition, own: OwnValue) -> Bools:
        attributes, name = self._attributes, condition.name
        if isinstance(own, _Folder):
            return self._traits.folders.within(own.path)
        if isinstance(own, tuple):
            return attributes.having(name, *own)
        numbers = attributes.numbers(name)
        if own is not None:
            return np.equal(numbers, own)
        if condition.operator == "has":
            is_flag = BUILT_IN.get(name, AttributeType.FLAG) is AttributeType.FLAG
            return attributes.known(name) & (numbers != 0) if is_flag else attributes.known(name)
        found = self._compare(condition, numbers)
        if condition.operator == "=":
            found |= attributes.having(name, *condition.labels)
            if name == _SECTION:
                found |= self._traits.folders.named(condition.labels) & ~attributes.having(name)
        return found

    def _compare(self, condition: Condition, numbers: Floats) -> Bools:
        if (number := condition.number) is None:
            return np.isin(numbers, list(map(_as_number, condition.labels)))
        if condition.operator == "within":
            return (numbers - number <= self._now) & (self._now < numbers + number)
        if condition.is_date:
            numbers = np.floor(numbers / DAY_SECONDS) * DAY_SECONDS
        found: Bools = _COMPARISONS[condition.operator](numbers, number)
        if condition.currency:
            # A page that names no currency, or only a sign such as "$", may well mean this one.
            having = self._attributes.having
            found &= having("currency", condition.currency, *_SIGNS) | ~having("currency")
        return found

    def _groups(self, name: str) -> Ints:
        """Return a code that the nodes with one value share, or -1 for a node with none."""
        codes, numbers = self._attributes.codes(name), self._attributes.numbers(name)
        others: Ints = np.unique(numbers, return_inverse=True)[1]
        others[np.isnan(numbers)] = -1
        if name == _SECTION:
            others = self._traits.folders.codes
        codes = np.where((codes < 0) & (others >= 0), others + codes.max() + 1, codes)
        return codes.astype(np.int32)[self._traits.first]


def _as_number(label: str) -> float:
    """Return the number that one of several labels, or a flag's, stands for. NaN if none."""
    try:
        return float(_FLAGS.get(label.lower(), label))
    except ValueError:
        return math.nan


def first_after(times: Floats, now: float) -> float:
    """Return the earliest of these times that is still to come, or infinity."""
    return float(times.min(initial=math.inf, where=times > now))
