"""How much of a site a build takes in, and whether it trains, given the memory that is left.

The needs are estimates, fitted to what `bench.memory` measures. Where one proves too low, the
kernel kills the work, and later attempts count on less memory.
"""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from wsdm_adapt.memory import killed_first, spare_memory
from wsdm_adapt.store import Database, pages, views
from wsdm_adapt.store.traffic import HISTORY_SESSIONS

Work = Literal["building", "training"]

_MEGABYTE = 2**20
# What a child takes before it has read the store, and then what any work takes.
CHILD_BYTES = 40 * _MEGABYTE
_LEAST_BYTES = 30 * _MEGABYTE
_BYTES_PER_PAGE = 15_000
_BYTES_PER_VIEW = 70
_BYTES_PER_TEXT_BYTE = 1.3
_BYTES_FOR_FITTING = 60 * _MEGABYTE
# Less than these would save little memory.
_FEWEST_VIEWS = 50_000
_FEWEST_CHARACTERS = 1_000
_SHARE_LEFT_BY_A_KILL = 0.7
_SECONDS_A_KILL_COUNTS = 86_400


class Limits(NamedTuple):
    """What an archive was cut to for lack of memory. 0 means that nothing was."""

    sessions: int = 0
    # Of each page's text.
    characters: int = 0

    def advice(self) -> str:
        """Return a sentence for the owner, or "" if there is no limit."""
        kept = [f"the newest {self.sessions:,} sessions"] if self.sessions else []
        kept += [f"the first {self.characters:,} characters of each page"] * bool(self.characters)
        used = " and ".join(kept)
        return used and f"Memory is short, so links go by only {used}. The store keeps everything."


NO_LIMITS = Limits()


def is_looser(limit: int, other: int) -> bool:
    """Return whether one of the `Limits` allows more than another."""
    return other > 0 and not 0 < limit <= other


TRAINING_PUT_OFF = (
    "Memory is short, so training is put off. Every session still counts toward links."
)


class MemoryBudget:
    """Fits work to the memory that is left. Attempts are noted in the cache folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def room_for(self, work: Work) -> float:
        """Return the bytes that this work may take. Ask only while no such work is under way."""
        kills = 0
        for note in self._folder.glob(f"{work}-*"):
            with suppress(OSError):
                if abs(time.time() - note.stat().st_mtime) < _SECONDS_A_KILL_COUNTS:
                    kills += 1
                else:
                    note.unlink()
        return spare_memory() * _SHARE_LEFT_BY_A_KILL**kills

    @contextmanager
    def attempt(self, work: Work) -> Iterator[None]:
        """Mark the enclosed work as the kernel's first victim, and leave a note if it is one."""
        note = self._folder / f"{work}-{uuid.uuid4().hex}"
        self._folder.mkdir(0o700, exist_ok=True)
        note.touch(0o600)
        try:
            with killed_first():
                yield
        except MemoryError:
            raise
        except BaseException:
            note.unlink(missing_ok=True)
            raise
        note.unlink(missing_ok=True)

    def can_start_child(self) -> bool:
        """Return whether there is room for even the smallest build."""
        return self.room_for("building") >= CHILD_BYTES + _LEAST_BYTES

    def can_train(self, page_count: int, view_count: int, *, reserve: int = 0) -> bool:
        """Return whether there is room to train on so much, and `reserve` bytes more."""
        need = _LEAST_BYTES + _BYTES_FOR_FITTING
        need += _BYTES_PER_PAGE * page_count + _BYTES_PER_VIEW * view_count
        return self.room_for("training") >= need + reserve

    def limits(self, db: Database, page_count: int) -> Limits:
        """Return the limits under which a build fits."""
        room = self.room_for("building") - _LEAST_BYTES
        # Text is read before the pages are related to each other, and views are counted after.
        return Limits(
            _most_sessions(db, (room - _BYTES_PER_PAGE * page_count) / _BYTES_PER_VIEW),
            _most_characters(db, room / _BYTES_PER_TEXT_BYTE, page_count),
        )


def _most_sessions(db: Database, room_in_views: float) -> int:
    room_in_views = max(room_in_views, _FEWEST_VIEWS)
    if len(views.stored_ids(db)) <= room_in_views:
        return 0
    session_count, view_count = views.count_sessions_and_views(db)
    fitting = room_in_views * session_count / max(view_count, 1)
    return 0 if fitting >= min(session_count, HISTORY_SESSIONS) else _rounded_down(fitting)


def _most_characters(db: Database, room_in_text: float, page_count: int) -> int:
    if pages.weight(db) <= max(room_in_text, _FEWEST_CHARACTERS * page_count):
        return 0
    return _rounded_down(max(room_in_text / page_count, _FEWEST_CHARACTERS))


def _rounded_down(number: float) -> int:
    """Return 1, 2 or 5 times a power of ten, so that a limit seldom changes with free memory."""
    power: int = 10 ** (len(str(int(number))) - 1)
    return max((step * power for step in (2, 5) if step * power <= number), default=power)
