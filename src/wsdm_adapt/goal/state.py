"""What a snapshot holds for goal: the site's own weights, and its visitors' recent feedback.

Both follow the store, which also tells when the weights are due to be trained again.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple, cast

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.archive.training import has_grown, note_start
from wsdm_adapt.config import Config
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.goal.feedback import FeedbackBySession
from wsdm_adapt.goal.rankers.recommenders import (
    PREFIX,
    ContentModel,
    GoalRecommender,
    goal_recommenders,
)
from wsdm_adapt.goal.rankers.searches import NO_ROLES, PageRoles
from wsdm_adapt.goal.store import feedback
from wsdm_adapt.goal.text.lexicon import lexicon_of
from wsdm_adapt.history import History
from wsdm_adapt.model import Model
from wsdm_adapt.recommend import Recommender
from wsdm_adapt.store import Database, settings
from wsdm_adapt.store.views import MICROSECONDS

GOAL_WEIGHTS = "goal weights"
# Feedback steers its session's blocks for this many times the idle time.
_IDLE_TIMES_KEPT = 4
_LAST_ATTEMPT = "evidence and views at goal's last training"
_LEAST_EVIDENCE = 100
CONTENT = "content"


class GoalState(NamedTuple):
    """The site's weights for goal, and its visitors' recent feedback."""

    weights: str | None
    # Of the sessions that may still be going on.
    feedback: FeedbackBySession

    def for_session(
        self, recommender: GoalRecommender, history: History, key: int, audience: Callable[[], str]
    ) -> GoalRecommender:
        """Return the recommender with this session's feedback, and with its class's model."""
        events = self.feedback.get(key, ())
        if not (events or recommender.has_audience_models):
            return recommender
        return recommender.for_session(events, _view_times(history, key), audience())


def _view_times(history: History, key: int) -> list[int]:
    for segment in history.recent, history.base:
        if (row := segment.row_of(key)) is not None:
            times: list[int] = segment.view_time[slice(*segment.view_ptr[row : row + 2])].tolist()
            return times
    return []


class GoalSync:
    """Keeps the weights and the recent feedback up to date."""

    def __init__(self, config: Config) -> None:
        self.state = GoalState(None, {})
        self._config = config
        self._kept_seconds = _IDLE_TIMES_KEPT * config.sessions.idle_seconds
        self._basis: object = None
        self._revisions: dict[str, int] | None = None
        self._last_id = 0

    @property
    def version(self) -> object:
        """Return a value that changes whenever the recommenders must be made again."""
        return self.state.weights

    def recommenders(self, archive: Archive) -> Mapping[str, Recommender]:
        """Return goal's recommenders, with the site's own weights."""
        roles, lexicon = page_roles(self._config, archive.sitemap), lexicon_of(archive.corpus)
        return goal_recommenders(archive.tables, lexicon, roles, self.state.weights)

    def set_weights(self, weights: str | None) -> None:
        """Use these weights, and no feedback."""
        self.state = GoalState(weights, {})

    def sync(self, db: Database, archive: Archive, revisions: dict[str, int], now: float) -> None:
        """Read the weights and the feedback, if they have changed."""
        # Feedback is read afresh when nodes are numbered anew or a session may have been erased.
        basis = archive.sitemap.fingerprint, archive.revision.store, archive.revision.rewrites
        known = self._revisions if basis == self._basis else None
        weights, events = self.state
        if known is None:
            events, self._last_id = {}, 0
        if known is None or known.get(GOAL_WEIGHTS) != revisions.get(GOAL_WEIGHTS):
            weights = settings.get(db, GOAL_WEIGHTS)
        if known is None or known.get(feedback.FEEDBACK) != revisions.get(feedback.FEEDBACK):
            since = int((now - self._kept_seconds) * MICROSECONDS)
            self._last_id, news = feedback.read_after(db, archive.sitemap, self._last_id, since)
            events = {key: own for key, own in events.items() if own[-1].time >= since} | {
                key: sorted([*events.get(key, ()), *own], key=lambda event: event.time)
                for key, own in news.items()
            }
        self.state, self._basis, self._revisions = GoalState(weights, events), basis, revisions


def state_of(snapshot: Snapshot) -> GoalState:
    """Return goal's part of a snapshot of a site that uses it."""
    return cast(GoalState, snapshot.goals)


def stems_of_interest(
    snapshot: Snapshot,
    session: int | None,
    views: Sequence[int],
    count: int,
    model_name: object = CONTENT,
) -> tuple[str, ...]:
    """Return the stems that this model ranks best, or none until the pages' words are known."""
    model, lexicon, known = snapshot.model, lexicon_of(snapshot.corpus), snapshot.recommenders
    views = [node for node in views if node < model.sitemap_size]
    if not (lexicon and views):
        return ()
    goal = cast(GoalRecommender, known.get(f"{PREFIX}{model_name}") or known[PREFIX + CONTENT])
    if session is not None:
        audience = model.audience_of(views[-1])
        goal = state_of(snapshot).for_session(goal, snapshot.history, session, lambda: audience.id)
    # The published models are left as they are, and need the links followed from the home page.
    home = model.audiences[0].root if isinstance(goal, ContentModel) else -1
    return tuple(lexicon.terms[term] for term in goal.words(views, count, home))


def page_roles(config: Config, model: Model) -> PageRoles:
    """Return the tests for goal pages and search pages."""

    def test_for(patterns: list[str]) -> Callable[[int], bool]:
        fits = compile_page_globs(patterns)
        return cache(lambda node: (page := model.page_of(node)) is not None and fits(page.url))

    # Some sites answer searches at "/", which is still their home page.
    goals, search = config.goal.pages, (config.goal.search_url or "").rstrip("/")
    if not (goals or search):
        return NO_ROLES
    return PageRoles(test_for(goals), test_for([search, f"{search}?*"] if search else []))


def is_training_due(db: Database, archive: Archive) -> bool:
    """Return whether sessions and feedback have grown enough since the last attempt."""
    if lexicon_of(archive.corpus) is None:
        return False
    evidence = _evidence(db, archive.session_count)
    return evidence >= _LEAST_EVIDENCE and has_grown(db, _LAST_ATTEMPT, evidence)


def note_attempt(db: Database, session_count: int) -> None:
    """Record that a training has begun, so that the next waits for more evidence."""
    note_start(db, _LAST_ATTEMPT, _evidence(db, session_count))


def _evidence(db: Database, session_count: int) -> int:
    return session_count + settings.revision(db, feedback.FEEDBACK)
