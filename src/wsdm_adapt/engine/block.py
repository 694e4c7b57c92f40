"""The block: a policy's suggestions made into links, and the links into HTML."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from wsdm_adapt.config import Config
from wsdm_adapt.engine.policy import PolicyRunner
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.translation import Translator
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.errors import ConfigError
from wsdm_adapt.globs import compile_globs
from wsdm_adapt.model import Model, Page


class Link(NamedTuple):
    url: str
    title: str
    score: float
    reason: str
    emphasis: bool = False


class Block(NamedTuple):
    links: tuple[Link, ...]
    pages: tuple[Page, ...]
    # ASCII, so that it fits a page in any charset. Empty when there is nothing to recommend.
    html: bytes


NO_BLOCK = Block((), (), b"")


class BlockMaker:
    def __init__(self, config: Config, policy: PolicyRunner) -> None:
        self._policy = policy
        self._heading = config.block.heading
        self._is_skipped = compile_globs(config.block.skip)
        self._translate = Translator(config).translate
        self._template = _load_template(config)

    def links(self, snapshot: Snapshot, visitor: Visitor) -> dict[Page, Link]:
        """Runs the policy, even for a page with no block: its monitors still see the view."""
        model, page, limit = snapshot.model, visitor.page, visitor.limit
        suggestions = self._policy.suggest(snapshot, visitor)
        if self._is_skipped(page.url):
            return {}
        allowed, language = snapshot.offerable(page), _language(model, page)
        chosen = snapshot.editorial.choose(page, suggestions, visitor.views, allowed, limit)
        links: dict[Page, Link] = {}
        for node, score, reason, emphasis in chosen:
            target = model.page_of(node)
            if target and target is not page and target not in links:
                reason = self._translate(language, reason)
                links[target] = Link(target.url, model.titles[node], score, reason, emphasis)
        return links

    def block(self, snapshot: Snapshot, visitor: Visitor) -> Block:
        if not (by_page := self.links(snapshot, visitor)):
            return NO_BLOCK
        links = tuple(by_page.values())
        return Block(links, tuple(by_page), self.render(snapshot.model, visitor.page, links))

    def render(self, model: Model, page: Page, links: Sequence[Link]) -> bytes:
        language = _language(model, page)
        heading = self._translate(language, self._heading)
        html = self._template.render(heading=heading, links=links, language=language)
        return html.encode("ascii", "xmlcharrefreplace")


def _language(model: Model, page: Page) -> str:
    return model.languages[page.node] if page.node >= 0 else ""


def _load_template(config: Config) -> jinja2.Template:
    own = config.block.template
    path = config.resolve(own) if own else Path(__file__).with_name("block.html")
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    # Jinja copies its globals at every render.
    environment.globals.clear()
    try:
        template = environment.from_string(path.read_text(encoding="utf-8-sig"))
        template.render(heading="", links=[Link("/", "Title", 1, "Reason")], language="")
    except OSError as error:
        raise ConfigError(f"{config.path}: [block] template: {path}: {error.strerror}.") from None
    except jinja2.TemplateSyntaxError as error:
        raise ConfigError(f"{path}, line {error.lineno}: {error.message}") from None
    except (jinja2.TemplateError, TypeError, ValueError) as error:
        given = "A template is given heading, links and language."
        raise ConfigError(f"{path}: {error}. {given}") from None
    return template
