"""Rebuilding the cached archive and training, for a command or in a worker's child process.

A child does it so that the worker's requests keep the interpreter, and the worker its memory.
"""

import json
import os
import signal
import sys
import tempfile
import time
import weakref
from pathlib import Path

from wsdm_adapt.archive import training
from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.archive.limits import Limits
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.archive.source import ArchiveSource
from wsdm_adapt.config import Config
from wsdm_adapt.engine.plugins import Plugin, load_plugin, plugin_for
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.memory import return_freed_memory
from wsdm_adapt.model import Model
from wsdm_adapt.native import unpatched
from wsdm_adapt.store import Database, open_store

# A training notes its attempt within this time, after which no other host finds it due.
_TRAINING_LEASE_SECONDS = 600

# Before its slow imports, it gives way to requests, for the processor and for memory, and lets go
# of what it inherited: the server's listening socket would block a restart. It closes what is open,
# since the limit on descriptors may be too large to count up to. The one that listed them has
# closed already.
_PROGRAM = f"""
import os
os.nice(10)
listing = "/proc/self/fd" if os.path.isdir("/proc/self/fd") else "/dev/fd"
for descriptor in map(int, os.listdir(listing)):
    os.closerange(max(descriptor, 3), descriptor + 1)
from wsdm_adapt.memory import be_killed_first
be_killed_first()
from {__name__} import do_work
do_work()
"""


class ChildProcess:
    """A child process. It outlives a recycled worker, or a long build would never end."""

    def __init__(self, work: bytes) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._errors.close)
        with tempfile.TemporaryFile() as work_file:
            work_file.write(work)
            work_file.seek(0)
            # gevent's Popen works only on the main thread, and it disables the standard one.
            self._pid = unpatched("os", "posix_spawn")(
                _python(),
                [_python(), "-P", "-c", _PROGRAM],
                os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, work_file.fileno(), 0),
                    (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
                    (os.POSIX_SPAWN_DUP2, self._errors.fileno(), 2),
                ],
            )

    def has_ended(self) -> bool:
        """Return whether the process has ended. Raises AdaptError if it failed."""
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
        if status and os.waitstatus_to_exitcode(status) == -signal.SIGKILL:
            raise AdaptError("it was killed, most likely for lack of memory. The next does less.")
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


def prepare(config: Config, sitemap: Model) -> Limits:
    """Bring the cached arrays up to date, so that workers start with them at once.

    Return what they were cut to for lack of memory.
    """
    source = ArchiveSource(config, plugin_for(config))
    with open_store(config) as db:
        try:
            with source.cache.lease():
                archive = source.up_to_date(db, sitemap, time.time())
            # Or the first view would set a worker's child to do it all again.
            source.cache.note_success(restart_rest=True)
        except OSError as error:
            raise AdaptError(f"{source.cache.folder}: {error.strerror}.") from error
    return archive.limits


def describe_work(config: Config, plugin: Plugin | None, now: float, *, train: bool) -> bytes:
    """Return what `do_work` reads. The files may have been edited since the worker read them."""
    sections = config.model_dump(exclude={"metrics": True, "sessions": {"secret"}})
    return json.dumps([str(config.path), sections, plugin and plugin.name, now, train]).encode()


def do_work() -> None:
    """Rebuild and train, as the main function of a worker's child."""
    # A restart of the site must unwind the work, or it would pass for a kill for lack of memory.
    for number in signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda *_: sys.exit("it was stopped"))
    path, sections, plugin_name, now, train = json.load(sys.stdin)
    config = Config.model_validate(sections, context={"path": Path(path)})
    plugin = load_plugin(plugin_name, config) if plugin_name else None
    source = ArchiveSource(config, plugin)
    # Training's examples fill a large file, and a container's /tmp is often part of its memory.
    tempfile.tempdir = str(source.cache.folder)
    try:
        with source.cache.lease(), open_store(config, create=False) as db:
            archive = source.up_to_date(db, load_model(config, or_last_good=True), now)
            # Weights travel through the store, so one host trains for all.
            if train and (lease := db.try_lease("training", _TRAINING_LEASE_SECONDS)):
                with source.budget.attempt("training"):
                    _train_what_is_due(db, source, plugin, archive, now)
                lease.release()
            source.cache.note_success()
    except (AdaptError, OSError) as error:
        sys.exit(str(error))
    except MemoryError:
        sys.exit("it ran out of memory")


def is_training_due(db: Database, archive: Archive, plugin: Plugin | None) -> bool:
    """Return whether the history has grown enough for any model to be trained again."""
    if training.is_due(db, archive.session_count):
        return True
    return plugin is not None and plugin.is_training_due(db, archive)


def _train_what_is_due(
    db: Database, source: ArchiveSource, plugin: Plugin | None, archive: Archive, now: float
) -> None:
    if plugin and plugin.is_training_due(db, archive):
        plugin.train(db, archive, now)
        return_freed_memory()
    if training.is_due(db, archive.session_count):
        training.retrain(db, archive)
