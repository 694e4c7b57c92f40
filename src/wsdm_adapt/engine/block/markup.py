"""The block's HTML: our own, or the owner's template. Always ASCII, to fit any page's charset."""

from collections.abc import Callable
from functools import lru_cache, partial
from html import escape

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.block import Block, Link
from wsdm_adapt.engine.block.shown_reasons import ReasonFilter
from wsdm_adapt.engine.block.translation import is_right_to_left
from wsdm_adapt.errors import ConfigError

# Takes the heading, and a block that lacks only its HTML.
Renderer = Callable[[str, Block], bytes]


def renderer(config: Config) -> Renderer:
    """Return the function that makes a block's HTML. Raises ConfigError for a bad template."""
    if config.block.template:
        return _owners_template(config, config.block.template)
    return partial(_default_html, ReasonFilter(config))


def as_ascii(html: str) -> bytes:
    return html.encode("ascii", "xmlcharrefreplace")


def _default_html(reasons: ReasonFilter, heading: str, block: Block) -> bytes:
    """Join cached pieces. A template would take a third of the time that a request may add."""
    language, translate = block.language, block.translate
    pieces, isolates = [_opening(heading)], is_right_to_left(language)
    given: set[str] = set()
    for url, title, _, reason, emphasis in block.untranslated_links:
        pieces.append(_anchor(url, title, emphasis, isolates))
        if reason and reasons.is_worth_showing(reason, block.own_titles, given):
            pieces.append(_reason(translate(language, reason) if translate else reason))
            given.add(reason)
        else:
            pieces.append(b"</li>\n")
    pieces.append(b"</ul>\n</nav>")
    return b"".join(pieces)


@lru_cache(maxsize=256)
def _opening(heading: str) -> bytes:
    heading = escape(heading)
    return as_ascii(
        f'<nav class="wsdm-adapt" aria-label="{heading}" data-nosnippet'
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
    return as_ascii(f" <small>{escape(reason)}</small></li>\n")


def _owners_template(config: Config, name: str) -> Renderer:
    import jinja2

    def render(heading: str, block: Block) -> bytes:
        links, language = list(block.links), block.language
        return as_ascii(template.render(heading=heading, links=links, language=language))

    path = config.resolve(name)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    try:
        template = environment.from_string(path.read_text(encoding="utf-8-sig"))
        render("", Block(untranslated_links=[Link("/", "Title", 1, "Reason")]))
    except OSError as error:
        raise ConfigError(f"{config.path}: [block] template: {path}: {error.strerror}.") from None
    except jinja2.TemplateSyntaxError as error:
        raise ConfigError(f"{path}, line {error.lineno}: {error.message}") from None
    except (jinja2.TemplateError, TypeError, ValueError) as error:
        given = "A template is given heading, links and language."
        raise ConfigError(f"{path}: {error}. {given}") from None
    return render
