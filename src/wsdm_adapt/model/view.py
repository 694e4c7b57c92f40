"""Read-only objects for a host that renders its pages from the live model."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from wsdm_adapt.model.elements import Chunk, LinkType, NodeLink, Page, understands
from wsdm_adapt.model.model import Model


@dataclass(frozen=True)
class SiteView:
    """The whole site, as a host's templates see it."""

    model: Model
    # For a node, the targets of its links whose `emphasis` cell is above 0.
    emphasised: Callable[[int], Collection[int]] = field(default=lambda node: (), compare=False)

    @property
    def root(self) -> "NodeView":
        return NodeView(self, self.model.audiences[0].root)

    @property
    def nodes(self) -> list["NodeView"]:
        return [NodeView(self, node) for node in self.model.alive.nonzero()[0].tolist()]

    @property
    def tracks(self) -> dict[str, "NodeView"]:
        """Return the root of each audience class, by the name of the class."""
        return {each.id: NodeView(self, each.root) for each in self.model.audiences}

    def node(self, node_id: str) -> "NodeView | None":
        node = self.model.node(node_id)
        return None if node is None else NodeView(self, node)

    def page(self, page_id: str) -> "PageView | None":
        page = self.model.page(page_id)
        return PageView(self, page) if page else None

    def page_at(self, url: str) -> "PageView | None":
        page = self.model.match_url(url)
        return PageView(self, page) if page else None


@dataclass(frozen=True)
class PageView:
    """A page and its nodes, as a host's templates see them."""

    site: SiteView = field(repr=False)
    page: Page

    @property
    def id(self) -> str:
        return self.page.id

    @property
    def url(self) -> str:
        return self.page.url

    @property
    def is_added(self) -> bool:
        return self.page.is_added

    @property
    def nodes(self) -> list["NodeView"]:
        return [NodeView(self.site, node) for node in self.site.model.nodes_on(self.page)]

    @property
    def title(self) -> str:
        return next((node.title for node in self.nodes), self.id)


@dataclass(frozen=True)
class NodeView:
    """A node with its chunks and links, as a host's templates see it."""

    site: SiteView = field(repr=False)
    index: int

    @property
    def id(self) -> str:
        return self.site.model.node_ids[self.index]

    @property
    def title(self) -> str:
        return self.site.model.titles[self.index]

    @property
    def language(self) -> str:
        return self.site.model.languages[self.index]

    @property
    def audience(self) -> str:
        return self.site.model.audience_of(self.index).id

    @property
    def page(self) -> PageView | None:
        page = self.site.model.page_of(self.index)
        return PageView(self.site, page) if page else None

    @property
    def url(self) -> str | None:
        page = self.site.model.page_of(self.index)
        return page.url if page else None

    @property
    def chunks(self) -> list[Chunk]:
        return [self.site.model.chunks[chunk] for chunk in self.site.model.chunks_of(self.index)]

    @property
    def parent(self) -> "NodeView | None":
        """Return the source of the first structural link to this node."""
        links = self.site.model.links_to(self.index, LinkType.STRUCTURAL)
        return NodeView(self.site, links[0].source) if links else None

    @property
    def links(self) -> list["LinkView"]:
        """Return the permanent links that a page can show, in order."""
        model = self.site.model
        emphasised = self.site.emphasised(self.index)
        added = model.added_links_from(self.index)
        return [
            LinkView(
                type=link.type,
                target=NodeView(self.site, link.target),
                url=page.url,
                text=model.link_text(link) or model.titles[link.target],
                emphasis=link.target in emphasised,
                is_added=link in added,
            )
            for link in model.links_from(self.index)
            if (page := model.page_of(link.target)) and self._may_show(link)
        ]

    def _may_show(self, link: NodeLink) -> bool:
        """Return whether the link leads to another node, in a language that goes with ours."""
        theirs = self.site.model.languages[link.target]
        return link.target != self.index and understands(self.language, theirs)


@dataclass(frozen=True)
class LinkView:
    """A link as a host's templates see it. `is_added` says that a policy made it."""

    type: LinkType
    target: NodeView
    url: str
    text: str
    emphasis: bool
    is_added: bool
