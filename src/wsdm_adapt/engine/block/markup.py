"""The block's HTML: our own, or the owner's template. Always ASCII, to fit any page's charset."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from html import escape

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.block import Link, LinkFields
from wsdm_adapt.errors import ConfigError

# From the heading, the links and the page's language.
Renderer = Callable[[str, Sequence[LinkFields], str], bytes]


def renderer(config: Config) -> Renderer:
    return _owners_template(config, config.block.template) if config.block.template else _plain


def _plain(heading: str, links: Sequence[LinkFields], language: str) -> bytes:
    """Joins ready pieces. A template would take a third of the time that a request may add."""
    pieces = [_opening(heading)]
    for url, title, _, reason, emphasis in links:
        pieces += _anchor(url, title, emphasis), _reason(reason)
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
def _anchor(url: str, title: str, emphasis: bool) -> bytes:
    text = f"<strong>{escape(title)}</strong>" if emphasis else escape(title)
    mark = ' class="wsdm-adapt-emphasis"' if emphasis else ""
    return as_ascii(f'<li{mark}><a href="{escape(url)}">{text}</a>')


@lru_cache(maxsize=16_384)
def _reason(reason: str) -> bytes:
    return as_ascii(f" <small>{escape(reason)}</small></li>\n" if reason else "</li>\n")


def as_ascii(html: str) -> bytes:
    return html.encode("ascii", "xmlcharrefreplace")


def _owners_template(config: Config, name: str) -> Renderer:
    import jinja2

    def render(heading: str, links: Sequence[LinkFields], language: str) -> bytes:
        named = list(map(Link._make, links))
        return as_ascii(template.render(heading=heading, links=named, language=language))

    path = config.resolve(name)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    try:
        template = environment.from_string(path.read_text(encoding="utf-8-sig"))
        render("", [Link("/", "Title", 1, "Reason")], "")
    except OSError as error:
        raise ConfigError(f"{config.path}: [block] template: {path}: {error.strerror}.") from None
    except jinja2.TemplateSyntaxError as error:
        raise ConfigError(f"{path}, line {error.lineno}: {error.message}") from None
    except (jinja2.TemplateError, TypeError, ValueError) as error:
        given = "A template is given heading, links and language."
        raise ConfigError(f"{path}: {error}. {given}") from None
    return render
