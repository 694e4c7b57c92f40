"""When a site's weights are trained, and where they are kept."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.store import Database, settings, views

if TYPE_CHECKING:
    from wsdm_adapt.recommend.training import TrainingResult

WEIGHTS = "weights"
LAST_ATTEMPT = "sessions and views at last training"
_FEWEST_SESSIONS = 200
_GROWTH = 1.25
# For a history that cannot grow: it is full, or is cut short by retention or for lack of memory.
VIEWS_BETWEEN_TRAININGS = 1_000_000


def is_due(db: Database, session_count: int) -> bool:
    """Return whether `retrain` has enough sessions, and enough that is new."""
    return session_count >= _FEWEST_SESSIONS and has_grown(db, LAST_ATTEMPT, session_count)


def has_grown(db: Database, attempt: str, evidence: int) -> bool:
    """Return whether the history has grown or turned over since an attempt, won or lost."""
    before, last_view = map(int, (settings.get(db, attempt) or "0 0").split())
    new_views = settings.revision(db, views.VIEWS) - last_view
    return evidence >= _GROWTH * before or new_views >= VIEWS_BETWEEN_TRAININGS


def note_start(db: Database, attempt: str, evidence: int) -> None:
    """Record that a training has begun, so that one that runs out of memory is not repeated."""
    settings.put(db, attempt, f"{evidence} {settings.revision(db, views.VIEWS)}")


def retrain(
    db: Database, archive: Archive, advance: Callable[[float], None] = lambda share: None
) -> "TrainingResult":
    """Fit new weights, and store those that beat the ones in use on held-out sessions."""
    from wsdm_adapt.recommend.training import TrainingData, train  # imports scipy

    note_start(db, LAST_ATTEMPT, archive.session_count)
    data = TrainingData.of(archive.goals().sessions, archive.steps, archive.structure)
    training = train(data, settings.get(db, WEIGHTS), advance)
    if training.weights:
        settings.put(db, WEIGHTS, training.weights)
    return training
