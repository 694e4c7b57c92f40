"""The values of ASL: floats, bools, strs, link types, elements and sets.

An element is a tuple that names its subject by string id, never by index, so that cells and
monitors mean the same in every version of the model. No other value is a tuple. The package
`model` has the classes for the subjects themselves, and those go by index.
"""

import math
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.history.history import History
from wsdm_adapt.model import LinkType, Model


class Node(NamedTuple):
    """A node, by its id."""

    id: str


# `kind` keeps elements of different types unequal when they share an id.
class PageRef(NamedTuple):
    """A page, by its id."""

    id: str
    kind: str = "page"


class ChunkRef(NamedTuple):
    """A chunk, by its id."""

    id: str
    kind: str = "chunk"


class AudienceRef(NamedTuple):
    """An audience class, by its id."""

    id: str
    kind: str = "audience"


class Website(NamedTuple):
    """The site as a whole, which can own cells."""

    id: str = "website"
    kind: str = "website"


class Session(NamedTuple):
    """A session, by its key in the store."""

    key: int


class PermanentLink(NamedTuple):
    """A link that is the same for all visitors."""

    type: LinkType
    source: Node
    target: Node


class SessionLink(NamedTuple):
    """A link that only one session is offered."""

    type: LinkType
    session: Session
    source: Node
    target: Node


class ConnectionRef(NamedTuple):
    """The connection of a chunk to a node."""

    source: Node
    target: ChunkRef


Element: TypeAlias = (
    Node
    | PageRef
    | ChunkRef
    | AudienceRef
    | Website
    | Session
    | PermanentLink
    | SessionLink
    | ConnectionRef
)
Scalar: TypeAlias = float | bool | str
Member: TypeAlias = Scalar | Element

# The elements that have a source and a target.
WITH_ENDS = PermanentLink, SessionLink, ConnectionRef

WEBSITE = Website()
# The session of a visitor who has none. Real keys are never negative.
THROWAWAY = Session(-1)


class Set:
    """An immutable, ordered set. The constructor trusts that no element is repeated."""

    def __init__(self, members: tuple[Member, ...]) -> None:
        self.members = members

    @staticmethod
    def of(values: Iterable["Value"]) -> "Set":
        """Return the set of these values, without repeated elements. Scalars may repeat."""
        members: list[Member] = []
        elements = set()
        for value in values:
            if isinstance(value, tuple):
                if value in elements:
                    continue
                elements.add(value)
            elif isinstance(value, Set):
                raise RunError("a set cannot be a member of a set")
            members.append(value)
        return Set(tuple(members))

    def __len__(self) -> int:
        return len(self.members)

    def __repr__(self) -> str:
        return show(self)

    @cached_property
    def distinct(self) -> dict[Hashable, Member]:
        """Return the members without repeats, by `identity`."""
        return {identity(member): member for member in self.members}

    def part(self, start: int, stop: int) -> "Set":
        """Return the members from position `start` to just before `stop`."""
        return Set(self.members[start:stop])


class LazySet(Set):
    """A set whose length is known before its members are made."""

    def __init__(self, length: int, produce: Callable[[], Iterable[Member]]) -> None:
        self._length = length
        self._produce = produce

    def __len__(self) -> int:
        return self._length

    @cached_property
    def members(self) -> tuple[Member, ...]:  # type: ignore[override]
        return tuple(self._produce())


class NodeSet(Set):
    """A set of nodes, held as their indexes in a model."""

    def __init__(self, model: Model, indexes: Ints) -> None:
        self.model = model
        self.indexes = indexes

    def __len__(self) -> int:
        return len(self.indexes)

    @cached_property
    def members(self) -> tuple[Node, ...]:  # type: ignore[override]
        ids = self.model.node_ids
        return tuple([Node(ids[index]) for index in self.indexes.tolist()])

    def part(self, start: int, stop: int) -> "NodeSet":
        return NodeSet(self.model, self.indexes[start:stop])


class SessionSet(Set):
    """A set of sessions, held as their rows in the history."""

    def __init__(self, history: History, rows: Ints) -> None:
        self.history = history
        self.rows = rows

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def members(self) -> tuple[Session, ...]:  # type: ignore[override]
        return tuple([Session(self.history.key_of(row)) for row in self.rows.tolist()])

    @cached_property
    def holds(self) -> Bools:
        """Return, by row, whether that session is a member."""
        holds = np.zeros(self.history.count, np.bool_)
        holds[self.rows] = True
        return holds

    def part(self, start: int, stop: int) -> "SessionSet":
        return SessionSet(self.history, self.rows[start:stop])


Value: TypeAlias = Member | Set
Variables: TypeAlias = dict[str, Value]

CONSTANTS: dict[str, Value] = {
    "website": WEBSITE,
    "nA": LinkType.NAVIGATION_AID,
    **{link_type.value: link_type for link_type in LinkType},
}
TYPE_NAMES: dict[type, str] = {
    float: "a number",
    bool: "a boolean",
    str: "a string",
    LinkType: "a link type",
    Node: "a node",
    PageRef: "a page",
    ChunkRef: "a chunk",
    AudienceRef: "an audience class",
    Website: "the website",
    Session: "a session",
    PermanentLink: "a link",
    SessionLink: "a session link",
    ConnectionRef: "a connection",
    Set: "a set",
}
_MEMBERS_SHOWN = 50


def type_of(value: Value) -> type:
    return Set if isinstance(value, Set) else type(value)


def identity(member: Member) -> Hashable:
    """Return a key that keeps apart what only Python finds equal.

    Such pairs are true and 1, and a link type and its name.
    """
    return (None, member) if isinstance(member, bool | LinkType) else member


def show(value: Value) -> str:
    """Return the value as `text` and `alert` spell it."""
    match value:
        case bool():
            return "true" if value else "false"
        case float():
            return repr(value + 0.0).removesuffix(".0")
        case str():
            return str(value)
        case Session():
            return f"{value.key:016x}"
        case PermanentLink() | SessionLink():
            return f"{value.source.id} -{value.type}-> {value.target.id}"
        case ConnectionRef():
            return f"{value.source.id} -> {value.target.id}"
        case Set():
            more = ", ..." if len(value) > _MEMBERS_SHOWN else ""
            return "{" + ", ".join(map(show, value.part(0, _MEMBERS_SHOWN).members)) + more + "}"
    return value.id


def wrong_type(what: str, wanted: str, value: Value) -> RunError:
    return RunError(f"{what} must be {wanted}, not {TYPE_NAMES[type_of(value)]}")


def deleted_error(value: Value) -> RunError:
    return RunError(f"{TYPE_NAMES[type(value)]} that has been deleted is used here: {show(value)}")


def finite(number: float) -> float:
    """Return the number, or raise an error if it has overflowed."""
    if not math.isfinite(number):
        raise RunError("the result is too large to be a number")
    return number
