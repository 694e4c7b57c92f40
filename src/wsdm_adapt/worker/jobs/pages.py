"""Learning titles, words and links from the responses that anonymous visitors get.

A request only hands over a reference to its body, and only if the page is worth another look. The
job parses the bodies in the order that they came, as fast as its budget lets it.
In a busy worker that is slow, so a new page's title is read from its <head> in the meantime.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

from cachetools import FIFOCache

from wsdm_adapt.model import Model, Page
from wsdm_adapt.model.elements import understands
from wsdm_adapt.store import Database, pages
from wsdm_adapt.store.pages import PageFingerprint
from wsdm_adapt.text.page import language_tag
from wsdm_adapt.worker.jobs.page_updates import PageResponse, PageUpdate
from wsdm_adapt.worker.jobs.reflected_input import ForgeableHeaders
from wsdm_adapt.worker.pacing import WorkBudget
from wsdm_adapt.worker.scheduler import POLL_SECONDS, Job, JobContext
from wsdm_adapt.worker.worker import Worker

_PAGES_PER_BATCH = 50
_WAITING_BYTES = 4 * 2**20
_WAITING_HEADS = 500
_PAGES_REMEMBERED = 50_000
# A site may declare whichever language a request names.
_MOST_LANGUAGES = 100
_NO_HEADERS = ForgeableHeaders()

_RECHECK_SECONDS = 300
# A page that needs parsing more often than this differs on every response, as one with a CSRF
# token does. It then rests, twice as long each time.
_FREE_PARSES = 4
_FIRST_REST_SECONDS = 60
_LONGEST_REST_SECONDS = 6 * 3600

# A page's id, and the language that a response declared.
_Key = tuple[str, str]
# Whether there is time for about this many seconds of work.
_MaySpend = Callable[[float], bool]


def _glance(body: bytes) -> int:
    """Return a quick hash that tells most changes, and nearly every new title."""
    return hash(body[:1024]) ^ len(body)


class _NextLook(NamedTuple):
    """When a page is worth another look."""

    rest_until: float = 0
    # After the rest, a body with this glance is passed over until `recheck_at`.
    glance: int | None = None
    recheck_at: float = 0
    # Since the page last stayed the same for a whole period between rechecks.
    parses: int = 0
    is_in_doubt: bool = False
    made_at: float = 0

    def after(self, update: PageUpdate, body: bytes, now: float) -> "_NextLook":
        """Return the schedule that follows a look at this body."""
        has_calmed = update.parses == 0 and now >= self.recheck_at
        parses = 0 if has_calmed else self.parses + update.parses
        # Even a restless page gets the second look that may confirm a new title.
        needs_second_look = update.is_in_doubt and not self.is_in_doubt
        rest = 0
        if update.parses and parses > _FREE_PARSES and not needs_second_look:
            doublings = min(parses - _FREE_PARSES - 1, 16)
            rest = min(_FIRST_REST_SECONDS << doublings, _LONGEST_REST_SECONDS)
        glance = None if update.is_in_doubt else _glance(body)
        return _NextLook(
            now + rest, glance, now + _RECHECK_SECONDS, parses, update.is_in_doubt, now
        )


class PageIndexer:
    """Holds the responses that wait to be parsed.

    `offer` may race with itself and with `run`. At worst, that loses one look at a page.
    """

    def __init__(self, clock: Callable[[], float], budget: WorkBudget) -> None:
        self._clock = clock
        self._budget = budget
        self._bodies: dict[_Key, list[PageResponse]] = {}
        self._room = _WAITING_BYTES
        # Of pages that have no schedule yet. None if the body has no title near its start.
        self._heads: dict[_Key, PageResponse | None] = {}
        # Requests only read this, which changes nothing in a first-in, first-out cache.
        self._schedules: FIFOCache[_Key, _NextLook] = FIFOCache(_PAGES_REMEMBERED)
        self._languages: set[str] = set()

    def wants(self, page: Page, body: bytes, language: str) -> bool:
        """Return whether `offer` would take this response. Most of them hold nothing new."""
        key = page.id, language
        try:
            schedule = self._schedules[key]
        except KeyError:
            return self._has_room_for_body(key) or self._has_room_for_head(key)
        now = self._clock()
        # A schedule from the future was made by a wrong clock.
        is_due = now < schedule.made_at - _RECHECK_SECONDS or (
            now >= schedule.rest_until
            and (now >= schedule.recheck_at or _glance(body) != schedule.glance)
        )
        return is_due and self._has_room_for_body(key)

    def offer(
        self,
        page: Page,
        body: bytes,
        charset: str | None,
        language: str = "",
        forgeable: ForgeableHeaders = _NO_HEADERS,
    ) -> None:
        """Queue the host's own body, decompressed, for the page's exact URL."""
        if not self.wants(page, body, language):
            return
        key, response = (page.id, language), PageResponse(page, body, charset, forgeable)
        if self._has_room_for_body(key):
            self._bodies.setdefault(key, []).append(response)
            self._room -= len(body)
        if key not in self._schedules and self._has_room_for_head(key):
            self._heads[key] = response.head_only()

    def forget_store(self) -> None:
        """Look at every page again, since a new store may lack any."""
        self._schedules.clear()

    def run(
        self,
        connect: Callable[[], AbstractContextManager[Database]],
        model: Model,
        force: bool = False,
    ) -> None:
        """Parse and store the waiting responses, as far as the budget allows."""
        self._budget.begin_run()
        if self._bodies or self._heads:
            with connect() as db:
                self._index(db, model, lambda seconds: force or self._budget.take(seconds))

    def _index(self, db: Database, model: Model, may_spend: _MaySpend) -> None:
        try:
            for keys in _batches([*self._bodies]):
                if not self._learn(db, model, keys, may_spend):
                    break
        finally:
            held = (len(each.body) for waiting in [*self._bodies.values()] for each in waiting)
            self._room = _WAITING_BYTES - sum(held)
        for keys in _batches([*self._heads]):
            if not self._learn_titles(db, model, keys, may_spend):
                break

    def _has_room_for_body(self, key: _Key) -> bool:
        # Two are enough to confirm a changed title.
        return self._room > 0 and len(self._bodies.get(key, ())) < 2

    def _has_room_for_head(self, key: _Key) -> bool:
        return key not in self._heads and len(self._heads) < _WAITING_HEADS

    def _learn(self, db: Database, model: Model, keys: list[_Key], may_spend: _MaySpend) -> bool:
        """Store what these bodies say, and return whether there was time for all."""
        ids = _node_ids(model, keys)
        editions = [pages.edition_id(id, language_tag(key[1])) for key, id in ids.items()]
        stored = pages.fingerprints(db, {*ids.values(), *editions})
        updates, schedules = [], {}
        for key in keys:
            responses = self._bodies[key].copy()
            update = self._begin_update(ids[key], key[1], stored) if key in ids else None
            if update and not may_spend(update.seconds_for(responses)):
                break
            # Before parsing, or a body that cannot be parsed would hold up the rest for ever.
            del self._bodies[key]
            if update and responses:
                for response in responses:
                    update.consider(response, model)
                if update.fingerprint:
                    stored[update.row] = update.fingerprint
                updates.append(update)
                last = self._schedules.get(key, _NextLook())
                schedules[key] = last.after(update, responses[-1].body, self._clock())
        _save(db, updates)
        self._schedules.update(schedules)
        return keys[-1] not in self._bodies

    def _learn_titles(
        self, db: Database, model: Model, keys: list[_Key], may_spend: _MaySpend
    ) -> bool:
        """Store the titles of pages that the store lacks, and return whether there was time."""
        ids = _node_ids(model, [key for key in keys if key not in self._schedules])
        known = set(pages.fingerprints(db, ids.values()))
        updates = []
        for key in keys:
            head = self._heads[key]
            is_new = key in ids and ids[key] not in known
            update = PageUpdate(ids[key], None, title_only=True) if is_new else None
            if head and update and not may_spend(update.seconds_for([head])):
                break
            self._schedules.setdefault(key, _NextLook())
            del self._heads[key]
            if head and update:
                update.consider(head, model)
                known.add(update.row)
                updates.append(update)
        _save(db, updates)
        return keys[-1] not in self._heads

    def _begin_update(
        self, id: str, declared: str, stored: dict[str, PageFingerprint]
    ) -> PageUpdate | None:
        """Return the update of the page's row, or of an edition if that has another language."""
        language, known = language_tag(declared), stored.get(id)
        if known is None or understands(known.language, language):
            return PageUpdate(id, known, title_only=False)
        if len(self._languages) < _MOST_LANGUAGES:
            self._languages.add(language)
        if language not in self._languages:
            return None
        row = pages.edition_id(id, language)
        return PageUpdate(row, stored.get(row), title_only=True)


def add_page_job(worker: Worker, clock: Callable[[], float]) -> PageIndexer:
    """Add the job, and return the indexer to which requests offer their responses."""
    indexer, store_id = PageIndexer(clock, worker.new_budget(is_urgent=True)), ""

    def run(context: JobContext) -> None:
        nonlocal store_id
        if (sitemap := worker.sitemap) and (state := worker.watcher.state):
            if store_id not in ("", state.revision.store):
                indexer.forget_store()
            store_id = state.revision.store
            indexer.run(partial(worker.store.connect, indexer), sitemap, context.force)

    worker.scheduler.add(Job("pages", run, period=POLL_SECONDS))
    return indexer


def _batches(keys: list[_Key]) -> Iterator[list[_Key]]:
    for first in range(0, len(keys), _PAGES_PER_BATCH):
        yield keys[first : first + _PAGES_PER_BATCH]


def _node_ids(model: Model, keys: list[_Key]) -> dict[_Key, str]:
    """Return the ids of the pages that the sitemap still lists."""
    found = {key: model.page(key[0]) for key in keys}
    return {key: model.node_ids[p.node] for key, p in found.items() if p and p.node >= 0}


def _save(db: Database, updates: list[PageUpdate]) -> None:
    if news := [update for update in updates if update.is_news]:
        with db.transaction():
            pages.save(db, [each.record for each in news if each.record])
            pages.save_fingerprints(
                db, {each.row: each.fingerprint for each in news if each.fingerprint}
            )
