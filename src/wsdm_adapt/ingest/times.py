"""Times as files spell them, to microseconds since 1970 in UTC.

Each spelling is rewritten as a plainer one until it is Unix time or ISO 8601. What is left, such
as "March 31, 2025 2:05 PM", goes to dateutil.
"""

import re
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache

import numpy as np
from dateutil import parser, tz

from wsdm_adapt.arrays import Ints

MICROSECONDS = 1_000_000
ROUNDED = "was rounded by a spreadsheet. Format the column as text"

_LONGEST_TIME = 100
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_END = int(datetime(2100, 1, 1, tzinfo=UTC).timestamp()) * MICROSECONDS
# Fourteen digits are a date and a clock.
_UNIX_LENGTHS = frozenset(range(1, 20)) - {14}
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

_DECIMAL = re.compile(r"(\d{1,19})[.,](\d+)")  # 1711893900.25
_GROUPED = re.compile(r"\d{1,3}([,.'’\s])\d{3}(?:\1\d{3}){1,5}(?:(?!\1)[.,]\d{1,9})?")  # 1,711,893
_EXPONENT_FORM = re.compile(r"\d[.,](\d{1,30})[eE]\+?(\d\d?)")  # 1.7118939E+09
_COMPACT = re.compile(r"\d{14}")  # 20240331140500
_LOG_TIME = re.compile(  # 31/Mar/2024:14:05:00 +0200
    rf"(\d\d)/({'|'.join(_MONTHS)})/(\d{{4}})[: ](\d\d:\d\d:\d\d(?:\.\d+)?) ?(\S*)"
)
_DAY_AND_MONTH = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b,?(.*)")  # 31.3.24 14:05
_DAY_AND_MONTH_INSIDE = re.compile(r"(?<![\d./-])\d\d?([./-])\d\d?\1\d{2,4}")
_CLOCK = re.compile(r"(?<![\d:+-])(\d\d?):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?(?![\d:,.])")
# dateutil reads "GMT+2" as POSIX does, two hours behind; people and JavaScript mean ahead.
_ZONE_NAME_BESIDE_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)|(?<=\d) \([\w ]+\)$")


class TimeError(ValueError):
    """Raised for a time that cannot be read. Its message completes "the time ..."."""


class DateOrderNeeded(TimeError):
    """Raised for a date such as 01/02/2025 while the order of day and month is unknown."""

    def __init__(self) -> None:
        super().__init__("may have the day or the month first")


def read_time(text: str, zone: tzinfo = UTC, day_first: bool | None = None) -> int:
    """Return a time as microseconds since 1970. `zone` is for times that name none."""
    if text[4:5] == "-":
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            return read_time(_respelled(text, day_first), zone)
        if moment.tzinfo is None:
            moment = datetime.combine(moment, moment.time(), zone)
        since = moment - _EPOCH
        microseconds = (since.days * 86_400 + since.seconds) * MICROSECONDS + since.microseconds
    elif text.isdecimal() and len(text) in _UNIX_LENGTHS:
        microseconds = _from_unix(int(text) * MICROSECONDS)
    elif decimal := _DECIMAL.fullmatch(text):
        microseconds = _from_unix(int(decimal[1]) * MICROSECONDS + _as_microseconds(decimal[2]))
    else:
        return read_time(_respelled(text, day_first), zone)
    if not 0 <= microseconds < _END:
        raise TimeError("is not a date from 1970 to 2099")
    return microseconds


def write_times(microseconds: Ints) -> list[str]:
    """Return the times in ISO 8601 and UTC, with a fraction of a second only where there is one."""
    texts = np.datetime_as_string(microseconds.astype("datetime64[us]"), timezone="UTC")
    return [text.replace(".000000", "") for text in texts.tolist()]


def is_rounded(text: str) -> bool:
    """Return whether this is a long number that has lost its last digits, as 1.71189E+09 has."""
    number = _EXPONENT_FORM.fullmatch(text)
    return number is not None and len(number[1]) < int(number[2])


def shows_day_first(text: str) -> bool | None:
    """Return whether this date must have its day first, or None if it does not show."""
    date = _DAY_AND_MONTH.fullmatch(text)
    if date is None:
        return None
    if int(date[3]) > 12:
        return False
    # No country writes the month first with dots.
    return True if int(date[1]) > 12 or date[2] == "." else None


def _respelled(text: str, day_first: bool | None) -> str:
    """Return the same time, a step nearer to a plain number or to ISO 8601."""
    if len(text) > _LONGEST_TIME:
        raise TimeError("is too long")
    if logged := _LOG_TIME.fullmatch(text):
        day, month, year, clock, offset = logged.groups()
        return f"{year}-{_MONTHS.index(month) + 1:02}-{day}T{clock}{offset}"
    if _COMPACT.fullmatch(text):
        return f"{text[:4]}-{text[4:6]}-{text[6:8]}T{text[8:]}"
    if is_rounded(text):
        raise TimeError(ROUNDED)
    if _EXPONENT_FORM.fullmatch(text):
        return format(Decimal(text.replace(",", ".")), "f")
    if grouped := _GROUPED.fullmatch(text):
        return text.replace(grouped[1], "")
    if date := _DAY_AND_MONTH.fullmatch(text):
        if day_first is None:
            raise DateOrderNeeded
        day, month = (date[1], date[3]) if day_first else (date[3], date[1])
        year = date[4] if len(date[4]) == 4 else ("19" if date[4] >= "70" else "20") + date[4]
        return f"{year}-{month:0>2}-{day:0>2}{date[5]}"
    if _DAY_AND_MONTH_INSIDE.search(text):
        raise TimeError("must start with its date")
    return _spelled_out(text).isoformat()


def _from_unix(millionths: int) -> int:
    """Return microseconds, from millionths of a unit that is 1, 1e-3, 1e-6 or 1e-9 seconds.

    Times since 1973 cannot be confused: in too large a unit they lie beyond the year 5000.
    """
    while 10**17 <= millionths < 10**26:
        millionths //= 1000
    return millionths


def _as_microseconds(decimals: str) -> int:
    return int(decimals[:6].ljust(6, "0"))


def _spelled_out(text: str) -> datetime:
    """Parse a time in free form.

    Since dateutil is slow, it is asked only for the whole hour, which many rows share.
    """
    clock = _CLOCK.search(text)
    if clock is None:
        return _parsed(text)
    # dateutil would take the second for the time. It is usually an offset that has lost its "+".
    if _CLOCK.search(text, clock.end()):
        raise TimeError("has two times of day")
    hour, minute, second, decimals = clock.groups("0")
    moment = _parsed(f"{text[: clock.start()]}{hour}:00:00{text[clock.end() :]}")
    return moment.replace(
        minute=int(minute), second=int(second), microsecond=_as_microseconds(decimals)
    )


@lru_cache(maxsize=1 << 15)
def _parsed(text: str) -> datetime:
    try:
        # The year 1 puts a time without a date out of range, rather than on today.
        moment = parser.parse(
            _ZONE_NAME_BESIDE_OFFSET.sub("", text), default=datetime.min, tzinfos=_zone
        )
        moment.utcoffset()  # which refuses a day or more
        return moment
    except (ValueError, ArithmeticError):
        raise TimeError(
            "is not understood. Write ISO 8601, such as 2025-03-31T14:05:00+02:00, or Unix time"
        ) from None


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    """Return the time zone for dateutil, refusing a name that comes without an offset."""
    if name and offset is None:
        raise ValueError("abbreviations such as CST name several zones")
    return None if offset is None else tz.tzoffset(None, offset)
