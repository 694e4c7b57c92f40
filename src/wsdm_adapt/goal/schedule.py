"""When `goal` is trained."""

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.goal.store import feedback
from wsdm_adapt.store import Database, settings

_LAST_ATTEMPT = "evidence at goal's last training"
_LEAST_EVIDENCE = 100
_GROWTH = 1.25


def is_due(db: Database, archive: Archive) -> bool:
    """Return whether sessions and feedback have grown by a quarter since the last attempt."""
    if archive.corpus.lexicon is None:
        return False
    needed = max(_LEAST_EVIDENCE, _GROWTH * int(settings.get(db, _LAST_ATTEMPT) or 0))
    return _evidence(db, archive.session_count) >= needed


def note_attempt(db: Database, session_count: int) -> None:
    settings.put(db, _LAST_ATTEMPT, str(_evidence(db, session_count)))


def _evidence(db: Database, session_count: int) -> int:
    return session_count + settings.revision(db, feedback.FEEDBACK)
