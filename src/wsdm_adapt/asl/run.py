"""The state of one request, trigger or activation: a snapshot, plus what it has done so far.

A run changes nothing that it shares. Its `writes` lie over the site's facts and its `edits` go to
a fork of the model, so it reads its own work, and undoing a firing is going back to a `Checkpoint`.
Whoever started the run decides afterwards whether to keep its effects.
"""

import time
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from wsdm_adapt import model as site
from wsdm_adapt.arrays import Bools
from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.facts import DECLARED, MONITOR, OFFER, Edit, Facts, Key, groups_of, mentions
from wsdm_adapt.asl.values import (
    TYPE_NAMES,
    WITH_ENDS,
    ConnectionRef,
    Element,
    Node,
    PermanentLink,
    Scalar,
    Session,
    SessionLink,
    Value,
    deleted_error,
    finite,
)
from wsdm_adapt.history.history import History
from wsdm_adapt.text.attribute_table import AttributeTable
from wsdm_adapt.text.corpus import Corpus

# In the memo, with a name: the scratch cells that an array plan wrote all at once.
COLUMN = "column"
MAX_WRITES = 1_000_000
# Work that Python does in C, such as copying a dict, costs a step per this many items.
ITEMS_PER_STEP = 32
# Leaves room to slot a later node's monitors in between.
ORDER_GAP = 1000
_STEPS_BETWEEN_PAUSES = 500
_MAX_REPEATABLE_READS = 100_000


# A target's index, its score and its reason.
Pick: TypeAlias = tuple[int, float, str]


class SiteData(Protocol):
    """What a policy reads of the engine's snapshot."""

    @property
    def model(self) -> site.Model: ...
    @property
    def history(self) -> History: ...
    @property
    def corpus(self) -> Corpus: ...
    @property
    def attributes(self) -> AttributeTable: ...
    @property
    def clock(self) -> Callable[[], float]: ...
    @property
    def recommenders(self) -> Mapping[str, Any]: ...
    @property
    def offerable(self) -> Callable[[site.Page], Bools]: ...
    @property
    def editorial(self) -> Any: ...
    @property
    def goals(self) -> Any: ...
    @property
    def is_adapted(self) -> bool: ...


@dataclass(slots=True)
class PendingLinks:
    """Links of the current session that are not among the writes yet. See `offers`."""

    source: Node
    first_place: int
    picks: Sequence[Pick]


@dataclass(slots=True)
class Checkpoint:
    """A run as it was before a firing."""

    writes: dict[Key, Any]
    increases: dict[Key, float]
    pending_deletions: set[Element]
    memo: dict[Hashable, Any]
    pending_links: Mapping[site.LinkType, PendingLinks]
    model: site.Model
    edit_count: int
    alert_count: int


class Run:
    """One request's, trigger's or activation's view of the site, with its own writes on top."""

    # The event being handled. `views` are the current session's nodes by index, in order.
    session: Session | None = None
    node: Node | None = None
    page: site.Page | None = None
    views: Sequence[int] = ()
    block_size = 5
    # The types of session link that every `load` clears, and which are never stored.
    transient_types: Collection[site.LinkType] = ()

    # Replaced, never changed, so that a checkpoint need not copy it.
    pending_links: Mapping[site.LinkType, PendingLinks] = {}
    # Whether the policy has asked for `blockSize()`, and so fills whatever room there is.
    fills_block = False
    # Whether it has read the sessions or the time, and so may go otherwise a moment later.
    reads_live_data = False
    # Whether a variable might hold a deleted element. Until then, nothing needs checking.
    stale = False
    # Whether any write concerns a monitor. Until then, an event looks only at the stored ones.
    has_registered = False
    # Elements that the policy believes it added, though the owner has undone that change.
    vetoed_additions: frozenset[Element] = frozenset()

    # How often a firing has used up the steps, and they were given again.
    step_resets = 0

    # Whether `model` is a fork that no checkpoint holds, and so may be changed in place.
    _owns_model = False
    _order = 0
    # A run that pauses gets its steps a few at a time, and pauses whenever it draws more.
    _reserve = 0
    _pause: Callable[[], None] | None = None

    def __init__(
        self, snapshot: SiteData, facts: Facts, step_limit: int, model: site.Model | None = None
    ) -> None:
        """Start a run. `model` is for changes that the snapshot does not show yet."""
        self.snapshot = snapshot
        self.model = model or snapshot.model
        self.facts = facts
        self.step_limit = self.steps = step_limit
        self.writes: dict[Key, Any] = {}
        # For the cells that were only added to, how much.
        self.increases: dict[Key, float] = {}
        # Deleted elements whose facts have yet to be removed.
        self.pending_deletions: set[Element] = set()
        self.edits: list[Edit] = []
        self.alerts: list[str] = []
        self.errors: list[RunError] = []
        # For what natives and array plans work out. Values are replaced, never changed.
        self.memo: dict[Hashable, Any] = {}
        self._read: dict[Key, Any] = {}

    @property
    def history(self) -> History:
        self.reads_live_data = True
        return self.snapshot.history

    @property
    def is_request(self) -> bool:
        return self.page is not None

    @property
    def offerable(self) -> Bools:
        """Return, by node of the snapshot, whether a block on this page may link to it."""
        return self.snapshot.offerable(self.page) if self.page else self.snapshot.model.alive

    def enter(self, session: Session | None, views: Sequence[int]) -> None:
        """Start afresh on another request or ended session, keeping only what would last."""
        self.writes = {key: value for key, value in self.writes.items() if not self.is_scratch(key)}
        self.session, self.views = session, views
        self.memo, self.pending_links, self.fills_block, self.step_resets = {}, {}, False, 0
        self.reset_steps()

    # Steps

    def spend(self, steps: int) -> None:
        """Charge steps, and raise an error once the limit is used up."""
        self.steps -= steps
        if self.steps < 0:
            self._refill_steps()

    def pause_with(self, pause: Callable[[], None]) -> None:
        """Have a long run call `pause` every so often."""
        self._pause = pause
        self.reset_steps()

    def pause(self) -> None:
        if self._pause:
            self._pause()

    def reset_steps(self) -> None:
        """Give the run its whole step limit again."""
        self.steps, self._reserve = (0, self.step_limit) if self._pause else (self.step_limit, 0)

    def _refill_steps(self) -> None:
        drawn = min(self._reserve, _STEPS_BETWEEN_PAUSES - self.steps)
        self._reserve -= drawn
        self.steps += drawn
        if self.steps < 0:
            raise RunError(f"the limit of {self.step_limit:,} steps is used up")
        self.pause()

    # Roll-back

    def checkpoint(self) -> Checkpoint:
        self._owns_model = False
        return Checkpoint(
            self.writes.copy(),
            self.increases.copy(),
            self.pending_deletions.copy(),
            self.memo.copy(),
            self.pending_links,
            self.model,
            len(self.edits),
            len(self.alerts),
        )

    def roll_back(self, checkpoint: Checkpoint) -> None:
        """Undo all since the checkpoint, which cannot be used again."""
        self.writes, self.increases, self.pending_deletions = (
            checkpoint.writes,
            checkpoint.increases,
            checkpoint.pending_deletions,
        )
        self.memo, self.pending_links = checkpoint.memo, checkpoint.pending_links
        self.model, self._owns_model = checkpoint.model, False
        del self.edits[checkpoint.edit_count :], self.alerts[checkpoint.alert_count :]

    # Facts

    def get(self, key: Key) -> Any:
        """Return the fact's value, or None."""
        if key in self.writes:
            return self.writes[key]
        value = self.facts.values.get(key)
        # Other threads write meanwhile, and a run must get the same answer twice.
        return (
            self._read.setdefault(key, value) if len(self._read) < _MAX_REPEATABLE_READS else value
        )

    def group(self, group: Hashable) -> dict[Key, Any]:
        """Return the facts in one of the groups that `groups_of` names."""
        keys = self.facts.keys_in(group)
        keys += [key for key in self.writes if group in groups_of(key)]
        self.spend(len(self.writes) // ITEMS_PER_STEP)
        return {key: value for key in keys if (value := self.get(key)) is not None}

    def links_of(self, session: Session) -> dict[SessionLink, int]:
        """Return the session's links, each with its place in the order of adding."""
        if not self.writes and session not in self.facts.groups:
            return {}
        links = {key[1]: self.get(key) for key in self.facts.keys_in(session) if key[0] == OFFER}
        for key, place in self.writes.items():
            if key[0] == OFFER and key[1].session == session:
                links[key[1]] = place
        self.steps -= len(self.writes) // ITEMS_PER_STEP
        return {link: place for link, place in links.items() if place is not None}

    def read(self, key: Key) -> Scalar:
        """Return a cell's value: what was written, else what its owner declared, else 0."""
        column = self.memo.get((COLUMN, key[0]))
        value: Scalar | None = column(key) if column and key not in self.writes else None
        if value is None:
            value = self.get(key)
        if value is None:
            value = self.get((DECLARED + key[0], key[1]))
        return 0.0 if value is None else value

    def write(self, key: Key, value: Scalar | None) -> None:
        self.writes[key] = value
        if self.increases:
            self.increases.pop(key, None)
        if len(self.writes) > MAX_WRITES:
            raise RunError(f"one run may write at most {MAX_WRITES:,} cells")

    def add(self, key: Key, increase: float) -> None:
        """Add to a cell, and keep the sum of the increases unless this run has set it outright."""
        old = self.read(key)
        if type(old) is not float:
            raise RunError(f"cannot add to `{key[0]}`, which holds {TYPE_NAMES[type(old)]}")
        column = self.memo.get((COLUMN, key[0]))
        is_written = key in self.writes or (column and column(key) is not None)
        total = self.increases.get(key) if is_written else 0.0
        self.write(key, finite(old + increase))
        if total is not None:
            self.increases[key] = total + increase

    def is_scratch(self, key: Key) -> bool:
        """Return whether the fact is a cell that lasts only as long as this request."""
        if key[0] == MONITOR:
            return False
        # Outside a request, only a cell that joins two sessions is.
        own = self.session if self.is_request else key[1]
        return type(own) is Session and any(type(x) is Session and x != own for x in key[1:])

    def next_order(self) -> int:
        """Return the next place in the order of adding.

        Places grow with real time, and so follow those that other workers gave.
        """
        self._order = (self._order or time.time_ns() * ORDER_GAP) + ORDER_GAP
        return self._order

    # Deleted elements

    def exists(self, value: Value) -> bool:
        """Return whether the value is anything but an element that has been deleted."""
        if type(value) is Node:
            return self.model.node(value.id) is not None
        if not isinstance(value, WITH_ENDS):
            return True
        source = self.model.node(value.source.id)
        if isinstance(value, ConnectionRef):
            chunk = self.model.chunk(value.target.id)
            return source is not None and chunk in self.model.chunks_of(source)
        target = self.model.node(value.target.id)
        if source is None or target is None:
            return False
        if isinstance(value, PermanentLink):
            return self.model.linked(value.type, source, target)
        return value not in self.pending_deletions and self.get((OFFER, value)) is not None

    def require(self, values: Sequence[Value]) -> None:
        """Raise an error if any of the values is a deleted element."""
        for value in values:
            if not (self.exists(value) or value in self.vetoed_additions):
                raise deleted_error(value)

    def mark_deleted(self, element: Element) -> None:
        """Note a deletion. Its facts are removed later, in one search for all such elements."""
        self.pending_deletions.add(element)
        self.stale = True

    def sweep(self) -> None:
        """Remove the facts that mention a deleted element."""
        if not self.pending_deletions:
            return
        pending_deletions, self.pending_deletions = self.pending_deletions, set()
        keys = list(self.writes)
        self.steps -= len(keys) // 4
        if all(isinstance(element, PermanentLink | SessionLink) for element in pending_deletions):
            # A link's facts are listed under its source or session; a node's may be anywhere.
            groups = {group for link in pending_deletions for group in groups_of((OFFER, link))}
            for group in groups - {OFFER}:
                keys += self.facts.keys_in(group)
        else:
            keys += self.facts.values
        for key in keys:
            if mentions(key, pending_deletions):
                self.write(key, None)

    # The model and the history

    def change(self, change: site.Change) -> bool:
        """Make a permanent change, and return whether it was made.

        It is not if it changes nothing or the owner has vetoed it.
        """
        if change in self.facts.vetoed:
            return False
        model = self.model if self._owns_model else self.model.fork()
        if not model.apply(change):
            return False
        self.model, self._owns_model = model, True
        # The evaluator, which knows the line, fills in the cause.
        self.edits.append(Edit(change, ""))
        return True

    def index_of(self, node: Node) -> int:
        index = self.model.node(node.id)
        if index is None:
            raise deleted_error(node)
        return index

    @property
    def current_row(self) -> int | None:
        """Return where the history holds the current session, if it does yet."""
        session = self.session
        return None if session is None or session.key < 0 else self.history.row_of(session.key)

    def views_of(self, session: Session) -> Sequence[int]:
        if session == self.session:
            return self.views
        row = self.history.row_of(session.key)
        views: list[int] = [] if row is None else self.history.views_of(row).tolist()
        return views

    def view_count(self, node: Node, session: Session) -> float:
        return float(self.views_of(session).count(self.index_of(node)))
