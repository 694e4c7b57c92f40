"""Rebuilding and training, in a child process so that requests keep the interpreter."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from wsdm_adapt.config import Config
from wsdm_adapt.engine import training
from wsdm_adapt.engine.archive import Archive, Marks, build_archive
from wsdm_adapt.engine.cache import ArchiveCache
from wsdm_adapt.engine.native import unpatched
from wsdm_adapt.engine.sitemap import load_model
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.history import Segment
from wsdm_adapt.store import Database, open_store, settings
from wsdm_adapt.store.traffic import TrafficReader

_NICENESS = 10
_CHILD_PROGRAM = f"from {__name__} import _run_as_child; _run_as_child()"


def prepare(config: Config) -> None:
    """Brings the cached arrays up to date, so that workers start with them at once."""
    with open_store(config) as db:
        try:
            _refresh_cache(db, config, time.time())
        except OSError as error:
            raise AdaptError(f"{ArchiveCache(config).folder}: {error.strerror}.") from error


def _refresh_cache(db: Database, config: Config, now: float) -> Archive:
    sitemap, cache = load_model(config), ArchiveCache(config)
    archive = cache.load_if_new(db, sitemap)
    if archive is None or archive.marks != Marks.read(db, settings.revisions(db)):
        archive = build_archive(db, sitemap, now, config.sessions.idle_seconds, archive)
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
            self._process: subprocess.Popen[bytes] = unpatched("subprocess", "Popen")(
                [_python(), "-P", "-c", _CHILD_PROGRAM],
                stdin=job,
                stdout=subprocess.DEVNULL,
                stderr=self._errors,
                env=os.environ
                | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            )

    def has_ended(self) -> bool:
        """Raises AdaptError if it failed."""
        if (status := self._process.poll()) is None:
            return False
        with self._errors as errors:
            errors.seek(0)
            cause = errors.read().decode(errors="replace").strip()
        if status:
            raise AdaptError(cause or f"it ended with status {status}")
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
            archive = _refresh_cache(db, config, now)
            # Weights travel through the store, so one host trains for all.
            if (lease := db.try_lease("training")) and training.is_due(db, archive.session_count):
                seen = TrafficReader(archive.sitemap).read_all(db)
                sessions = Segment.build(seen.paths, archive.sitemap.size, indexed=False)
                training.retrain(db, archive.model, archive.corpus, sessions, seen.steps)
                lease.release()
    except (AdaptError, OSError) as error:
        sys.exit(str(error))
