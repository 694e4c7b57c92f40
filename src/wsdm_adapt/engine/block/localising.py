"""Writes prices and dates as a language does, by Babel, which is imported only if it is needed."""

from datetime import date
from functools import lru_cache
from typing import Any

_CACHED_TEXTS = 8_192
# Any code of three letters would do: it is replaced by the sign.
_STAND_IN = "ZZZ"


def load_language(language: str) -> None:
    """Read what this language needs from the disk now, so that no request has to."""
    format_price(1.0, "EUR", language)
    format_date(date(2000, 1, 1), language)


@lru_cache(_CACHED_TEXTS)
def format_price(price: float | None, currency: str, language: str) -> str:
    """Return a price such as "1.299,00 €". `currency` is a code, a sign such as "$", or ""."""
    if price is None:
        return ""
    from babel.numbers import format_currency

    code = currency if len(currency) == 3 else _STAND_IN
    text = str(format_currency(price, code, locale=_locale(language)))
    # Yen are the one shared sign whose amounts have no decimals.
    if currency == "¥" and price == int(price):
        text = str(format_currency(price, "JPY", locale=_locale(language)))
    return text.replace(_STAND_IN, currency).strip()


@lru_cache(_CACHED_TEXTS)
def format_date(day: date, language: str) -> str:
    """Return a date with the month's name, or in ISO 8601 for a language that is not known."""
    from babel.dates import format_date

    locale = _known_locale(language)
    return str(format_date(day, "long", locale)) if locale else day.isoformat()


def _locale(language: str) -> Any:
    return _known_locale(language) or _known_locale("en")


@lru_cache(256)
def _known_locale(language: str) -> Any:
    """Return Babel's locale for a tag, or else for its bare language, or None."""
    from babel import Locale, UnknownLocaleError

    for tag in (language, language.partition("-")[0]):
        try:
            return Locale.parse(tag.replace("_", "-"), sep="-")
        except (UnknownLocaleError, ValueError):
            continue
    return None
