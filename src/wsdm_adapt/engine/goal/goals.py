"""What a running site does for `goal`. One whose policy never asks for it does none of this."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from wsdm_adapt.config import Config
from wsdm_adapt.engine.archive.archive import Archive
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.globs import compile_globs
from wsdm_adapt.history import History
from wsdm_adapt.history.feedback import Feedback
from wsdm_adapt.model import Model
from wsdm_adapt.recommend import Recommender
from wsdm_adapt.recommend.goal import PREFIX, PageRoles
from wsdm_adapt.store import Database, feedback, settings
from wsdm_adapt.store.views import MICROSECONDS

if TYPE_CHECKING:
    from wsdm_adapt.recommend.goal.recommenders import Goal

GOAL_WEIGHTS = "goal weights"
LAST_ATTEMPT = "evidence at goal's last training"
_LEAST_EVIDENCE = 100
_GROWTH = 1.25
# Feedback steers its session's blocks for this many times the idle time.
_IDLE_TIMES_KEPT = 4


class GoalState(NamedTuple):
    weights: str | None
    # Of the sessions that may still be going on.
    feedback: Feedback

    def for_session(
        self, recommender: "Goal", history: History, key: int, audience: Callable[[], str]
    ) -> "Goal":
        """The recommender with this session's feedback, and with its class's model."""
        events = self.feedback.get(key, ())
        if not (events or recommender.has_audience_models):
            return recommender
        return recommender.for_visit(events, view_times(history, key), audience())


def view_times(history: History, key: int) -> list[int]:
    for segment in history.recent, history.base:
        if (row := segment.row_of(key)) is not None:
            times: list[int] = segment.view_time[slice(*segment.view_ptr[row : row + 2])].tolist()
            return times
    return []


def uses_goal(config: Config) -> bool:
    """Whether the site needs its words, its owner says so, or a policy names one of goal's."""
    if config.needs_words:
        return True
    return names_goal(config) if config.goal.enabled is None else config.goal.enabled


def names_goal(config: Config) -> bool:
    # The policies' package needs snapshots, which need this module.
    from wsdm_adapt.engine.policy import read_source

    try:
        in_groups = [name for group in config.experiment.values() for name in group.use]
        sources = (read_source(config, name) for name in config.policy.use + in_groups)
        return any(f'"{PREFIX}' in source.text for source in sources)
    except AdaptError:  # whoever loads the policy reports it
        return False


def page_roles(config: Config, model: Model) -> PageRoles:
    def test_for(patterns: list[str]) -> Callable[[int], bool]:
        fits = compile_globs(patterns)
        return cache(lambda node: (page := model.page_of(node)) is not None and fits(page.url))

    # Some sites answer searches at "/", which is still their home page.
    goals, search = config.goal.pages, (config.goal.search_url or "").rstrip("/")
    if not (goals or search):
        return PageRoles()
    return PageRoles(
        test_for(goals), test_for([search, f"{search}/", f"{search}?*"] if search else [])
    )


def recommenders_for_goal(
    config: Config, archive: Archive, state: GoalState
) -> Mapping[str, Recommender]:
    from wsdm_adapt.recommend.goal.recommenders import goal_recommenders

    roles = page_roles(config, archive.sitemap)
    return goal_recommenders(archive.tables, archive.corpus.lexicon, roles, state.weights)


def evidence(db: Database, session_count: int) -> int:
    return session_count + settings.revisions(db).get(feedback.FEEDBACK, 0)


def is_due(db: Database, archive: Archive) -> bool:
    """Whether sessions and feedback have grown by a quarter since the last attempt."""
    if archive.corpus.lexicon is None:
        return False
    needed = max(_LEAST_EVIDENCE, _GROWTH * int(settings.get(db, LAST_ATTEMPT) or 0))
    return evidence(db, archive.session_count) >= needed


class GoalFollower:
    """Keeps the weights and the recent feedback up to date."""

    def __init__(self, config: Config) -> None:
        self.state = GoalState(None, {})
        self._kept_seconds = _IDLE_TIMES_KEPT * config.sessions.idle_seconds
        self._basis: object = None
        self._revisions: dict[str, int] | None = None
        self._last_id = 0

    def sync(self, db: Database, archive: Archive, revisions: dict[str, int], now: float) -> None:
        # Feedback is read afresh when nodes are numbered anew or a session may have been erased.
        basis = archive.sitemap.fingerprint, archive.marks.store, archive.marks.rewrites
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
