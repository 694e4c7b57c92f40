"""The block: a policy's suggestions, made into links that this page may show."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.markup import Link, renderer
from wsdm_adapt.engine.block.offerable import language_of
from wsdm_adapt.engine.block.translation import Translator
from wsdm_adapt.engine.experiment import Group
from wsdm_adapt.engine.goal.interests import stems_of_interest
from wsdm_adapt.engine.goal.other_sites import ELSEWHERE, OtherSites
from wsdm_adapt.engine.policy import PolicyRunner
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.globs import compile_globs
from wsdm_adapt.model import Page
from wsdm_adapt.model.languages import understands
from wsdm_adapt.text.lexicon import SIGNATURE_WORDS

_VIEWS_QUOTED = 16


class Block(NamedTuple):
    links: tuple[Link, ...]
    # Of the first links: any others lead to other sites.
    pages: tuple[Page, ...]
    # Empty when there is nothing to recommend.
    html: bytes
    # The nodes whose titles its reasons may quote.
    views: Sequence[int] = ()


NO_BLOCK = Block((), (), b"")
# Stands for one that was worked out but is not to be seen. It is told apart by identity.
WITHHELD = Block((), (), b"")


class BlockMaker:
    def __init__(
        self, config: Config, policy: PolicyRunner, other_sites: OtherSites | None = None
    ) -> None:
        self._other_sites = other_sites
        self._links_elsewhere = config.other_sites.in_block if config.other_sites.crawl else 0
        self._policy = policy
        self._is_shadow = config.block.shadow
        self._heading = config.block.heading
        self._is_skipped = compile_globs(config.block.skip)
        self._translate = Translator(config).translate
        self._render = renderer(config)

    def links(
        self, snapshot: Snapshot, visitor: Visitor, group: Group | None = None
    ) -> dict[Page, Link]:
        """Runs the policy, even for a page with no block: its monitors still see the view."""
        model, page, limit = snapshot.model, visitor.page, visitor.limit
        suggestions = self._policy.suggest(snapshot, visitor)
        if group and group.policy:
            # The site's own policy has seen the view all the same.
            suggestions = group.policy.suggest(snapshot, visitor)
        if self._is_skipped(page.url):
            return {}
        allowed, language = snapshot.offerable(page), language_of(model, page)
        chosen = snapshot.editorial.choose(page, suggestions, visitor.views, allowed, limit)
        titles, translate = model.titles, self._translate
        return {
            target: Link(target.url, titles[node], score, translate(language, reason), emphasis)
            for target, (node, score, reason, emphasis) in chosen.items()
        }

    def block(self, snapshot: Snapshot, visitor: Visitor, group: Group | None = None) -> Block:
        by_page = self.links(snapshot, visitor, group)
        if self._is_shadow or (group and not group.shows_block):
            return WITHHELD
        links = tuple(by_page.values())
        if self._links_elsewhere:
            links += self._elsewhere(snapshot, visitor)
        if not links:
            return NO_BLOCK
        html = self.render(language_of(snapshot.model, visitor.page), links)
        return Block(links, tuple(by_page), html, visitor.views)

    def in_language(self, snapshot: Snapshot, block: Block, language: str) -> Block:
        """For a URL that answers in each visitor's language, which only its response reveals."""
        model, kept, pages = snapshot.model, [], []
        quoted = {model.titles[node]: node for node in block.views[-_VIEWS_QUOTED:]}
        for link, page in zip_longest(block.links, block.pages):
            if page:
                if not understands(language, language_of(model, page)):
                    continue
                pages.append(page)
            title = _title_in(snapshot, page.node, language) if page else None
            reason = link.reason
            if old := max((each for each in quoted if each in reason), key=len, default=""):
                new = _title_in(snapshot, quoted[old], language) or old
                reason = new.join(reason.rsplit(old, 1))
            reason = self._translate(language, reason)
            kept.append(link._replace(title=title or link.title, reason=reason))
        html = self.render(language, kept) if kept else b""
        return Block(tuple(kept), tuple(pages), html)

    def _elsewhere(self, snapshot: Snapshot, visitor: Visitor) -> tuple[Link, ...]:
        if self._other_sites is None or self._is_skipped(visitor.page.url):
            return ()
        language = language_of(snapshot.model, visitor.page)
        stems = stems_of_interest(snapshot, visitor.session, visitor.views, SIGNATURE_WORDS)
        return tuple(
            Link(found.url, found.title, found.score, self._translate(language, ELSEWHERE + site))
            for site, found in self._other_sites.search(stems, language, self._links_elsewhere)
        )

    def render(self, language: str, links: Sequence[Link]) -> bytes:
        return self._render(self._translate(language, self._heading), links, language)


def _title_in(snapshot: Snapshot, node: int, language: str) -> str | None:
    """None if the page has only one. The sitemap's stands in for one that has not been seen."""
    if not (titles := snapshot.corpus.editions.titles_of(node)):
        return None
    near = (title for spoken, title in titles.items() if understands(language, spoken))
    return titles.get(language) or next(near, "") or snapshot.archive.sitemap.titles[node]
