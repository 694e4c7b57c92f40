"""What a worker keeps for `goal`: the site's own weights, and its visitors' recent feedback."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.config import Config
from wsdm_adapt.goal.feedback import Feedback
from wsdm_adapt.goal.recommenders import recommenders_for_goal
from wsdm_adapt.goal.store import feedback
from wsdm_adapt.history import History
from wsdm_adapt.recommend import Recommender
from wsdm_adapt.store import Database, settings
from wsdm_adapt.store.views import MICROSECONDS

if TYPE_CHECKING:
    from wsdm_adapt.goal.rankers.recommenders import Goal

GOAL_WEIGHTS = "goal weights"
# Feedback steers its session's blocks for this many times the idle time.
_IDLE_TIMES_KEPT = 4


class GoalState(NamedTuple):
    """The site's weights for goal, and its visitors' recent feedback."""

    weights: str | None
    # Of the sessions that may still be going on.
    feedback: Feedback

    def for_session(
        self, recommender: "Goal", history: History, key: int, audience: Callable[[], str]
    ) -> "Goal":
        """Return the recommender with this session's feedback, and with its class's model."""
        events = self.feedback.get(key, ())
        if not (events or recommender.has_audience_models):
            return recommender
        return recommender.for_visit(events, _view_times(history, key), audience())


def _view_times(history: History, key: int) -> list[int]:
    for segment in history.recent, history.base:
        if (row := segment.row_of(key)) is not None:
            times: list[int] = segment.view_time[slice(*segment.view_ptr[row : row + 2])].tolist()
            return times
    return []


class GoalFollower:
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
        return self.state.weights

    def recommenders(self, archive: Archive) -> Mapping[str, Recommender]:
        """Return goal's recommenders, with the site's own weights."""
        return recommenders_for_goal(self._config, archive, self.state.weights)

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
