"""Carries facts between a worker's memory and the store.

A request puts its effects in memory at once and queues them. The background thread stores the
queue, reads what has changed, and lays what has been queued since over that. They share no lock:
if a request slips in between, the next round puts its fact right.
"""

import json
import os
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from wsdm_adapt.asl import Effects, Facts
from wsdm_adapt.asl.encoding import decode, encode
from wsdm_adapt.asl.facts import MONITOR, Key, Update
from wsdm_adapt.asl.values import Node, Session, SessionLink
from wsdm_adapt.engine.policy.journal import Journal
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database, policy_journal, policy_state, settings

# How the stored key of anything that a new version ends begins.
MONITOR_PREFIX = encode((MONITOR,)).removesuffix('"]')


class Ledger:
    def __init__(self, renamed: Mapping[str, str]) -> None:
        self.journal = Journal()
        self._renamed = renamed
        self._queue: deque[tuple[int, Effects]] = deque()
        self._unsaved: dict[Key, Update] = {}
        self._alerts: list[str] = []
        self._revision = 0
        self._process = os.getpid()

    def record(self, facts: Facts, effects: Effects) -> None:
        """The one method that a request calls."""
        apply(facts, effects.updates)
        self._queue.append((os.getpid(), effects))

    def collect(self) -> None:
        """Empties the queue. What a parent process did is left for the parent to store."""
        if self._process != os.getpid():
            self._process, self._unsaved, self.journal.unsaved = os.getpid(), {}, []
        for _ in range(len(self._queue)):
            process, effects = self._queue.popleft()
            if process == self._process:
                for key, update in effects.updates.items():
                    earlier = self._unsaved.get(key)
                    self._unsaved[key] = update.after(earlier) if earlier else update
                self.journal.unsaved += effects.edits
                self._alerts += effects.alerts

    def take_alerts(self) -> list[str]:
        alerts, self._alerts = self._alerts, []
        return alerts

    def flush(self, db: Database, now: int, version: int) -> None:
        if self._unsaved or self.journal.unsaved:
            effects = Effects(self._unsaved, self.journal.unsaved, [])
            if not self.save(db, effects, now, lambda: policy_state.active_number(db) == version):
                self.drop_monitors()
                effects = Effects(self._unsaved, self.journal.unsaved, [])
                self.save(db, effects, now, lambda: True)
            self._unsaved, self.journal.unsaved = {}, []

    def drop_monitors(self) -> None:
        """Those that a version registered just before it was replaced."""
        self.collect()
        self._unsaved = {key: each for key, each in self._unsaved.items() if key[0][0] != MONITOR}

    def save(self, db: Database, effects: Effects, now: int, claim: Callable[[], bool]) -> bool:
        """Stores the effects if `claim`, which runs in the same transaction, says so."""
        # As much as possible is done before the store is locked.
        updates = effects.updates
        texts = {key: encode(key) for key in updates}
        values = {key: encode(update.value) for key, update in updates.items()}
        summed = {texts[key]: key for key, update in updates.items() if update.increase is not None}
        bound = {
            key: s for key in updates if updates[key].value is not None and (s := _ends_with(key))
        }
        with db.transaction():
            if not claim():
                return False
            for text, stored in policy_state.facts_named(db, summed).items():
                values[summed[text]] = encode(updates[summed[text]].applied_to(json.loads(stored)))
            closed = policy_state.closed_among(db, {session.key for session in bound.values()})
            values.update({key: "null" for key, session in bound.items() if session.key in closed})
            if values:
                policy_state.save_facts(db, {texts[key]: value for key, value in values.items()})
            if effects.edits:
                self.journal.follow(db, settings.revisions(db))
                if edits := self.journal.still_to_make(effects.edits):
                    policy_journal.append(db, now, edits)
        return True

    def is_too_far_behind(self, revisions: Mapping[str, int]) -> bool:
        return revisions.get(policy_state.FACTS, 0) - self._revision >= policy_state.REMOVALS_KEPT

    def read_all(self, db: Database, revisions: Mapping[str, int]) -> Facts:
        facts, self._revision = Facts(), 0
        self.follow(db, revisions, facts)
        self.collect()
        apply(facts, {k: u for k, u in self._unsaved.items() if k not in facts.values})
        return facts

    def follow(self, db: Database, revisions: Mapping[str, int], facts: Facts) -> bool:
        """Takes in what has been stored since the last call. False if there was nothing."""
        self.journal.follow(db, revisions)
        facts.vetoed = self.journal.vetoed
        revision = revisions.get(policy_state.FACTS, 0)
        if revision == self._revision:
            return False
        rows = policy_state.facts_since(db, self._revision)
        values = json.loads(f"[{','.join(value for _, value in rows)}]")
        stored = {decode(key): value for (key, _), value in zip(rows, values, strict=True)}
        if self._renamed and not self._revision:
            stored = self._under_new_ids(stored, self.journal.latest())
        self.collect()
        for key, value in stored.items():
            update = self._unsaved.get(key)
            facts.put(key, update.applied_to(value) if update else value)
        self._revision = revision
        return True

    def _under_new_ids(self, stored: dict[Key, Any], model: Model) -> dict[Key, Any]:
        """A moved page keeps its cells. One that has been written since the move stands."""

        def current(part: Any) -> Any:
            if type(part) is Node and (index := model.node(part.id)) is not None:
                return Node(model.node_ids[index])
            return (
                tuple.__new__(type(part), map(current, part)) if isinstance(part, tuple) else part
            )

        return {(new := current(key)): stored.get(new, value) for key, value in stored.items()}


def apply(facts: Facts, updates: Mapping[Key, Update]) -> None:
    for key, update in updates.items():
        facts.put(key, update.applied_to(facts.values.get(key)))


def without_monitors(facts: Facts) -> Facts:
    """A copy to activate another version on."""
    other = Facts()
    other.vetoed = facts.vetoed
    for key, value in facts.values.copy().items():
        if key[0][0] != MONITOR:
            other.put(key, value)
    return other


def _ends_with(key: Key) -> Session | None:
    """The session with which this fact ends, if any. A session's own cells outlast it."""
    if key[0] == MONITOR and type(key[1]) is Session:
        return key[1]
    return next((part.session for part in key if type(part) is SessionLink), None)
