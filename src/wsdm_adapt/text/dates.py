"""Dates as pages write them: ISO 8601, "March 3rd, 2024", "3. März 2024" or "2024年3月3日"."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone

_LONGEST = 120
# How each month's name begins, in the languages that write dates in the Latin or Cyrillic script.
_MONTHS = (
    "jan|jän|ene|gen|sty|oca|янв|січ",
    "feb|fév|fev|lut|şub|фев|лют",
    "mar|mär|maa|mrt|мар|бер",
    "apr|avr|abr|kwi|nis|апр|кві",
    "may|mai|mag|mei|maj|ма[йя]|тра",
    "jun|juin|giu|cze|haz|июн|чер",
    "jul|juil|lug|lip|tem|июл|лип",
    "aug|aoû|ago|agu|sie|ağu|авг|сер",
    "sep|set|wrz|eyl|сен|вер",
    "oct|okt|ott|out|paź|eki|окт|жов",
    "nov|lis|kas|ноя|лис",
    "dec|dez|déc|dic|des|gru|ara|дек|гру",
)
_MONTH = rf"(?P<month>(?:{'|'.join(_MONTHS)})[^\W\d]*)\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º|\.)?"
_YEAR = r"(?P<year>\d{4})(?!\d)"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        r"(?<!\d)(?P<year>\d{4}) ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?(?P<day>\d\d?)(?!\d)",
        rf"\b{_DAY}[ -](?:de |of )?{_MONTH},?[ -](?:de )?{_YEAR}",
        rf"\b{_MONTH} {_DAY},? {_YEAR}",
        rf"\b(?P<day>\d\d?)(?P<separator>[-/.]) ?(?P<month>\d\d?)(?P=separator) ?{_YEAR}",
    )
]
_CLOCK = re.compile(
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
    r"(?: ?(?:GMT|UTC)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?",
    re.IGNORECASE,
)
_UNIX_TIME = re.compile(r"(\d{10})(?:\d{3}|\.\d+)?")
# Programs write the year 1, or the start of Unix time, where they have no date.
_YEARS = frozenset(range(1000, 9000))
_NO_DATE = range(-86_400, 86_400)


def read_date(text: str, language: str = "", day_ends: bool = False) -> datetime | None:
    """Return the date in a text, or None if it has none, or one that could be read in two ways.

    `language` is the page's, which tells whether 01/02/2024 has its day first. A time without a
    zone is in UTC. A date without a time is the start of its day, or with `day_ends` its end.
    """
    text = " ".join(text[:_LONGEST].split())
    try:
        moment = _read(text, language, time(23, 59, 59) if day_ends else time())
    except ValueError:
        return None
    if moment is None or moment.year not in _YEARS:
        return None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None if int(moment.timestamp()) in _NO_DATE else moment


def _read(text: str, language: str, default: time) -> datetime | None:
    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]), UTC)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment if len(text) > len("2024-01-31") else datetime.combine(moment, default)
    found = next(filter(None, (form.search(text) for form in _FORMS)), None)
    if found is None:
        return None
    day, month = int(found["day"]), _month(found["month"])
    # No country writes the month first with dots.
    if found.groupdict().get("separator") in ("/", "-") and day != month and day <= 12:
        if month > 12 or language == "en-us":
            day, month = month, day
        elif language in ("", "en"):
            return None
    clock = _CLOCK.search(text, found.end())
    date = datetime(int(found["year"]), month, day)
    return datetime.combine(date, _time(clock) if clock else default)


def _month(name: str) -> int:
    if name.isdecimal():
        return int(name)
    return next(n for n, stems in enumerate(_MONTHS, 1) if re.match(stems, name, re.IGNORECASE))


def _time(clock: re.Match[str]) -> time:
    parts = clock.groupdict("0")
    hour = int(parts["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "p")
    offset = timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"]))
    zone = timezone(-offset if parts["sign"] == "-" else offset)
    return time(hour, int(parts["minute"]), int(parts["second"]), tzinfo=zone)
