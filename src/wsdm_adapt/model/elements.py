"""The parts of a Navigation Model. Nodes, chunks and classes are named by their index."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

ADDED_PAGES = "/_adapt/pages/"
TOP_AUDIENCE = "Visitor"


class LinkType(StrEnum):
    """WSDM's four types of link, by their names in ASL."""

    STRUCTURAL = "structural"
    SEMANTIC = "semantic"
    PROCESS_LOGIC = "processLogic"
    NAVIGATION_AID = "navigationAid"


@dataclass(frozen=True, slots=True, eq=False)
class Page:
    """One URL of the site, which shows some nodes. Pages are equal only by identity."""

    index: int
    id: str
    node: int  # Its first node in the sitemap; -1 if it has none there.
    url: str  # Path and query, as the sitemap spells them.
    origin: str  # "https://host", or "" if the sitemap names none.
    path: bytes  # Percent-decoded.

    @property
    def is_added(self) -> bool:
        """Return whether a policy made it, so that the host has no such page of its own."""
        return self.url.startswith(ADDED_PAGES)


class NodeLink(NamedTuple):
    """A permanent link from one node to another."""

    type: LinkType
    source: int
    target: int


class Chunk(NamedTuple):
    """A piece of content that nodes can be connected to."""

    id: str
    url: str = ""
    stylesheet: str = ""


class Connection(NamedTuple):
    """The connection of a chunk to a node that shows it."""

    node: int
    chunk: int


class Audience(NamedTuple):
    """An audience class, with the node at the root of its track."""

    id: str
    root: int
    parent: int  # -1 for the top class, whose own index is 0.


class Change(NamedTuple):
    """One of ASL's permanent operations, its arguments given as ids and link type names."""

    operation: str
    arguments: tuple[str, ...]


def understands(language: str, other: str) -> bool:
    """Return whether a page in one of these languages may link to a page in the other.

    The tag "en" goes with "en-GB", but "en-GB" and "en-US" are a site's two editions.

    An unknown language, "", goes with any.
    """
    shorter, longer = sorted((f"{language.lower()}-", f"{other.lower()}-"), key=len)
    return shorter == "-" or longer.startswith(shorter)
