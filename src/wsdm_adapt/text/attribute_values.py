"""Checks what a page or its owner gives as an attribute, and makes it a value of the right type."""

import html
import math
import re
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from difflib import get_close_matches
from typing import NamedTuple
from urllib.parse import quote, urljoin, urlsplit

from wsdm_adapt.places import ATTRIBUTE_NAME, ATTRIBUTE_NAME_RULE
from wsdm_adapt.text.attributes import BUILT_IN, AttributeType, AttributeValue, encode_value
from wsdm_adapt.text.dates import read_date
from wsdm_adapt.text.page import MAX_TITLE, MAX_URL, clean
from wsdm_adapt.text.prices import read_currency, read_price

MAX_DESCRIPTION = 300
_MAX_LABEL = 100
_MAX_LABELS = 30
# Of a text that is yet to lose its tags.
_MAX_MARKUP = 10_000

_SURELY_MARKUP = re.compile(r"</[a-z]\w*>|<br ?/?>|<[a-z]\w* [\w-]+=|^\s*<p>", re.IGNORECASE)
_UNSEEN = re.compile(r"<(script|style)\b.*?(?:</\1>|$)|<!--.*?(?:-->|$)", re.IGNORECASE | re.DOTALL)
_INLINE_TAG = re.compile(r"</?(?:a|abbr|b|code|em|i|span|strong|su[bp]|u)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*(?:>|$)")
_ENTITY = re.compile(r"&#?\w{1,31};")
_PLAIN_NUMBER = re.compile(r"\d{1,15}(?:\.\d+)?")
_TWO_WAY_NUMBER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}

_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "on", "1", "1.0"), True),
    **dict.fromkeys(("false", "no", "n", "off", "0", "0.0", "oos"), False),
}
# These are sought in a text without its spaces and hyphens, so they fit schema.org's names too.
_UNAVAILABLE = re.compile(
    "outofstock|soldout|discontinued|^reserved$|unavailable|(?:not|nolonger)(?:currently)?"
    "(?:available|instock)|^0(?:instock|available)|ausverkauft|nicht(?:mehr)?"
    "(?:verfügbar|lieferbar|vorrätig|auflager)|épuisé|rupture|(?:in|no|non|não)dispon|agotado"
    "|esgotado|esaurito|uitverkocht|nietopvoorraad|нетвналичии|売り切れ|在庫切れ|缺货|품절"
)
_AVAILABLE = re.compile(
    "instock|available|limitedavailability|onlineonly|instoreonly|preorder|presale|backorder"
    "|madetoorder|verfügbar|lieferbar|vorrätig|auflager|enstock|dispon|emestoque|opvoorraad"
    "|вналичии|在庫あり|有货"
)

_EXPECTED = {
    AttributeType.URL: 'an http or https address, or a path that starts with "/"',
    AttributeType.DATE: "a date such as 2025-03-31 or 2025-03-31T14:05+02:00",
    AttributeType.DEADLINE: "a date such as 2025-03-31 or 2025-03-31T14:05+02:00",
    AttributeType.PRICE: "a price such as 1299.5",
    AttributeType.NUMBER: "a number",
    AttributeType.CURRENCY: 'a code such as "EUR"',
    AttributeType.FLAG: "true or false",
    AttributeType.LABELS: "a list of texts",
}


class ValueContext(NamedTuple):
    """What it takes to understand a value on one page."""

    # What relative URLs start from. Without it they are refused.
    base: str = ""
    language: str = ""


def read_value(type: AttributeType, given: object, context: ValueContext) -> AttributeValue:
    """Return the value that something given stands for, or None if it stands for none."""
    if type is AttributeType.LABELS:
        return _labels(given)
    if not isinstance(given, str | int | float | Decimal | date):
        return None
    text = given.isoformat() if isinstance(given, date) else str(given).strip()
    match type:
        case AttributeType.URL:
            return checked_url(text, context.base) if isinstance(given, str) else None
        case AttributeType.DATE | AttributeType.DEADLINE:
            return read_date(text, context.language, type is AttributeType.DEADLINE)
        case AttributeType.PRICE:
            return _price(text)
        case AttributeType.NUMBER:
            return _number(text)
        case AttributeType.CURRENCY:
            return read_currency(text) or None
        case AttributeType.FLAG:
            return _flag(text)
        case AttributeType.LABEL:
            return plain_text(text, _MAX_LABEL) or None
        case _:
            return plain_text(text, MAX_DESCRIPTION) or None


def encoded_overrides(given: Mapping[str, object]) -> dict[str, str | None]:
    """Return the owner's values as the store keeps them, or raise ValueError for a bad one.

    None takes an override back, and stays None. An empty text or list empties the attribute. A
    price that names its currency sets that too.
    """
    encoded: dict[str, str | None] = {}
    for name, each in given.items():
        _check_name(name)
        value = None if each is None else _owner_value(name, each)
        # A link cannot do without a title.
        is_taken_back = each is None or (name == "title" and value is None)
        encoded[name] = None if is_taken_back else encode_value(value)
        if name == "price" and (price := read_price(str(each))) and price.currency:
            encoded.setdefault("currency", encode_value(price.currency))
    return encoded


def _check_name(name: str) -> None:
    """Raise ValueError unless an attribute can have this name."""
    if name in BUILT_IN:
        return
    if not re.fullmatch(ATTRIBUTE_NAME, name):
        raise ValueError(f"{name!r} cannot be an attribute: {ATTRIBUTE_NAME_RULE}")
    # A slip would otherwise make a new attribute, and leave the intended one as it was.
    if meant := get_close_matches(name, BUILT_IN, n=1, cutoff=0.9):
        raise ValueError(f"{name!r} is too like {meant[0]!r} to be an attribute of your own")


def plain_text(text: str, limit: int) -> str:
    """Return one line without the tags and entities that a template may have left in it."""
    text = text[:_MAX_MARKUP]
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    # A lone "<div>" is more likely the subject of the text.
    if _SURELY_MARKUP.search(text):
        text = _TAG.sub(" ", _INLINE_TAG.sub("", _UNSEEN.sub(" ", text)))
    return clean(text, limit)


def checked_url(text: str, base: str = "") -> str | None:
    """Return an http or https address or a path on this site, with nothing that needs quoting."""
    # A browser drops tabs and line breaks from a URL before it reads the scheme.
    text = clean(re.sub("[\t\r\n]", "", text.partition("#")[0]), MAX_URL + 1)
    if not text or "\\" in text:
        return None
    try:
        url = urljoin(base, text) if base else text
        url = f"https:{url}" if url.startswith("//") else url
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and "@" not in parts.netloc
    except ValueError:
        return None
    url = quote(url, safe="%/:?&=@+,;$!*~[]")
    return url if (is_web or url.startswith("/")) and len(url) <= MAX_URL else None


def without_loopback(url: str) -> str:
    """Return a URL on the machine that was read as a path, which is right for visitors too."""
    parts = urlsplit(url)
    if parts.hostname not in _LOOPBACK:
        return url
    return parts._replace(scheme="", netloc="", path="/" + parts.path.lstrip("/")).geturl()


def _owner_value(name: str, given: object) -> AttributeValue:
    if isinstance(given, str | list | tuple | set) and not given:
        return None
    if name == "title" and isinstance(given, str):
        return clean(given, MAX_TITLE) or None
    type = BUILT_IN.get(name) or _type_of(given)
    if type is AttributeType.PRICE and isinstance(given, str) and _TWO_WAY_NUMBER.fullmatch(given):
        raise ValueError(f"{name}: {given!r} may have thousands or decimals. Give it as a number")
    value = read_value(type, given, ValueContext())
    if value is None and (type in _EXPECTED or not isinstance(given, str)):
        raise ValueError(f"{name}: {given!r:.80} is not {_EXPECTED.get(type, 'a text')}")
    return value


def _type_of(given: object) -> AttributeType:
    """Return the type of an attribute of the owner's, going by its value."""
    if isinstance(given, bool):
        return AttributeType.FLAG
    if isinstance(given, int | float | Decimal):
        return AttributeType.NUMBER
    if isinstance(given, date):
        return AttributeType.DATE
    return AttributeType.LABELS if isinstance(given, list | tuple | set) else AttributeType.TEXT


def _labels(given: object) -> tuple[str, ...] | None:
    parts: Iterable[object] = ()
    if isinstance(given, str):
        parts = re.split("[,;，、]", given[:_MAX_MARKUP])
    elif isinstance(given, list | tuple | set):
        parts = sorted(given, key=str) if isinstance(given, set) else given[: 10 * _MAX_LABELS]
    labels: dict[str, str] = {}
    for part in parts:
        if isinstance(part, str | int) and (label := plain_text(str(part), _MAX_LABEL)):
            labels.setdefault(label.casefold(), label)
    return tuple(labels.values())[:_MAX_LABELS] or None


def _price(text: str) -> float | None:
    """Return an amount. A plain number has a decimal point, as schema.org says."""
    if _PLAIN_NUMBER.fullmatch(text):
        return float(text)
    price = None if text.startswith(("-", "−")) else read_price(text)
    return price.amount if price else None


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        found = re.search(r"(-?)(\d(?:[\d.,]*\d)?)", text)
        price = read_price(found[2]) if found else None
        return price.amount * (-1 if found[1] else 1) if found and price else None
    return number if math.isfinite(number) else None


def _flag(text: str) -> bool | None:
    text = re.sub(r"[\s_-]+", "", text[:MAX_DESCRIPTION].casefold())
    if text in _FLAGS:
        return _FLAGS[text]
    if _UNAVAILABLE.search(text.rpartition("schema.org/")[2]):
        return False
    return True if _AVAILABLE.search(text) else None
