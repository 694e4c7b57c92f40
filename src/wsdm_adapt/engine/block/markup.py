"""The block's HTML: our own, or the owner's template. Always ASCII, to fit any page's charset."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from html import escape

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.block import Link
from wsdm_adapt.engine.block.translation import is_right_to_left
from wsdm_adapt.errors import ConfigError

# Takes the heading, the links, whether each one's reason is worth showing, and the language.
Renderer = Callable[[str, Sequence[Link], Sequence[bool], str], bytes]


def renderer(config: Config) -> Renderer:
    """Return the function that makes a block's HTML. Raises ConfigError for a bad template."""
    template = config.block.template
    return _owners_template(config, template) if template else _default_html


def as_ascii(html: str) -> bytes:
    return html.encode("ascii", "xmlcharrefreplace")


def _default_html(
    heading: str, links: Sequence[Link], shown: Sequence[bool], language: str
) -> bytes:
    """Join cached pieces. A template would take a third of the time that a request may add."""
    pieces, isolates = [_opening(heading)], is_right_to_left(language)
    for link, is_shown in zip(links, shown, strict=True):
        pieces.append(_anchor(link.url, link.title, link.emphasis, isolates))
        pieces.append(_reason(link.reason) if is_shown and link.reason else b"</li>\n")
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

    def render(heading: str, links: Sequence[Link], shown: Sequence[bool], language: str) -> bytes:
        return as_ascii(template.render(heading=heading, links=list(links), language=language))

    path = config.resolve(name)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    try:
        template = environment.from_string(path.read_text(encoding="utf-8-sig"))
        render("", [Link("/", "Title", 1, "Reason")], [True], "")
    except OSError as error:
        raise ConfigError(f"{config.path}: [block] template: {path}: {error.strerror}.") from None
    except jinja2.TemplateSyntaxError as error:
        raise ConfigError(f"{path}, line {error.lineno}: {error.message}") from None
    except (jinja2.TemplateError, TypeError, ValueError) as error:
        given = "A template is given heading, links and language."
        raise ConfigError(f"{path}: {error}. {given}") from None
    return render
