"""The keys of [rules], and the short phrases in which a rule is written."""

import re
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, model_validator

from wsdm_adapt.places import ATTRIBUTE_NAME

_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.44, "year": 365.25}
DAY_SECONDS = 86_400

_CONDITION = re.compile(
    rf"""
    (?P<not>not\ )?
    (?: same\ (?P<same>{ATTRIBUTE_NAME})
      | (?P<name>{ATTRIBUTE_NAME})
        (?: \ ?(?P<operator><=|>=|!=|==?|<|>)\ ?(?P<operand>[^<>=\ ].*)
          | \ within\ (?P<count>\d{{1,5}})\ (?P<unit>{"|".join(_DAYS)})s? )? )
    """,
    re.VERBOSE,
)
_AMOUNT = re.compile(r"(-?\d{1,15}(?:\.\d+)?)(?: ?([A-Za-z]{3}))?")
_LIMIT = re.compile(rf"([1-9]\d{{0,2}}) per ({ATTRIBUTE_NAME})")
_EXAMPLES = (
    '"same section", "price < 50", "price < 50 EUR", "published within 1 year",'
    ' "published >= 2025-03-31", "tags = sale, new", "image" or "not available"'
)


class Condition(NamedTuple):
    """What a rule asks of one attribute."""

    # As the owner wrote it.
    text: str
    name: str
    # "has", "same", "within", "=", "<", "<=", ">" or ">=".
    operator: str
    is_negated: bool = False
    # An amount, the Unix time at which a day starts, or the seconds of "within".
    number: float | None = None
    is_date: bool = False
    currency: str = ""
    labels: tuple[str, ...] = ()


class Limit(NamedTuple):
    """How many of a block's links may share one value of an attribute."""

    text: str
    name: str
    most: int


def _condition(text: str) -> Condition:
    if not (found := _CONDITION.fullmatch(text)):
        raise ValueError(f"{text!r} is not a condition. Write one like {_EXAMPLES}")
    condition = Condition(text, found["same"] or found["name"], "has", bool(found["not"]))
    if found["same"]:
        return condition._replace(operator="same")
    if found["unit"]:
        seconds = int(found["count"]) * _DAYS[found["unit"]] * DAY_SECONDS
        return condition._replace(operator="within", number=seconds, is_date=True)
    if not (operator := found["operator"]):
        return condition
    condition = _with_operand(condition, found["operand"])
    if operator in ("=", "==", "!="):
        is_negated = condition.is_negated != (operator == "!=")
        return condition._replace(operator="=", is_negated=is_negated)
    if condition.number is None:
        raise ValueError(
            f"in {text!r}, {operator} needs a number such as 49.90, a price such as 50 EUR, or a"
            ' date such as 2025-03-31. Several conditions go in a list: ["a > 1", "b < 2"]'
        )
    return condition._replace(operator=operator)


def _with_operand(condition: Condition, operand: str) -> Condition:
    labels = tuple(filter(None, (label.strip(" '\"") for label in operand.split(","))))
    if not labels or re.search(r"[<>=]", operand):
        raise ValueError(
            f'{condition.text!r} is not one condition. Several go in a list: ["a > 1", "b < 2"]'
        )
    condition = condition._replace(labels=labels)
    if amount := _AMOUNT.fullmatch(operand):
        return condition._replace(number=float(amount[1]), currency=(amount[2] or "").upper())
    if re.fullmatch(r"\d{4}-\d\d-\d\d", operand):
        try:
            start = datetime.combine(date.fromisoformat(operand), time(), UTC)
        except ValueError:
            raise ValueError(f"in {condition.text!r}, there is no day {operand}") from None
        return condition._replace(number=start.timestamp(), is_date=True)
    return condition


def _limit(text: str) -> Limit:
    if not (found := _LIMIT.fullmatch(text)):
        raise ValueError(f'{text!r} is not a limit. Write one like "2 per section"')
    return Limit(text, found[2], int(found[1]))


def _phrases(value: object, example: str) -> list[str]:
    texts: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(f'must be a text such as "{example}", or a list of texts')
    return [" ".join(text.split()) for text in texts]


def _conditions(value: object) -> tuple[Condition, ...]:
    return tuple(map(_condition, _phrases(value, "price < 50")))


def _limits(value: object) -> tuple[Limit, ...]:
    return tuple(map(_limit, _phrases(value, "2 per section")))


# A worker hands its child the configuration as a dump, which must read as the file does.
_AS_WRITTEN = PlainSerializer(lambda rules: [rule.text for rule in rules])
_Conditions = Annotated[tuple[Condition, ...], PlainValidator(_conditions), _AS_WRITTEN]


class RuleSection(BaseModel):
    """The rules for the blocks of the pages that fit one pattern."""

    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True
    )

    only: _Conditions = ()
    prefer: _Conditions = ()
    # None: a preferred page goes before all others, whatever their scores.
    factor: Annotated[float, Field(gt=0, le=1e6)] | None = None
    at_most: Annotated[tuple[Limit, ...], PlainValidator(_limits), _AS_WRITTEN] = ()

    @model_validator(mode="after")
    def _factor_has_a_preference(self) -> "RuleSection":
        if self.factor and not self.prefer:
            raise ValueError("factor says how much to prefer a page: set prefer too")
        return self


def by_pattern(table: object) -> object:
    """Return [rules] with the keys that stand directly in it moved under the pattern "*"."""
    if not isinstance(table, dict):
        return table
    nested = {
        key: value
        for key, value in table.items()
        if isinstance(value, dict) and key not in RuleSection.model_fields
    }
    direct = {key: value for key, value in table.items() if key not in nested}
    if both := direct.keys() & nested.get("*", {}).keys():
        raise ValueError(f'{min(both)} is set both here and under [rules."*"]')
    return nested | {"*": nested.get("*", {}) | direct} if direct else nested
