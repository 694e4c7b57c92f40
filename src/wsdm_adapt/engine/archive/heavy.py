"""Rebuilding and training, in a child process so that requests keep the interpreter."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

from wsdm_adapt.config import Config
from wsdm_adapt.engine.archive import training
from wsdm_adapt.engine.archive.archive import Archive, Marks, build_archive
from wsdm_adapt.engine.archive.cache import ArchiveCache
from wsdm_adapt.engine.archive.sitemap import load_model
from wsdm_adapt.engine.goal import goals
from wsdm_adapt.engine.native import unpatched
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.history import Segment
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database, open_store, settings
from wsdm_adapt.store.traffic import TrafficReader

_NICENESS = 10
# It first lets go of what it inherited: the server's listening socket would block a restart.
_CHILD_PROGRAM = f"""
import os
os.closerange(3, os.sysconf("SC_OPEN_MAX"))
from {__name__} import _run_as_child
_run_as_child()
"""


def prepare(config: Config, sitemap: Model) -> None:
    """Brings the cached arrays up to date, so that workers start with them at once."""
    with open_store(config) as db:
        try:
            _refresh_cache(db, config, sitemap, time.time())
        except OSError as error:
            raise AdaptError(f"{ArchiveCache(config).folder}: {error.strerror}.") from error


def _refresh_cache(db: Database, config: Config, sitemap: Model, now: float) -> Archive:
    cache = ArchiveCache(config)
    archive = cache.load_if_new(db, sitemap)
    if archive is None or archive.marks != Marks.read(db, settings.revisions(db)):
        idle = config.sessions.idle_seconds
        archive = build_archive(db, sitemap, now, idle, archive, analysed=cache.analysed)
        cache.save(db, archive)
    return archive


class Child:
    """One run of the heavy work. It outlives a recycled worker, or a long run would never end."""

    def __init__(self, config: Config, now: float) -> None:
        # The file may have been edited since we read it, and the owner's functions are not needed.
        sections = config.model_dump(
            exclude={"consent": True, "privacy": True, "sessions": {"secret"}}
        )
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        with tempfile.TemporaryFile() as job:
            job.write(json.dumps([str(config.path), sections, now]).encode())
            job.seek(0)
            # gevent's Popen works only on the main thread, and it disables the standard one.
            self._pid = unpatched("os", "posix_spawn")(
                _python(),
                [_python(), "-P", "-c", _CHILD_PROGRAM],
                os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, job.fileno(), 0),
                    (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
                    (os.POSIX_SPAWN_DUP2, self._errors.fileno(), 2),
                ],
            )

    def has_ended(self) -> bool:
        """Raises AdaptError if it failed."""
        try:
            ended, status = unpatched("os", "waitpid")(self._pid, os.WNOHANG)
        except ChildProcessError:
            # An event loop that collects every child has taken the status.
            ended, status = True, None
        if not ended:
            return False
        with self._errors as errors:
            errors.seek(0)
            cause = errors.read().decode(errors="replace").strip()
        if status:
            raise AdaptError(cause or f"it ended with status {os.waitstatus_to_exitcode(status)}")
        if status is None and cause:
            raise AdaptError(cause)
        return True


def _python() -> str:
    # Under uWSGI and mod_wsgi, `sys.executable` is the server.
    if Path(sys.executable).name.lower().startswith("python"):
        return sys.executable
    return str(Path(sys.exec_prefix, "bin", "python3"))


def _run_as_child() -> None:
    path, sections, now = json.load(sys.stdin)
    config = Config.model_validate(sections, context={"path": Path(path)})
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    try:
        with ArchiveCache(config).lease(), open_store(config, create=False) as db:
            archive = _refresh_cache(db, config, load_model(config), now)
            # Weights travel through the store, so one host trains for all.
            if lease := db.try_lease("training"):
                _train_what_is_due(db, config, archive, now)
                lease.release()
    except (AdaptError, OSError) as error:
        sys.exit(str(error))


def _train_what_is_due(db: Database, config: Config, archive: Archive, now: float) -> None:
    blend_is_due, goal_is_due = (
        training.is_due(db, archive.session_count),
        goals.is_due(db, archive),
    )
    if not (blend_is_due or goal_is_due):
        return
    seen = TrafficReader(archive.sitemap).read_all(db)
    sessions = Segment.build(seen.paths, archive.sitemap.size, indexed=False)
    if goal_is_due:
        from wsdm_adapt.engine.goal.training import retrain_goal

        retrain_goal(db, config, archive, sessions, now)
    if blend_is_due:
        training.retrain(db, archive.model, archive.corpus, sessions, seen.steps)
