"""Times as files spell them, to microseconds since 1970 in UTC."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from fractions import Fraction
from functools import lru_cache

from dateutil import parser, tz

MICROSECONDS = 1_000_000
ROUNDED = "was rounded by a spreadsheet. Format the column as text"

_LONGEST_TIME = 100
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_END = (datetime(2100, 1, 1, tzinfo=UTC) - _EPOCH) // _MICROSECOND

_NUMBER = re.compile(r"\d{1,30}(?:[.,]\d{1,30})?", re.ASCII)
_GROUPED_NUMBER = re.compile(r"\d{1,3}([,.'’\s])\d{3}(?:\1\d{3}){1,5}(?:(?!\1)[.,]\d{1,9})?")
_EXPONENT_FORM = re.compile(r"\d[.,](\d{1,30})[eE]\+?(\d\d?)")
_LOG_TIME = re.compile(r"(\d\d)/([A-Z][a-z]{2})/(\d{4})[: ](\d\d:\d\d:\d\d(?:\.\d+)?) ?(\S*)")
_MONTH_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_COMPACT_TIME = re.compile(r"(?:19|20)\d{12}")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b,?(.*)")
_DAY_AND_MONTH_INSIDE = re.compile(r"(?<![\d./-])\d\d?([./-])\d\d?\1\d{2,4}")
# dateutil reads "GMT+2" as POSIX does, two hours behind; people and JavaScript mean ahead.
_ZONE_NAME_BESIDE_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)|(?<=\d) \([\w ]+\)$")


class DateOrderNeeded(ValueError):
    """The date has the day and the month before the year, in an order that is not known."""


def read_time(text: str, zone: tzinfo = UTC, day_first: bool | None = None) -> int:
    """`zone` is for times that name none. A ValueError's message completes "the time ..."."""
    if len(text) == 10 and text.isdecimal():
        return _in_range(int(text) * MICROSECONDS)
    if text[4:5] == "-":
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _spelled_out(text)
    elif (logged := _LOG_TIME.fullmatch(text)) and logged[2] in _MONTH_NAMES:
        day, month, year, clock, offset = logged.groups()
        return read_time(f"{year}-{_MONTH_NAMES.index(month) + 1:02}-{day}T{clock}{offset}", zone)
    elif _COMPACT_TIME.fullmatch(text):
        moment = _spelled_out(text)
    elif is_rounded(text):
        raise ValueError(ROUNDED)
    elif _NUMBER.fullmatch(text) or _EXPONENT_FORM.fullmatch(text):
        return _in_range(_unix_time(text))
    elif grouped := _GROUPED_NUMBER.fullmatch(text):
        return _in_range(_unix_time(text.replace(grouped[1], "")))
    elif date := _DAY_AND_MONTH.fullmatch(text):
        if day_first is None:
            raise DateOrderNeeded("may have the day or the month first")
        day, month = (date[1], date[3]) if day_first else (date[3], date[1])
        year = date[4] if len(date[4]) == 4 else ("19" if date[4] >= "70" else "20") + date[4]
        return read_time(f"{year}-{month:0>2}-{day:0>2}{date[5]}", zone)
    elif _DAY_AND_MONTH_INSIDE.search(text):
        raise ValueError("must start with its date")
    else:
        moment = _spelled_out(text)
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone)
    return _in_range((moment - _EPOCH) // _MICROSECOND)


def is_rounded(text: str) -> bool:
    """Whether this is a long number that has lost its last digits, as 1.71189E+09 has."""
    number = _EXPONENT_FORM.fullmatch(text)
    return number is not None and len(number[1]) < int(number[2])


def write_time(microseconds: int) -> str:
    return (_EPOCH + microseconds * _MICROSECOND).isoformat().replace("+00:00", "Z")


def shows_day_first(text: str) -> bool | None:
    """What a date that needs an order says about it, if anything."""
    date = _DAY_AND_MONTH.fullmatch(text)
    if date is None:
        return None
    if int(date[3]) > 12:
        return False
    # No country writes the month first with dots.
    return True if int(date[1]) > 12 or date[2] == "." else None


def _unix_time(text: str) -> int:
    number = int(text) if text.isdigit() else Fraction(text.replace(",", "."))
    # Seconds, milliseconds, microseconds and nanoseconds since 1973 cannot be confused.
    microseconds = number * MICROSECONDS
    while microseconds >= 10**17 and microseconds * 1000 > number:
        microseconds //= 1000
    return int(microseconds)


def _in_range(microseconds: int) -> int:
    if not 0 <= microseconds < _END:
        raise ValueError("is not a date from 1970 to 2099")
    return microseconds


@lru_cache(maxsize=1024)
def _spelled_out(text: str) -> datetime:
    try:
        if len(text) > _LONGEST_TIME:
            raise ValueError
        # The year 1 puts a time without a date out of range, rather than on today.
        return parser.parse(
            _ZONE_NAME_BESIDE_OFFSET.sub("", text), default=datetime.min, tzinfos=_zone
        )
    except (ValueError, ArithmeticError):
        raise ValueError(
            "is not understood. Write ISO 8601, such as 2025-03-31T14:05:00+02:00, or Unix time"
        ) from None


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if name and offset is None:
        raise ValueError("abbreviations such as CST name several zones")
    return None if offset is None else tz.tzoffset(None, offset)
