"""One link as a card, and the stylesheet of cards.

Without the stylesheet, a card is an item of a list with a small picture.
"""

import hashlib
from functools import lru_cache
from html import escape
from pathlib import Path
from urllib.parse import urlsplit

from wsdm_adapt.engine.block.localising import format_date, format_price
from wsdm_adapt.text.attributes import PageAttributes

STYLESHEET = Path(__file__).with_name("cards.css").read_bytes()
# Goes into the stylesheet's URL, so that browsers may keep it for good.
STYLESHEET_VERSION = hashlib.sha256(STYLESHEET).hexdigest()[:8]

_LONGEST_DESCRIPTION = 160
_UNSTYLED_WIDTH = 96


@lru_cache(maxsize=4_096)
def card_html(
    url: str, title: str, emphasis: bool, attributes: PageAttributes, language: str, origin: str
) -> str:
    """Return a card up to where its reason goes. `origin` is that of the card's own page."""
    parts = ['<li class="wsdm-adapt-emphasis">' if emphasis else "<li>"]
    if attributes.image:
        source = escape(_picture_url(attributes.image, url, origin))
        # The title beside it says all that a text for the picture would.
        parts.append(
            f'<img src="{source}" alt="" width="{_UNSTYLED_WIDTH}" loading="lazy" decoding="async">'
        )
    # A <bdi> keeps a text's own direction, and leaves its alignment to the page.
    text = f"<bdi>{escape(title)}</bdi>"
    parts.append(f'<div><a href="{escape(url)}">')
    parts.append(f"<strong>{text}</strong></a>" if emphasis else f"{text}</a>")
    if attributes.description and attributes.description.casefold() != title.casefold():
        description = escape(_shortened(attributes.description))
        # The paragraph takes the text's direction, or the ellipsis would cut the wrong end.
        parts.append(f'<p class="wsdm-adapt-description" dir="auto">{description}</p>')
    if price := format_price(attributes.price, attributes.currency, language):
        parts.append(f'<p class="wsdm-adapt-price"><bdi>{escape(price)}</bdi></p>')
    elif attributes.published:
        day = attributes.published.date()
        written = escape(format_date(day, language))
        parts.append(f'<p class="wsdm-adapt-date"><time datetime="{day}">{written}</time></p>')
    return "".join(parts)


def _picture_url(image: str, url: str, origin: str) -> str:
    """Return a picture's URL, written as the link's is if it is on the same host.

    A site that names its pictures under http, or under another port, then still shows them.
    """
    parts = urlsplit(image)
    is_own = not parts.netloc or parts.netloc == urlsplit(origin).netloc
    if not is_own or parts.path.startswith("//"):
        return image
    path = parts._replace(scheme="", netloc="").geturl()
    return path if url.startswith("/") else origin + path


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST_DESCRIPTION:
        return text
    # It breaks between words, or anywhere in a script that has few spaces.
    space = text.rfind(" ", _LONGEST_DESCRIPTION // 2, _LONGEST_DESCRIPTION + 1)
    return text[: space if space >= 0 else _LONGEST_DESCRIPTION].rstrip(",;:. ") + "…"
