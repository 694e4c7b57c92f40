"""Everything that policies remember, as one mapping whose keys have four shapes.

    (name, owner, *indexes)            a cell, and its value
    (DECLARED + name, owner)           what that variable's unwritten cells hold
    (OFFER, session link)              a session link, and its place in the order of adding
    (MONITOR, target, registration)    a monitor, and its place in the firing order

One mapping means one way to roll back, to store, and to follow other workers.
"""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple, TypeAlias

from wsdm_adapt.asl.values import Link, Scalar, Session, SessionLink
from wsdm_adapt.model import Change

# No tracking name can start with these signs.
DECLARED = "="
OFFER = "+"
MONITOR = "!"
# The cell in which a session keeps the audience class that the host gave it.
ASSIGNED_CLASS = "@audience"

Key: TypeAlias = tuple[Any, ...]


class Update(NamedTuple):
    value: Scalar | None  # None removes the fact.
    # If set, a fact that exists grows by this instead, so that concurrent counts add up.
    increase: float | None = None

    def applied_to(self, old: Scalar | None) -> Scalar | None:
        if self.increase is None or type(old) is not float:
            return self.value
        return old + self.increase

    def after(self, earlier: "Update") -> "Update":
        """The one update that does what `earlier` and then this one do."""
        if self.increase is None:
            return self
        both = None if earlier.increase is None else earlier.increase + self.increase
        return Update(self.applied_to(earlier.value), both)


class Edit(NamedTuple):
    """A permanent change, and the place in a policy that made it."""

    change: Change
    cause: str


class Effects(NamedTuple):
    """What is left of a run when it is over."""

    updates: dict[Key, Update]
    edits: list[Edit]
    alerts: list[str]


class Facts:
    """Threads share this without a lock: each access is one step of a dict, or works on a copy."""

    def __init__(self) -> None:
        self.values: dict[Key, Any] = {}
        self.groups: dict[Hashable, dict[Key, None]] = {}
        # Changes that the owner has undone, which no policy may make again.
        self.vetoed: frozenset[Change] = frozenset()

    def put(self, key: Key, value: Scalar | None) -> None:
        if value is None:
            self.values.pop(key, None)
            for group in groups_of(key):
                keys = self.groups.get(group, {})
                keys.pop(key, None)
                if not keys:
                    self.groups.pop(group, None)
        else:
            self.values[key] = value
            for group in groups_of(key):
                self.groups.setdefault(group, {})[key] = None

    def keys_in(self, group: Hashable) -> list[Key]:
        return list(self.groups.get(group, ()))


def groups_of(key: Key) -> Iterator[Hashable]:
    """The lists in which a fact can be found, so that no request has to search them all.

    A cell is listed under its name; a monitor under (MONITOR, event) and (event, target). What
    concerns a link is also under its source node, and a session link under its session. A
    session's cells are under (name, session) too.
    """
    if key[0] == MONITOR:
        yield MONITOR, key[2].event
        yield key[2].event, key[1]
    else:
        yield key[0]
    for part in key[1:]:
        if type(part) is Link:
            yield part.source
        elif type(part) is SessionLink:
            yield part.session
        elif type(part) is Session and key[0] != MONITOR:
            yield key[0], part
