"""Queries to the owner's search endpoint, which no request ever waits for.

A press of Suggest queues a query. A job adds it to the store, which holds
every worker to the same limits, and starts a thread to ask. All workers read the answer from the
store, since the visitor's next request may reach any of them.
"""

import json
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.page_traits import language_of
from wsdm_adapt.engine.notices import ProblemLog
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.goal.store import other_sites
from wsdm_adapt.store import Database, settings
from wsdm_adapt.store.views import MICROSECONDS

REQUEST_SECONDS = 6
# After this long, no answer will come.
TIMEOUT_SECONDS = 15
KEPT_SECONDS = 600
# Queries within the time that they are kept.
MAX_FOR_A_SESSION = 10
MAX_FOR_THE_SITE = 300
MAX_UNANSWERED = 8
_TOPIC = "the search endpoint"

# URL, title and snippet. None if the endpoint failed.
OutsideResults = Sequence[Sequence[str]] | None


class OutsideSearch:
    """Queues visitors' queries, and holds the answers that any worker has had."""

    def __init__(
        self,
        config: Config,
        notices: ProblemLog,
        clock: Callable[[], float],
        start_thread: Callable[..., None],
    ) -> None:
        # By the words that were asked for.
        self.answers: dict[str, OutsideResults] = {}
        self._sites = config.other_sites
        self._notices = notices
        self._clock = clock
        self._start_thread = start_thread
        self._waiting: deque[tuple[int, str]] = deque(maxlen=MAX_FOR_THE_SITE)
        self._arrived: deque[tuple[str, OutsideResults]] = deque()
        self._basis: object = None
        self._oldest: int | None = None

    def ask(self, session: int, words: str) -> None:
        """Queue a query. Its results appear in `answers`, unless a limit refuses it."""
        self._waiting.append((session, words))

    def sync(self, db: Database, snapshot: Snapshot) -> None:
        """Store the answers that have arrived, ask the new queries, and read all answers."""
        now = int(self._clock() * MICROSECONDS)
        expiry = now - KEPT_SECONDS * MICROSECONDS
        if self._oldest is not None and self._oldest < expiry:
            other_sites.delete_queries_before(db, expiry)
        while self._arrived:
            words, results = self._arrived.popleft()
            other_sites.save_answer(db, words, json.dumps(results))
        for _ in range(len(self._waiting)):
            session, words = self._waiting.popleft()
            if _add_if_allowed(db, words, session, now):
                model = snapshot.model
                self._start_thread(self._ask_now, words, language_of(model, model.pages[0]))
        basis = snapshot.archive.revision.store, settings.revision(db, other_sites.ANSWERS)
        if basis != self._basis:
            queries = other_sites.queries(db)
            answered = (each for each in queries if each.answer)
            self.answers = {each.words: json.loads(each.answer) for each in answered}
            self._basis, self._oldest = basis, min((each.time for each in queries), default=None)

    def _ask_now(self, words: str, language: str) -> None:
        from wsdm_adapt.goal.other_sites.search_clients import ask_opensearch, ask_searxng

        ask = partial(ask_searxng, language=language) if self._sites.searxng else ask_opensearch
        results = None
        try:
            results = ask(self._sites.endpoint or "", words, REQUEST_SECONDS)
            self._notices.solved(_TOPIC)
        except AdaptError as error:
            self._notices.problem(_TOPIC, f"{error} Suggest goes on without it.")
        finally:
            self._arrived.append((words, results))


def _add_if_allowed(db: Database, words: str, session: int, now: int) -> bool:
    """Store the query and return True, if it is new and within the limits."""
    with db.transaction():
        queries = other_sites.queries(db)
        recent = now - TIMEOUT_SECONDS * MICROSECONDS
        if (
            any(each.words == words for each in queries)
            or len(queries) >= MAX_FOR_THE_SITE
            or sum(each.session == session for each in queries) >= MAX_FOR_A_SESSION
            or sum(each.time > recent and not each.answer for each in queries) >= MAX_UNANSWERED
        ):
            return False
        other_sites.add_query(db, words, session, now)
    return True
