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
from wsdm_adapt.asl.facts import MONITOR, Key, Update, is_about_monitors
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
        facts.apply(effects.updates)
        self._queue.append((os.getpid(), effects))

    def collect(self) -> None:
        """Empties the queue. What a parent process did is left for the parent to store."""
        if self._process != os.getpid():
            self._process = os.getpid()
            self._unsaved, self.journal.unsaved, self._alerts = {}, [], []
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
        """Stores what requests did under this version."""
        if not (self._unsaved or self.journal.unsaved):
            return

        def is_current() -> bool:
            return policy_state.active_number(db) == version

        if not self.save(db, Effects(self._unsaved, self.journal.unsaved, []), now, is_current):
            self.drop_monitors()
            self.save(db, Effects(self._unsaved, self.journal.unsaved, []), now)
        self._unsaved, self.journal.unsaved = {}, []

    def drop_monitors(self) -> None:
        """Those that a version registered just before it was replaced."""
        self.collect()
        unsaved = self._unsaved.items()
        self._unsaved = {key: update for key, update in unsaved if not is_about_monitors(key)}

    def save(
        self, db: Database, effects: Effects, now: int, claim: Callable[[], bool] = lambda: True
    ) -> bool:
        """Stores the effects if `claim`, which runs in the same transaction, says so."""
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
            if effects.edits:
                self.journal.follow(db, settings.revisions(db))
                if edits := self.journal.still_to_make(effects.edits):
                    policy_journal.append(db, now, edits)
        return True

    def is_too_far_behind(self, revisions: Mapping[str, int]) -> bool:
        """Whether `follow` might miss a removal, so that only `read_all` will do."""
        return revisions.get(policy_state.FACTS, 0) - self._revision >= policy_state.REMOVALS_KEPT

    def read_all(self, db: Database, revisions: Mapping[str, int]) -> Facts:
        facts, self._revision = Facts(), 0
        self.follow(db, revisions, facts)
        self.collect()
        facts.apply({key: each for key, each in self._unsaved.items() if key not in facts.values})
        return facts

    def follow(self, db: Database, revisions: Mapping[str, int], facts: Facts) -> bool:
        """Takes in what has been stored since the last call. False if there was nothing."""
        self.journal.follow(db, revisions)
        facts.vetoed = self.journal.vetoed
        revision = revisions.get(policy_state.FACTS, 0)
        if revision == self._revision:
            return False
        rows = policy_state.facts_since(db, self._revision)
        # One call parses them all.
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
            if isinstance(part, tuple):
                # A key, or a link or other element within one: each keeps its own type.
                return tuple.__new__(type(part), map(current, part))
            return part

        moved = ((current(key), value) for key, value in stored.items())
        return {key: stored.get(key, value) for key, value in moved}


def _ends_with(key: Key) -> Session | None:
    """The session with which this fact ends, if any. A session's own cells outlast it."""
    if key[0] == MONITOR and type(key[1]) is Session:
        return key[1]
    return next((part.session for part in key if type(part) is SessionLink), None)
