"""Carries a policy's facts between a worker's memory and the store.

A request puts its effects in memory at once, and queues them as a `PolicyWrite`. The `FactWriter`
stores them. The `FactReader` reads what any worker has stored, and lays over it this worker's
writes that the reading did not include yet.
"""

import json
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from wsdm_adapt.asl import Effects, Facts
from wsdm_adapt.asl.encoding import decode, encode
from wsdm_adapt.asl.facts import MONITOR, Key, Update, is_about_monitors
from wsdm_adapt.asl.values import Node, Session, SessionLink
from wsdm_adapt.engine.policy.journal import Journal
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database, policy_journal, policy_state, settings

# How the stored key of anything that a new version ends begins.
MONITOR_PREFIX = encode((MONITOR,)).removesuffix('"]')

_MOST_UNREAD_WRITES = 200_000


@dataclass(slots=True, eq=False)
class PolicyWrite:
    """The lasting effects of one request, under this version of the policy."""

    version: int
    effects: Effects
    # The revisions of the facts and of the journal that include it. None until it is written.
    stored_at: tuple[int, int] | None = None

    def is_included_in(self, revisions: Mapping[str, int]) -> bool:
        (facts, changes), stored_at = _position(revisions), self.stored_at
        return stored_at is not None and stored_at[0] <= facts and stored_at[1] <= changes


class FactWriter:
    """Stores effects. It keeps a journal of its own, so that it shares nothing with a reader."""

    def __init__(self) -> None:
        self._journal = Journal()
        self._store_id: str | None = None

    def save_requests(self, db: Database, base: Model, writes: list[PolicyWrite], now: int) -> None:
        """Store what requests did, within the caller's transaction."""
        updates = _merged(writes, policy_state.active_number(db))
        edits = [edit for write in writes for edit in write.effects.edits]
        self.save(db, base, Effects(updates, edits, []), now)
        stored_at = _position(settings.revisions(db))
        for write in writes:
            write.stored_at = stored_at

    def save(
        self,
        db: Database,
        base: Model,
        effects: Effects,
        now: int,
        claim: Callable[[], bool] = lambda: True,
    ) -> bool:
        """Store the effects if `claim`, which runs in the same transaction, says so.

        `base` is the model before any change by a policy.
        """
        # As much as possible is done before the store is locked.
        values: dict[str, str] = {}
        sums: dict[str, Update] = {}
        ending_with: dict[str, int] = {}
        for key, update in effects.updates.items():
            text = encode(key)
            values[text] = encode(update.value)
            if update.increase is not None:
                sums[text] = update
            if update.value is not None and (session := _ends_with(key)):
                ending_with[text] = session.key
        with db.transaction():
            if not claim():
                return False
            for text, stored in policy_state.facts_named(db, sums).items():
                values[text] = encode(sums[text].applied_to(json.loads(stored)))
            closed = policy_state.closed_among(db, set(ending_with.values()))
            values.update(
                {text: encode(None) for text, key in ending_with.items() if key in closed}
            )
            if values:
                policy_state.save_facts(db, values)
            if effects.edits and (
                edits := self._read_journal(db, base).still_to_make(effects.edits)
            ):
                policy_journal.append(db, now, edits)
        return True

    def _read_journal(self, db: Database, base: Model) -> Journal:
        if (store_id := settings.get(db, settings.STORE_ID)) != self._store_id:
            self._journal, self._store_id = Journal(), store_id
        self._journal.follow(db, settings.revisions(db))
        self._journal.adapt(base)
        return self._journal


class FactReader:
    """Keeps facts and the journal up to date. Only `record` may be called during another call."""

    def __init__(self) -> None:
        self.journal = Journal()
        # This worker's writes, oldest first, until a reading of the store has included them.
        self._unread: deque[PolicyWrite] = deque(maxlen=_MOST_UNREAD_WRITES)
        self._unread_edits: deque[PolicyWrite] = deque(maxlen=_MOST_UNREAD_WRITES)
        self._revision = 0

    def record(self, write: PolicyWrite) -> None:
        """Have a request's write count here until it is read back from the store."""
        self._unread.append(write)
        if write.effects.edits:
            self._unread_edits.append(write)

    def note_unsaved_edits(self, revisions: Mapping[str, int]) -> None:
        """Show the journal the changes that requests made and these revisions do not include."""
        unread = _not_included(self._unread_edits, revisions)
        self.journal.unsaved = [edit for write in unread for edit in write.effects.edits]

    def forget_store(self) -> None:
        """Forget what was read from, or written to, a store that another has replaced."""
        self.journal.forget_store()
        for writes in self._unread, self._unread_edits:
            while writes and writes[0].stored_at:
                writes.popleft()

    def after_fork(self) -> None:
        """Forget the parent's writes, which this process will read once they are stored."""
        self._unread.clear()
        self._unread_edits.clear()

    def is_too_far_behind(self, revisions: Mapping[str, int]) -> bool:
        """Return whether `follow` might miss a removal, so that only `read_all` will do."""
        return revisions.get(policy_state.FACTS, 0) - self._revision >= policy_state.REMOVALS_KEPT

    def read_all(self, db: Database, revisions: Mapping[str, int], version: int = 0) -> Facts:
        """Return all the stored facts, with this worker's unsaved writes under that version."""
        facts, self._revision = Facts(), 0
        self.follow(db, revisions, facts, version)
        unsaved = _merged(_not_included(self._unread, revisions), version)
        facts.apply({key: each for key, each in unsaved.items() if key not in facts.values})
        return facts

    def follow(
        self, db: Database, revisions: Mapping[str, int], facts: Facts, version: int
    ) -> bool:
        """Take in what has been stored since the last call, and return whether there was any."""
        self.journal.follow(db, revisions)
        self.note_unsaved_edits(revisions)
        facts.vetoed = self.journal.vetoed
        revision = revisions.get(policy_state.FACTS, 0)
        if revision == self._revision:
            return False
        rows = policy_state.facts_since(db, self._revision)
        # One call parses them all.
        values = json.loads(f"[{','.join(value for _, value in rows)}]")
        stored = {decode(key): value for (key, _), value in zip(rows, values, strict=True)}
        if self.journal.renamed and not self._revision:
            stored = self._under_new_ids(stored, self.journal.latest())
        # If a request slips in after this, reading its write back puts its fact right.
        unsaved = _merged(_not_included(self._unread, revisions), version)
        for key, value in stored.items():
            update = unsaved.get(key)
            facts.put(key, update.applied_to(value) if update else value)
        self._revision = revision
        return True

    def _under_new_ids(self, stored: dict[Key, Any], model: Model) -> dict[Key, Any]:
        """Give a moved page its old cells. One that has been written since the move stands."""

        def current(part: Any) -> Any:
            if type(part) is Node and (index := model.node(part.id)) is not None:
                return Node(model.node_ids[index])
            if isinstance(part, tuple):
                # A key, or a link or other element within one: each keeps its own type.
                return tuple.__new__(type(part), map(current, part))
            return part

        moved = ((current(key), value) for key, value in stored.items())
        return {key: stored.get(key, value) for key, value in moved}


def _not_included(writes: deque[PolicyWrite], revisions: Mapping[str, int]) -> list[PolicyWrite]:
    """Return the writes that these revisions do not include, and forget the oldest that they do."""
    while writes and writes[0].is_included_in(revisions):
        writes.popleft()
    return [write for write in writes.copy() if not write.is_included_in(revisions)]


def _position(revisions: Mapping[str, int]) -> tuple[int, int]:
    return revisions.get(policy_state.FACTS, 0), revisions.get(policy_journal.CHANGES, 0)


def _merged(writes: Iterable[PolicyWrite], version: int) -> dict[Key, Update]:
    """Return one update for each fact, without the monitors that other versions registered."""
    merged: dict[Key, Update] = {}
    for write in writes:
        for key, update in write.effects.updates.items():
            if write.version == version or not is_about_monitors(key):
                earlier = merged.get(key)
                merged[key] = update.after(earlier) if earlier else update
    return merged


def _ends_with(key: Key) -> Session | None:
    """Return the session with which this fact ends, if any. A session's own cells outlast it."""
    if key[0] == MONITOR and type(key[1]) is Session:
        return key[1]
    return next((part.session for part in key if type(part) is SessionLink), None)
