"""Makes a policy's suggestions into the links that this page may show, and their HTML."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.block import NO_BLOCK, WITHHELD, Block, Link, LinkFields
from wsdm_adapt.engine.block.markup import renderer
from wsdm_adapt.engine.block.offerable import language_of
from wsdm_adapt.engine.block.translation import Translator
from wsdm_adapt.engine.experiment import Group
from wsdm_adapt.engine.goal.interests import stems_of_interest
from wsdm_adapt.engine.goal.other_sites import ELSEWHERE, OtherSites
from wsdm_adapt.engine.policy import PolicyRunner
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.model import Page
from wsdm_adapt.model.languages import understands
from wsdm_adapt.text.lexicon import SIGNATURE_WORDS

_VIEWS_QUOTED = 16


class BlockMaker:
    def __init__(
        self, config: Config, policy: PolicyRunner, other_sites: OtherSites | None = None
    ) -> None:
        self._policy = policy
        self._other_sites = other_sites
        self._links_elsewhere = config.other_sites.in_block if config.other_sites.crawl else 0
        self._is_shadow = config.block.shadow
        self._heading = config.block.heading
        self._is_skipped = compile_page_globs(config.block.skip) if config.block.skip else None
        self._has_translations = bool(config.block.translations)
        self._translate = Translator(config).translate
        self._render = renderer(config)

    def links(self, snapshot: Snapshot, visitor: Visitor) -> dict[Page, Link]:
        """What the block would hold from this site, even where it is withheld."""
        language = language_of(snapshot.model, visitor.page)
        chosen = self._choose(snapshot, visitor, None, language) or {}
        return {page: Link._make(link) for page, link in chosen.items()}

    def block(self, snapshot: Snapshot, visitor: Visitor, group: Group | None = None) -> Block:
        language = language_of(snapshot.model, visitor.page)
        chosen = self._choose(snapshot, visitor, group, language)
        if self._is_shadow or (group and not group.shows_block):
            return WITHHELD
        if chosen is None:
            return NO_BLOCK
        links = list(chosen.values())
        if self._links_elsewhere:
            links += self._elsewhere(snapshot, visitor, language)
        if not links:
            return NO_BLOCK
        return Block(self.render(language, links), links, tuple(chosen), visitor.views)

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
        return Block(html, kept, tuple(pages))

    def with_origin(self, block: Block, origin: str, language: str) -> Block:
        """With absolute URLs, for a page whose <base> would lead them elsewhere."""
        links = [
            link._replace(url=origin + link.url) if link.url[0] == "/" else link
            for link in block.links
        ]
        return replace(block, html=self.render(language, links)) if links else block

    def render(self, language: str, links: Sequence[LinkFields]) -> bytes:
        return self._render(self._translate(language, self._heading), links, language)

    def _choose(
        self, snapshot: Snapshot, visitor: Visitor, group: Group | None, language: str
    ) -> dict[Page, LinkFields] | None:
        """None for a page that gets no block. The policy runs even then, so it sees every view."""
        page, suggestions = visitor.page, self._policy.suggest(snapshot, visitor)
        if group and group.policy:
            # The site's own policy has seen the view all the same.
            suggestions = group.policy.suggest(snapshot, visitor)
        if self._is_skipped and self._is_skipped(page.url):
            return None
        allowed = snapshot.offerable.where(page.origin, language)
        chosen = snapshot.editorial.choose(page, suggestions, visitor.views, allowed, visitor.limit)
        if self._has_translations:
            for target, (url, title, score, reason, emphasis) in chosen.items():
                chosen[target] = url, title, score, self._translate(language, reason), emphasis
        return chosen

    def _elsewhere(self, snapshot: Snapshot, visitor: Visitor, language: str) -> list[Link]:
        if self._other_sites is None:
            return []
        stems = stems_of_interest(snapshot, visitor.session, visitor.views, SIGNATURE_WORDS)
        return [
            Link(found.url, found.title, found.score, self._translate(language, ELSEWHERE + site))
            for site, found in self._other_sites.search(stems, language, self._links_elsewhere)
        ]


def _title_in(snapshot: Snapshot, node: int, language: str) -> str | None:
    """None if the page has only one. The sitemap's stands in for one that has not been seen."""
    if not (titles := snapshot.corpus.editions.titles_of(node)):
        return None
    near = (title for spoken, title in titles.items() if understands(language, spoken))
    return titles.get(language) or next(near, "") or snapshot.archive.sitemap.titles[node]
