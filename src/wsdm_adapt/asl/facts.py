"""Everything that policies remember, as one mapping whose keys have four shapes.

    (name, owner, *indexes)            a cell, and its value
    (DECLARED + name, owner)           what that variable's unwritten cells hold
    (OFFER, session link)              a session link, and its place in the order of adding
    (MONITOR, target, registration)    a monitor, and its place in the firing order

One mapping means one way to roll back, to store, and to follow other workers.
"""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from wsdm_adapt.asl.values import WITH_ENDS, Element, PermanentLink, Scalar, Session, SessionLink
from wsdm_adapt.model import Change

# No tracking name can start with these signs.
DECLARED = "="
OFFER = "+"
MONITOR = "!"
# The cell in which a session keeps the audience class that the host gave it.
ASSIGNED_CLASS = "@audience"
# The facts that can emphasise a link.
EMPHASIS = "emphasis", DECLARED + "emphasis"

Key: TypeAlias = tuple[Any, ...]


class Update(NamedTuple):
    """A change to one fact: a new value, or an amount to add."""

    value: Scalar | None  # None removes the fact.
    # If set, a fact that exists grows by this instead, so that concurrent counts add up.
    increase: float | None = None

    def applied_to(self, old: Scalar | None) -> Scalar | None:
        if self.increase is None or type(old) is not float:
            return self.value
        return old + self.increase

    def after(self, earlier: "Update") -> "Update":
        """Return the one update that does what `earlier` and then this one do."""
        if self.increase is None:
            return self
        both = None if earlier.increase is None else earlier.increase + self.increase
        return Update(self.applied_to(earlier.value), both)


class Edit(NamedTuple):
    """A permanent change, and the place in a policy that made it."""

    change: Change
    cause: str


class Effects(NamedTuple):
    """The updates, edits and alerts that outlast a run."""

    updates: dict[Key, Update]
    edits: list[Edit]
    alerts: list[str]


class Facts:
    """The site's facts, with an index by group.

    Threads share this without a lock: each access is one step of a dict, or works on a copy.
    """

    def __init__(self) -> None:
        self.values: dict[Key, Any] = {}
        self.groups: dict[Hashable, dict[Key, None]] = {}
        # Changes that the owner has undone, which no policy may make again.
        self.vetoed: frozenset[Change] = frozenset()

    def put(self, key: Key, value: Scalar | None) -> None:
        """Set a fact, or remove it if the value is None."""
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

    def apply(self, updates: Mapping[Key, Update]) -> None:
        for key, update in updates.items():
            self.put(key, update.applied_to(self.values.get(key)))

    def would_change(self, key: Key, update: Update) -> bool:
        if update.increase:
            return True
        stored = self.values.get(key)
        return type(stored) is not type(update.value) or stored != update.value

    def without_monitors(self) -> "Facts":
        """Return a copy without the monitors, to activate another version on."""
        other = Facts()
        other.vetoed = self.vetoed
        for key, value in self.values.copy().items():
            if not is_about_monitors(key):
                other.put(key, value)
        return other

    def keys_in(self, group: Hashable) -> list[Key]:
        return list(self.groups.get(group, ()))


def is_about_monitors(key: Key) -> bool:
    """Return whether the fact concerns a monitor, and so ends with its version of the policy."""
    name: str = key[0]
    return name.startswith(MONITOR)


def groups_of(key: Key) -> Iterator[Hashable]:
    """Yield the groups in which a fact is indexed, so that no request has to search all facts.

    name                 the cells of that name; under OFFER, all session links
    (name, session)      those cells that a session owns or indexes
    (MONITOR, event)     the monitors of an event
    (event, target)      those on one target, or on None if they match any
    node                 the cells and monitors of the permanent links that leave it
    (EMPHASIS, node)     those of them that can emphasise such a link
    session              its session links, with their cells and monitors
    """
    if key[0] == MONITOR:
        yield MONITOR, key[2].event
        yield key[2].event, key[1]
    else:
        yield key[0]
    for part in key[1:]:
        if type(part) is PermanentLink:
            yield part.source
            if key[0] in EMPHASIS:
                yield EMPHASIS, part.source
        elif type(part) is SessionLink:
            yield part.session
        elif type(part) is Session and key[0] != MONITOR:
            yield key[0], part


def mentions(key: Key, elements: set[Element] | frozenset[Element]) -> bool:
    """Return whether the fact is about one of the elements, or a link or connection of theirs."""
    for part in key[1:]:
        if part in elements:
            return True
        if isinstance(part, WITH_ENDS) and (part.source in elements or part.target in elements):
            return True
    return False
