"""Makes a policy's suggestions into the links that this page may show, and their HTML."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.block import NO_BLOCK, WITHHELD, Block
from wsdm_adapt.engine.block.link import Link
from wsdm_adapt.engine.block.markup import list_renderer, renderer
from wsdm_adapt.engine.block.page_traits import language_of
from wsdm_adapt.engine.block.rules import check_rules
from wsdm_adapt.engine.block.translation import Translator
from wsdm_adapt.engine.experiment import Group
from wsdm_adapt.engine.plugins import ExtraLinks
from wsdm_adapt.engine.policy import PolicyRunner
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.visitor import Suggestion, Visitor
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.model import Page
from wsdm_adapt.model.elements import understands

_VIEWS_QUOTED = 16


class BlockMaker:
    """Runs the policy for a visitor, and renders the links that may be shown."""

    def __init__(
        self, config: Config, policy: PolicyRunner, extra_links: ExtraLinks | None = None
    ) -> None:
        check_rules(config)
        self._policy = policy
        self._extra_links = extra_links
        self._is_shadow = config.block.shadow
        self._is_skipped = compile_page_globs(config.block.skip) if config.block.skip else None
        self._is_list = not config.block.template and config.block.layout == "list"
        self._own_names = frozenset(config.attributes)
        self._translator = Translator(config)
        self._render, self._render_list = renderer(config), list_renderer(config)

    def links(
        self, snapshot: Snapshot, visitor: Visitor, group: Group | None = None
    ) -> dict[Page, Link]:
        """Return the block's links to this site's pages, even where the block is withheld."""
        chosen = self._choose(snapshot, visitor, group) or {}
        block = self._unrendered(snapshot, visitor, chosen, ())
        return dict(zip(chosen, block.links, strict=True))

    def block(self, snapshot: Snapshot, visitor: Visitor, group: Group | None = None) -> Block:
        chosen = self._choose(snapshot, visitor, group)
        if self._is_shadow or (group and not group.shows_block):
            return WITHHELD
        if chosen is None:
            return NO_BLOCK
        extra: tuple[Link, ...] = ()
        if self._extra_links:
            extra = self._extra_links(snapshot, visitor, language_of(snapshot.model, visitor.page))
        if not (chosen or extra):
            return NO_BLOCK
        block = self._unrendered(snapshot, visitor, chosen, extra)
        block.html = self.render(block)
        return block

    def block_of(
        self, snapshot: Snapshot, page: Page, suggestions: Sequence[Suggestion], limit: int
    ) -> Block:
        """Return a block of those suggestions that this page may show, with no policy or pin."""
        # No pin is shown to a visitor who has seen every page.
        chosen = snapshot.editorial.choose(page, suggestions, range(snapshot.model.size), limit)
        return self._changed(self._unrendered(snapshot, Visitor(None, (), page), chosen, ()))

    def depends_on(self, language: str) -> bool:
        """Return whether a block in this language differs from one in no known language."""
        return not self._is_list or self._translator.for_language(language) is not None

    def translate(self, block: Block, language: str) -> Block:
        """Return the block with the same links, worded for a page in this language."""
        return block if block is WITHHELD else self._changed(block, language=language)

    def in_language(self, snapshot: Snapshot, block: Block, language: str) -> Block:
        """Return the block for a URL that answers in several languages, and has in this one.

        Titles change to that language's, and links to pages that lack it are dropped.
        """
        model, pages = snapshot.model, []
        links: list[Link] = []
        quoted = {
            model.titles[node]: _title_in(snapshot, node, language) or model.titles[node]
            for node in block.views[-_VIEWS_QUOTED:]
        }
        for link, page in zip_longest(block.untranslated_links, block.pages):
            title = (_title_in(snapshot, page.node, language) if page else None) or link.title
            if page:
                is_repeated = any(title.casefold() == each.title.casefold() for each in links)
                if is_repeated or not understands(language, language_of(model, page)):
                    continue
                pages.append(page)
            reason = link.reason
            if old := max((each for each in quoted if each in reason), key=len, default=""):
                reason = quoted[old].join(reason.rsplit(old, 1))
            links.append(link._replace(title=title, reason=reason))
        own_titles = [quoted.get(title, title) for title in block.own_titles]
        return self._changed(
            block,
            untranslated_links=links,
            pages=tuple(pages),
            language=language,
            own_titles=own_titles,
        )

    def with_origin(self, block: Block, origin: str) -> Block:
        """Return the block with absolute URLs, for a page whose <base> names another host."""
        if not block.html:
            return block
        links = tuple(
            link._replace(url=origin + link.url) if link.url[0] == "/" else link
            for link in block.untranslated_links
        )
        return self._changed(block, untranslated_links=links)

    def as_list(self, block: Block) -> Block:
        """Return the block as a plain list, for a page that could not style its cards."""
        if not block.html:
            return block
        return replace(
            block, html=self._render_list(self._translator.heading(block.language), block)
        )

    def render(self, block: Block) -> bytes:
        """Return the HTML for a block's links, under the heading in its language."""
        return self._render(self._translator.heading(block.language), block)

    def _unrendered(
        self, snapshot: Snapshot, visitor: Visitor, chosen: dict[Page, Link], extra: Sequence[Link]
    ) -> Block:
        model = snapshot.model
        language = language_of(model, visitor.page)
        return Block(
            untranslated_links=(*chosen.values(), *extra),
            pages=tuple(chosen),
            language=language,
            translate=self._translator.for_language(language),
            own_titles=[model.titles[node] for node in model.nodes_on(visitor.page)],
            views=visitor.views,
            attributes=snapshot.attributes,
            own_names=self._own_names,
        )

    def _changed(self, block: Block, **changes: Any) -> Block:
        """Return a copy with these fields changed, rendered anew."""
        block = replace(block, **changes)
        block.translate = self._translator.for_language(block.language)
        block.html = self.render(block) if block.untranslated_links else b""
        return block

    def _choose(
        self, snapshot: Snapshot, visitor: Visitor, group: Group | None
    ) -> dict[Page, Link] | None:
        """Return the links by page, or None for a page that gets no block.

        The policy runs even then, so that it sees every view.
        """
        if dismissed := visitor.dismissed:
            wider = replace(visitor, limit=visitor.limit + len(dismissed), dismissed=())
            if (chosen := self._choose(snapshot, wider, group)) is None:
                return None
            kept = [(page, link) for page, link in chosen.items() if page.node not in dismissed]
            return dict(kept[: visitor.limit])
        page, suggestions = visitor.page, self._policy.suggest(snapshot, visitor)
        if group and group.policy:
            # The site's own policy has seen the view all the same.
            suggestions = group.policy.suggest(snapshot, visitor)
        if self._is_skipped and self._is_skipped(page.url):
            return None
        return snapshot.editorial.choose(page, suggestions, visitor.views, visitor.limit)


def _title_in(snapshot: Snapshot, node: int, language: str) -> str | None:
    """Return a page's title in this language, or None if it has only one title.

    The sitemap's title stands in for one that has not been seen.
    """
    if not (titles := snapshot.corpus.editions.titles_of(node)):
        return None
    near = (title for spoken, title in titles.items() if understands(language, spoken))
    return titles.get(language) or next(near, "") or snapshot.archive.sitemap.titles[node]
