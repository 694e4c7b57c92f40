"""Prices as shops write them: "£1,299.00", "1.299,- €", "CHF 1'299.50" or "from ¥1,299"."""

import re
import unicodedata
from typing import NamedTuple

_LONGEST = 120
_CODES = frozenset(
    """AED ARS AUD BDT BGN BHD BRL CAD CHF CLP CNY COP CZK DKK DZD EGP EUR GBP GEL GHS HKD HUF IDR
    ILS INR IQD IRR ISK JOD JPY KES KRW KWD KZT LKR MAD MXN MYR NGN NOK NZD OMR PEN PHP PKR PLN QAR
    RON RSD RUB SAR SEK SGD THB TND TRY TWD UAH USD UYU VND ZAR""".split()  # noqa: SIM905
)
_WITH_THREE_DECIMALS = {"BHD", "JOD", "KWD", "OMR", "TND"}
# A sign that several currencies share stands for itself.
_SIGNS = {
    "€": "EUR",
    "euro": "EUR",
    "euros": "EUR",
    "£": "GBP",
    "₹": "INR",
    "₽": "RUB",
    "₴": "UAH",
    "руб": "RUB",
    "грн": "UAH",
    "₺": "TRY",
    "TL": "TRY",
    "₩": "KRW",
    "원": "KRW",
    "円": "JPY",
    "元": "CNY",
    "₪": "ILS",
    "₫": "VND",
    "฿": "THB",
    "₱": "PHP",
    "₦": "NGN",
    "zł": "PLN",
    "Kč": "CZK",
    "Ft": "HUF",
    "lei": "RON",
    "лв": "BGN",
    "Rp": "IDR",
    "RM": "MYR",
    "Fr": "CHF",
    "US$": "USD",
    "CA$": "CAD",
    "C$": "CAD",
    "AU$": "AUD",
    "A$": "AUD",
    "NZ$": "NZD",
    "HK$": "HKD",
    "S$": "SGD",
    "NT$": "TWD",
    "MX$": "MXN",
    "R$": "BRL",
    **{sign: sign for sign in ("$", "¥", "kr", "Rs")},
}
_CURRENCY = "|".join(map(re.escape, sorted([*_SIGNS, *_CODES], key=len, reverse=True)))
_NUMBER = r"(?:\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+)"
_WITH_CURRENCY = re.compile(
    rf"(?<![A-Za-z])(?P<before>{_CURRENCY})(?:\.? |\.(?<=[a-z]\.))?(?P<first>{_NUMBER})"
    rf"(?: ?(?P<code>[A-Z]{{3}})\b)?"
    rf"|(?<![\d.,])(?P<second>{_NUMBER})(?:[.,:][-–—]+)?"
    rf"(?: ?[-–] ?{_NUMBER})? ?(?P<after>{_CURRENCY})(?![A-Za-z]| ?\d)"
    rf"|(?<![\d.,])(?P<whole>\d+)€(?P<hundredths>\d\d)\b"
)
_BARE = re.compile(rf"({_NUMBER})(?:[.,:][-–—]+)?")
_GROUPS = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{2,3}(?:\1\d{2,3})*)?(?<=\d{3})")
_ARABIC_SEPARATORS = str.maketrans("٫٬", ".,")


class Price(NamedTuple):
    """An amount, and its currency if that is known."""

    amount: float
    currency: str = ""


def read_price(text: str) -> Price | None:
    """Return the first amount beside a currency, or the number that is the whole text, or None.

    One separator before three digits groups thousands, as in "1.299 €" and "$1,299".
    """
    text = " ".join(unicodedata.normalize("NFKC", text[:_LONGEST]).split())
    text = text.translate(_ARABIC_SEPARATORS)
    if found := _WITH_CURRENCY.search(text):
        if found["whole"]:
            return Price(float(f"{found['whole']}.{found['hundredths']}"), "EUR")
        sign = found["code"] if found["code"] in _CODES else found["before"] or found["after"]
        number, currency = found["first"] or found["second"], _SIGNS.get(sign, sign)
    elif found := _BARE.fullmatch(text):
        number, currency = found[1], ""
    else:
        return None
    amount = _amount(re.sub("[ '’]", "", number), currency)
    return None if amount is None else Price(amount, currency)


def is_only_a_price(text: str) -> bool:
    """Return whether the text is an amount with its currency, and nothing more."""
    return _WITH_CURRENCY.fullmatch(" ".join(text.split())) is not None


def read_currency(text: str) -> str:
    """Return the currency that a code or a sign stands for, or ""."""
    text = unicodedata.normalize("NFKC", text[:_LONGEST]).rstrip(".")
    if code := _SIGNS.get(text):
        return code
    return text.upper() if re.fullmatch("[A-Za-z]{3}", text) else ""


def _amount(number: str, currency: str) -> float | None:
    separators = re.findall("[.,]", number)
    has_three_decimals = currency in _WITH_THREE_DECIMALS and len(separators) == 1
    if _GROUPS.fullmatch(number) and not has_three_decimals:
        return float(re.sub("[.,]", "", number))
    whole, _, decimals = number.rpartition(separators[-1]) if separators else (number, "", "")
    if len(separators) > 1 and (separators[-1] in whole or not _GROUPS.fullmatch(whole)):
        return None
    return float(f"{re.sub('[.,]', '', whole) or 0}.{decimals or 0}")
