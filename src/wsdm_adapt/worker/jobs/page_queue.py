"""Decides which pages are to be read, and when.

A page is due if it was never read, was read by another extractor, failed some time ago, or has a
hint. Each rests after a reading, twice as long each time that it is wanted again soon, so no number
of hints makes many requests. The times are in the store, and so hold for all workers together.
"""

import math
from collections.abc import Callable, Collection, Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.page_traits import url_filter
from wsdm_adapt.model import Model, Page
from wsdm_adapt.model.elements import understands
from wsdm_adapt.store import Database, nodes, pages, readings
from wsdm_adapt.store.readings import LastReading
from wsdm_adapt.store.views import MICROSECONDS
from wsdm_adapt.text.page import language_tag, reading_version
from wsdm_adapt.worker.hints import GONE, Hint, HintKey, PageHints

# Another process may store pages, or die with some unread.
_SECONDS_BETWEEN_LISTINGS = 600
_SECONDS_BETWEEN_LISTINGS_IF_DUE = 60
_HINTS_AT_A_TIME = 500
# An editor may add the redirect some time after the page has left the sitemap.
_MOVE_CHECKS = 5
_MOVE_SUFFIX = "\nmoved"
# Hosts' clocks differ a little. A time that is further ahead was taken from a wrong one.
_CLOCK_SKEW_SECONDS = 60


class _Backoff(NamedTuple):
    first_seconds: float
    longest_seconds: float
    factor: float = 2

    def seconds(self, last: LastReading) -> float:
        return min(self.first_seconds * self.factor ** min(last.streak, 20), self.longest_seconds)

    def ends(self, last: LastReading | None, now: float) -> float:
        """Return when the rest after this reading is over."""
        return _time_of(last, now) + self.seconds(last) if last else -math.inf


# After a hint that the page is gone or back; after any other; after a failure.
_STATUS_REST = _Backoff(1, 20)
_CHANGE_REST = _Backoff(5, 3600)
_RETRY_REST = _Backoff(15, 6 * 3600)
_MOVE_REST = _Backoff(30, math.inf, factor=8)


def _time_of(last: LastReading, now: float) -> float:
    time = last.time / MICROSECONDS
    return time if time <= now + _CLOCK_SKEW_SECONDS else -math.inf


class PageTask(NamedTuple):
    """One URL to ask for."""

    # The id of its last reading in the store.
    row: str
    # None for a URL that has left the sitemap, whose id is `old_id`.
    page: Page | None
    # The further language to ask for it in, if any.
    language: str = ""

    @property
    def old_id(self) -> str:
        return self.row.removesuffix(_MOVE_SUFFIX)


def next_reading(last: LastReading | None, now: float, checksum: int | None) -> LastReading:
    """Return the record of a request that began now. It failed if there is no checksum."""
    streak = 0
    if last and last.has_failed:
        streak = last.streak + 1 if checksum is None else 0
    elif last and now < _time_of(last, now) + 4 * _CHANGE_REST.seconds(last):
        streak = last.streak + 1
    return LastReading(int(now * MICROSECONDS), checksum or 0, streak, int(checksum is None))


class PageQueue:
    """The work on one sitemap and one store."""

    def __init__(
        self, config: Config, model: Model, hints: PageHints, clock: Callable[[], float]
    ) -> None:
        self.model = model
        # A GET of /logout or /cart/clear does something.
        self.may_ask = url_filter(config)
        self.pages = [page for page in model.pages if page.node >= 0 and self.may_ask(page.url)]
        self._by_id = {model.node_ids[page.node]: page for page in self.pages}
        self._version = reading_version(config.selectors)
        self._hints = hints
        self._clock = clock
        self._due: list[PageTask] = []
        # Whether the tasks that were last handed out are about pages that seem gone or back.
        self.is_urgent = False
        self._listed_at = self._list_again_at = -math.inf
        # When the pages of hints that had to wait have rested.
        self._deferred: dict[HintKey, float] = {}
        # The hints behind the tasks that were last handed out, by their rows.
        self._hints_behind: dict[str, list[tuple[HintKey, Hint]]] = {}

    def has_work(self) -> bool:
        """Return whether anything may be due, without asking the store."""
        return bool(self._due) or self._clock() >= self._list_again_at or self.has_hints()

    def has_hints(self) -> bool:
        return any(self._ripe_hints(force=False))

    def list_again(self) -> None:
        self._list_again_at = -math.inf

    def tasks(
        self, db: Database, withdrawn: Collection[int], most: int, *, force: bool
    ) -> list[PageTask]:
        """Return the most pressing tasks. They come again until they are `finished`."""
        now = self._clock()
        if now >= self._list_again_at:
            self._list(db, now, force)
        urgent, others = self._from_hints(db, withdrawn, now, force)
        self.is_urgent = bool(urgent)
        # The two take turns, so that a new page does not wait for every one that may have changed.
        in_turn = urgent or chain.from_iterable(zip_longest(self._next_due(db, most, now), others))
        return list({task.row: task for task in in_turn if task}.values())[:most]

    def _next_due(self, db: Database, most: int, now: float) -> list[PageTask]:
        """Return the first pages that are due, dropping those that another worker has read."""
        while self._due:
            first = self._due[:most]
            last = readings.read(db, [task.row for task in first])
            self._due[:most] = left = [
                task
                for task in first
                if task.row not in last or _time_of(last[task.row], now) < self._listed_at
            ]
            if len(left) == len(first):
                return left
        return []

    def finished(self, task: PageTask, reading: LastReading) -> None:
        """Note that the task's reading has been stored."""
        for key, hint in self._hints_behind.pop(task.row, ()):
            self._hints.settle(key, hint)
        if task in self._due[:_HINTS_AT_A_TIME]:
            self._due.remove(task)
        if reading.has_failed:
            rest = _RETRY_REST if task.page else _MOVE_REST
            self._list_again_at = min(self._list_again_at, rest.ends(reading, self._clock()))

    def _list(self, db: Database, now: float, force: bool) -> None:
        """Find the pages that are due without a hint, those never read first."""
        last, times = readings.read(db), {}
        for id in pages.to_read(db, self._by_id, self._version):
            # Workers with different settings take turns at a page while a deploy lasts.
            ends = -math.inf if force else _CHANGE_REST.ends(last.get(id), now)
            times[PageTask(id, self._by_id[id])] = ends
        for id, reading in last.items():
            if reading.has_failed and id in self._by_id:
                times[PageTask(id, self._by_id[id])] = _RETRY_REST.ends(reading, now)
        departed = {id + _MOVE_SUFFIX for id in self._departed(db)}
        for row in sorted(departed):
            if row not in last or last[row].streak + 1 < _MOVE_CHECKS:
                times[PageTask(row, None)] = _MOVE_REST.ends(last.get(row), now)
        if settled := {row for row in last if row.endswith(_MOVE_SUFFIX)} - departed:
            with db.transaction():
                readings.remove(db, settled)
        self._due = [task for task, time in times.items() if time <= now]
        period = _SECONDS_BETWEEN_LISTINGS_IF_DUE if self._due else _SECONDS_BETWEEN_LISTINGS
        self._listed_at = now
        self._list_again_at = min([now + period, *(time for time in times.values() if time > now)])

    def _departed(self, db: Database) -> Iterator[str]:
        """Yield the ids that have a history, are URLs, and no longer lead to a page."""
        for id in nodes.recorded_ids(db):
            if id.startswith("/") and id not in self._by_id and self.model.node(id) is None:
                yield id

    def _ripe_hints(self, force: bool) -> Iterator[tuple[HintKey, Hint]]:
        now, deferred = self._clock(), self._deferred
        for key, hint in self._hints.waiting.copy().items():
            if force or deferred.get(key, now) <= now:
                yield key, hint

    def _from_hints(
        self, db: Database, withdrawn: Collection[int], now: float, force: bool
    ) -> tuple[list[PageTask], list[PageTask]]:
        """Return the tasks that hints call for: those about a page's status, and the others."""
        urgent: list[PageTask] = []
        others: list[PageTask] = []
        self._hints_behind = {}
        ripe = self._ripe_hints(force)
        while some := dict(islice(ripe, _HINTS_AT_A_TIME)):
            tasks = self._tasks_for(db, some)
            last = readings.read(db, [task.row for task in tasks.values()])
            for key, hint in some.items():
                self._deferred.pop(key, None)
                task, rest = tasks.get(key), None
                if task and task.page:
                    is_withdrawn = task.page.node in withdrawn
                    rest = _rest_for(hint, key[1] == GONE, is_withdrawn, last.get(task.row), now)
                if task is None or rest is None:
                    self._hints.settle(key, hint)
                elif force or (ends := rest.ends(last.get(task.row), now)) <= now:
                    (urgent if rest is _STATUS_REST else others).append(task)
                    self._hints_behind.setdefault(task.row, []).append((key, hint))
                else:
                    self._deferred[key] = ends
        return urgent, others

    def _tasks_for(self, db: Database, keys: Collection[HintKey]) -> dict[HintKey, PageTask]:
        """Return a task for each hint whose page may be read. The sitemap may have changed."""
        found = {key: self.model.page(key[0]) for key in keys}
        ids = {key: self.model.node_ids[p.node] for key, p in found.items() if p and p.node >= 0}
        known, tasks = pages.languages(db, set(ids.values())), {}
        for key, id in ids.items():
            if page := self._by_id.get(id):
                language = language_tag(key[1])
                # Until the page has been read, any language may turn out to be a further one.
                if language and (id not in known or not understands(known[id], language)):
                    tasks[key] = PageTask(pages.edition_id(id, language), page, language)
                else:
                    tasks[key] = PageTask(id, page)
        return tasks


def _rest_for(
    hint: Hint, is_gone: bool, is_withdrawn: bool, last: LastReading | None, now: float
) -> _Backoff | None:
    """Return the rest that the page is owed before the hint is followed. None: it is no news."""
    if (last and _time_of(last, now) > hint.time) or (is_gone and is_withdrawn):
        return None
    if is_gone or is_withdrawn:
        return _STATUS_REST
    is_known = last and not last.has_failed and last.checksum == hint.checksum
    return None if is_known else _CHANGE_REST
