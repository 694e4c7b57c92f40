"""The block's HTML: our own, or the owner's template. Always ASCII, to fit any page's charset."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache, partial
from html import escape

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.block import Block
from wsdm_adapt.engine.block.cards import STYLESHEET_VERSION, card_html
from wsdm_adapt.engine.block.link import Link
from wsdm_adapt.engine.block.shown_reasons import ReasonFilter
from wsdm_adapt.engine.block.translation import is_right_to_left
from wsdm_adapt.errors import ConfigError
from wsdm_adapt.text.attributes import BUILT_IN, NO_ATTRIBUTES, AttributeValue

# By the types of [attributes] and of the built-in ones. Any other is a text.
_SAMPLES: dict[str, AttributeValue] = {
    **dict.fromkeys(("number", "price"), 1.0),
    **dict.fromkeys(("date", "deadline"), datetime(2000, 1, 1, tzinfo=UTC)),
    **dict.fromkeys(("list", "labels"), ("Text",)),
    "flag": True,
}

# Takes the heading, and a block that lacks only its HTML.
Renderer = Callable[[str, Block], bytes]


def renderer(config: Config) -> Renderer:
    """Return the function that makes a block's HTML. Raises ConfigError for a bad template."""
    if config.block.template:
        return _owners_template(config, config.block.template)
    if config.block.has_cards:
        return partial(_cards_html, ReasonFilter(config))
    return list_renderer(config)


def list_renderer(config: Config) -> Renderer:
    return partial(_list_html, ReasonFilter(config))


def with_cards_stylesheet(html: bytes, url: str) -> bytes:
    """Return cards with a link to their stylesheet before them, so that none is drawn unstyled.

    If `html` has them in a slot, whose content a script replaces, the link goes before that.
    """
    if not html.startswith(b"<nav "):
        return _stylesheet_link(url) + html
    return html.replace(b"<h2>", _stylesheet_link(url) + b"<h2>", 1)


@lru_cache(maxsize=8)
def _stylesheet_link(url: str) -> bytes:
    return as_ascii(f'<link rel="stylesheet" href="{escape(url)}?v={STYLESHEET_VERSION}">')


def as_ascii(html: str) -> bytes:
    return html.encode("ascii", "xmlcharrefreplace")


def _list_html(reasons: ReasonFilter, heading: str, block: Block) -> bytes:
    """Join cached pieces. A template would take a third of the time that a request may add."""
    pieces, isolates = [_opening(heading)], is_right_to_left(block.language)
    shown = iter(reasons.shown(block))
    for url, title, _, _, emphasis in block.untranslated_links:
        pieces += _anchor(url, title, emphasis, isolates), _reason(next(shown))
    pieces.append(b"</ul>\n</nav>")
    return b"".join(pieces)


def _cards_html(reasons: ReasonFilter, heading: str, block: Block) -> bytes:
    pages, pieces, shown = block.pages, [], reasons.shown(block)
    for place, (url, title, _, _, emphasis) in enumerate(block.untranslated_links):
        attributes = block.attributes_at(place)
        origin = pages[place].origin if place < len(pages) else ""
        pieces.append(card_html(url, title, emphasis, attributes, block.language, origin))
        if shown[place]:
            pieces.append(f" <small>{escape(shown[place])}</small>")
        pieces.append("</div></li>\n")
    return _opening(heading, ' data-layout="cards"') + as_ascii("".join(pieces)) + b"</ul>\n</nav>"


@lru_cache(maxsize=256)
def _opening(heading: str, layout: str = "") -> bytes:
    heading = escape(heading)
    return as_ascii(
        f'<nav class="wsdm-adapt"{layout} aria-label="{heading}" data-nosnippet'
        f' data-turbo-prefetch="false">\n<h2>{heading}</h2>\n<ul>\n'
    )


@lru_cache(maxsize=16_384)
def _anchor(url: str, title: str, emphasis: bool, isolates: bool) -> bytes:
    text = f"<strong>{escape(title)}</strong>" if emphasis else escape(title)
    mark = ' class="wsdm-adapt-emphasis"' if emphasis else ""
    # A right-to-left page would otherwise show the title "C++" as "++C".
    direction = ' dir="auto"' if isolates else ""
    return as_ascii(f'<li{mark}><a href="{escape(url)}"{direction}>{text}</a>')


@lru_cache(maxsize=16_384)
def _reason(reason: str) -> bytes:
    return as_ascii(f" <small>{escape(reason)}</small></li>\n" if reason else "</li>\n")


def _owners_template(config: Config, name: str) -> Renderer:
    import jinja2

    def render(heading: str, block: Block) -> bytes:
        return fill(heading, list(block.links), block.language)

    def fill(heading: str, links: list[Link], language: str) -> bytes:
        return as_ascii(template.render(heading=heading, links=links, language=language))

    path = config.resolve(name)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    try:
        template = environment.from_string(path.read_text(encoding="utf-8-sig"))
        fill("", [_sample_link(config)], "")
    except OSError as error:
        raise ConfigError(f"{config.path}: [block] template: {path}: {error.strerror}.") from None
    except jinja2.TemplateSyntaxError as error:
        raise ConfigError(f"{path}, line {error.lineno}: {error.message}") from None
    except (jinja2.TemplateError, TypeError, ValueError) as error:
        given = "A template is given heading, links and language."
        raise ConfigError(f"{path}: {error}. {given}") from None
    return render


def _sample_link(config: Config) -> Link:
    """Return a link with a value for every attribute, to try a template on."""
    types = {name: source.type for name, source in config.attributes.items()}
    every = {**types, **{name: type.name.lower() for name, type in BUILT_IN.items()}}
    values = {name: _SAMPLES.get(type, "Text") for name, type in every.items()}
    return Link("/", "Title", 1, "Reason")._described(NO_ATTRIBUTES.updated(values), "", values)
