"""The one queue from a worker's requests to the store.

Requests only append, so they take no lock. Entries leave in numbered batches, and the transaction
that stores a batch also stores its receipt. So a batch may be tried again, by any thread or by
another worker, and is still stored once. A worker that stops while the store is unavailable spools
its batches to files, which a later worker stores.

Every view is stored once or counted as dropped, except for those in memory when a process is
killed.
"""

import secrets
from abc import ABC, abstractmethod
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from wsdm_adapt.engine.notices import ProblemLog
from wsdm_adapt.engine.totals import DROPPED, UNSTORABLE
from wsdm_adapt.errors import StoreError
from wsdm_adapt.model import Model
from wsdm_adapt.native import new_lock
from wsdm_adapt.store import Database, counts, settings
from wsdm_adapt.worker.pacing import Clock
from wsdm_adapt.worker.spool import Spool

_E = TypeVar("_E")

QUEUE_LIMIT = 100_000
ENTRIES_PER_BATCH = 5_000


class EntryKind(ABC, Generic[_E]):
    """How one kind of entry is written to the store, and to a spool file."""

    name: ClassVar[str]
    # Whether an entry that is lost counts as a dropped view.
    is_view: ClassVar[bool] = False

    @abstractmethod
    def write(self, db: Database, entries: list[_E]) -> None:
        """Store the entries, within a transaction that may yet be rolled back."""

    @abstractmethod
    def dump(self, entry: _E) -> Any:
        """Return the entry as JSON data, with ids in place of a model's pages."""

    @abstractmethod
    def load(self, data: Any, sitemap: Model) -> _E | None:
        """Return the entry that was dumped, or None if its page has left the sitemap."""

    def release(self, entries: list[_E]) -> None:
        """Note that the entries have left this worker: stored, spooled or given up."""


class OutboxQueue(Generic[_E]):
    """The entries of one kind that are not in a batch yet."""

    def __init__(self, kind: EntryKind[_E], tallies: defaultdict[str, int]) -> None:
        self.kind = kind
        self.entries: deque[_E] = deque()
        self._tallies = tallies

    def add(self, entry: _E) -> bool:
        """Queue the entry, and return whether there was room."""
        if len(self.entries) < QUEUE_LIMIT:
            self.entries.append(entry)
            return True
        if self.kind.is_view:
            self._tallies[DROPPED] += 1
        return False


@dataclass(eq=False)
class _OutboxBatch:
    """What one transaction stores."""

    sender: str
    number: int
    day: int
    tallies: Counter[str]
    entries: dict[EntryKind[Any], list[Any]]
    has_left: bool = False


class Outbox:
    """Queues of entries, and tallies. Any number of threads may write it to the store at once."""

    def __init__(self, spool: Spool, notices: ProblemLog, clock: Clock) -> None:
        # Running totals by name. Requests add to them, and only their growth is written.
        self.tallies: defaultdict[str, int] = defaultdict(int)
        self._spool = spool
        self._notices = notices
        self._clock = clock
        self._queues: dict[str, OutboxQueue[Any]] = {}
        self._batches: list[_OutboxBatch] = []
        self._batched_tallies: dict[str, int] = {}
        # It guards the batches, and is never held while the store is waited for.
        self._lock = new_lock()
        self._renew_sender()

    def add_queue(self, kind: EntryKind[_E]) -> OutboxQueue[_E]:
        """Return a new queue. Within a batch, kinds are written in the order they were added."""
        queue = self._queues[kind.name] = OutboxQueue(kind, self.tallies)
        return queue

    @property
    def is_empty(self) -> bool:
        return not (self._batches or self._has_unbatched())

    @property
    def has_receipt(self) -> bool:
        return self._last_number > 0

    def count_responses(self) -> int:
        """Return how many responses this worker has sent. Each is tallied under its outcome."""
        tallies = self.tallies.copy()
        return sum(count for name, count in tallies.items() if not name.startswith(counts.MEASURE))

    def write(self, db: Database) -> None:
        """Store all that was queued before this call."""
        longest = max((len(queue.entries) for queue in self._queues.values()), default=0)
        for _ in range(len(self._batches) + longest // ENTRIES_PER_BATCH + 1):
            with self._lock:
                if not (self._batches or self._make_batch()):
                    return
                batch = self._batches[0]
            self._write_batch(db, batch)
            with self._lock:
                self._release(batch)

    def remove_receipt(self, db: Database) -> None:
        """Leave no trace of this sender in the store, if it has no batch under way."""
        with self._lock:
            if self._batches or not self._last_number:
                return
            sender = self._sender
            self._renew_sender()
        settings.remove_receipt(db, sender)

    def spool(self) -> None:
        """Move all that is queued to files. What cannot be moved stays queued."""
        with self._lock:
            longest = max((len(queue.entries) for queue in self._queues.values()), default=0)
            for _ in range(longest // ENTRIES_PER_BATCH + 1):
                self._make_batch()
            if not self._batches:
                return
            # A later batch under this name would pass for a receipt of the spooled ones.
            self._renew_sender()
            try:
                self._spool.save([_dump(batch) for batch in self._batches])
            except OSError as error:
                entries = (each for batch in self._batches for each in batch.entries.items())
                views = sum(len(waiting) for kind, waiting in entries if kind.is_view)
                message = f"{views:,} views could be neither stored nor kept in a file: {error}"
                self._notices.problem("keeping views for later", message)
                return
            for batch in [*self._batches]:
                self._release(batch)

    def write_spooled(self, db: Database, sitemap: Model) -> None:
        """Store what stopped workers have left in files."""
        for path, dumped in self._spool.read():
            for each in dumped:
                self._write_batch(db, self._load(each, sitemap))
            path.unlink(missing_ok=True)

    def after_fork(self) -> None:
        """Forget what was queued before the fork, which is the parent's to write."""
        for queue in self._queues.values():
            queue.entries.clear()
        self._batches, self._batched_tallies, self._lock = [], dict(self.tallies), new_lock()
        self._renew_sender()

    def _renew_sender(self) -> None:
        self._sender, self._last_number = secrets.token_hex(8), 0

    def _has_unbatched(self) -> bool:
        queues = self._queues.values()
        return self.tallies != self._batched_tallies or any(queue.entries for queue in queues)

    def _make_batch(self) -> bool:
        """Move the oldest entries into a new batch, and return whether there was anything."""
        if not self._has_unbatched():
            return False
        day, tallies = counts.day_of(self._clock()), dict(self.tallies)
        growth = Counter(tallies) - Counter(self._batched_tallies)
        entries = {
            queue.kind: [queue.entries.popleft() for _ in range(size)]
            for queue in self._queues.values()
            if (size := min(len(queue.entries), ENTRIES_PER_BATCH))
        }
        self._batched_tallies = tallies
        self._last_number += 1
        self._batches.append(_OutboxBatch(self._sender, self._last_number, day, growth, entries))
        return True

    def _release(self, batch: _OutboxBatch) -> None:
        if not batch.has_left:
            batch.has_left = True
            self._batches.remove(batch)
            for kind, entries in batch.entries.items():
                kind.release(entries)

    def _write_batch(
        self, db: Database, batch: _OutboxBatch, given_up: Sequence[EntryKind[Any]] = ()
    ) -> None:
        """Store the batch, without any kind of entry that is itself at fault."""
        writing = None
        try:
            with db.transaction():
                # While this thread waited, another may have stored it and removed the receipt.
                if batch.has_left or not settings.claim_receipt(
                    db, batch.sender, batch.number, batch.day
                ):
                    return
                tallies = batch.tallies.copy()
                for writing, entries in batch.entries.items():
                    if writing not in given_up:
                        writing.write(db, entries)
                    elif writing.is_view:
                        tallies[UNSTORABLE] += len(entries)
                writing = None
                counts.add_tallies(db, batch.day, tallies)
        except StoreError:
            raise
        except Exception as error:
            if writing is None:
                raise
            # Trying them again would block the queue for ever.
            message = f"Some {writing.name} could not be stored, and are dropped: {error}"
            self._notices.problem(f"storing {writing.name}", message, trace=True)
            self._write_batch(db, batch, [*given_up, writing])

    def _load(self, dumped: dict[str, Any], sitemap: Model) -> _OutboxBatch:
        tallies, entries = Counter[str](dumped["tallies"]), {}
        for name, queue in self._queues.items():
            loaded = [queue.kind.load(each, sitemap) for each in dumped["entries"].get(name, ())]
            if kept := [each for each in loaded if each is not None]:
                entries[queue.kind] = kept
            if queue.kind.is_view and len(kept) < len(loaded):
                tallies[UNSTORABLE] += len(loaded) - len(kept)
        return _OutboxBatch(dumped["sender"], dumped["number"], dumped["day"], tallies, entries)


def _dump(batch: _OutboxBatch) -> dict[str, Any]:
    entries = {kind.name: [*map(kind.dump, each)] for kind, each in batch.entries.items()}
    label = {"sender": batch.sender, "number": batch.number, "day": batch.day}
    return label | {"tallies": batch.tallies, "entries": entries}
