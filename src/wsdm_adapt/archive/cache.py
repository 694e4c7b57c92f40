"""The folder beside the store in which a large site's archive is kept for all workers.

Each part of an archive is a file that never changes, and a small `.arrays` file lists them. So a
part leaves the builder's memory as soon as it is made, and new traffic rewrites no page's words.
"""

import os
import shutil
import time
import uuid
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from weakref import WeakValueDictionary

from filelock import FileLock

from wsdm_adapt.archive.archive import Archive, StoreRevision, with_content
from wsdm_adapt.archive.arrayfile import MappedArrays, map_arrays, write_arrays
from wsdm_adapt.archive.limits import Limits
from wsdm_adapt.arrays import Bundle
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database, traffic
from wsdm_adapt.store.files import private_lock
from wsdm_adapt.text import Corpus

_UNUSED_AFTER_SECONDS = 600
_FIRST_BACKOFF_SECONDS = 60
_LONGEST_BACKOFF_SECONDS = 3600


@cache
def _code_version() -> str:
    """Return a checksum of the code, so that arrays which other code laid out are rebuilt."""
    checksum = 0
    # The whole package, since a list of the folders that shape the arrays would go out of date.
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        checksum = zlib.crc32(source.read_bytes(), checksum)
    return f"{checksum:08x}"


class ArchiveCache:
    """Saves and maps archives, and gives a host's builds their turns."""

    def __init__(self, folder: Path, extension: str = "", settings: Sequence[str] = ()) -> None:
        """`settings` are those that shape an archive. One built under others is not loaded."""
        self.folder = folder
        self._kind = f"-{extension}" if extension else ""
        if settings:
            self._kind += f"-{zlib.crc32(repr(settings).encode()):08x}"
        self._last_loaded: object = None
        self._mapped = WeakValueDictionary[str, MappedArrays]()

    def load_if_new(
        self, db: Database, sitemap: Model, current: Archive | None = None
    ) -> Archive | None:
        """Return this sitemap's archive, or None if there is no whole one or it is not new.

        It shares the corpus and the model of `current`, if their pages are the same.
        """
        path = self._path(sitemap)
        try:
            status = path.stat()
            identity = path, status.st_ino, status.st_mtime_ns
            if identity == self._last_loaded:
                return None
            self._last_loaded = identity
            label, _ = map_arrays(path)
            parts = {name: self._map(file) for name, file in label["parts"].items()}
        except (OSError, ValueError):
            return None
        revision = StoreRevision(*label["revision"])
        # A store restored from a backup has the same id, and numbers its views again.
        if traffic.view_time(db, revision.views) != label["last_view_time"]:
            return None
        if current and current.sitemap is sitemap and current.parts["corpus"] is parts["corpus"]:
            corpus, model = current.corpus, current.model
        else:
            corpus = Corpus(parts["corpus"])
            model = with_content(sitemap, corpus)
        limits = Limits(*label["limits"])
        return Archive(sitemap, corpus, model, parts, revision, label["build_seconds"], limits)

    def keep(self, part: Bundle) -> MappedArrays:
        """Return the arrays from a file of this folder, which is written unless it is there."""
        if isinstance(part, MappedArrays) and part.path.exists():
            return part
        name = f"{uuid.uuid4().hex}.part"
        self.folder.mkdir(0o700, exist_ok=True)
        write_arrays(self.folder / name, {}, part)
        return self._map(name)

    def save(self, db: Database, archive: Archive) -> None:
        """Make the archive the one that workers load, and remove files that are no longer used."""
        label = {
            "revision": archive.revision,
            "last_view_time": traffic.view_time(db, archive.revision.views),
            "build_seconds": archive.build_seconds,
            "limits": archive.limits,
            # Another process may have removed a part that nothing listed yet.
            "parts": {name: self.keep(part).path.name for name, part in archive.parts.items()},
        }
        write_arrays(self._path(archive.sitemap), label, {})
        # Another worker may still be on the sitemap before this one.
        with suppress(FileNotFoundError):
            for rank, path in enumerate(sorted(self.folder.glob("*.arrays"), key=_age)):
                if rank > 1 or _age(path) > _UNUSED_AFTER_SECONDS:
                    path.unlink()
        self.remove_leftovers()

    def clear(self) -> None:
        """Remove the files of every sitemap and kind."""
        for path in [*self.folder.glob("*.arrays"), *self.folder.glob("*.part")]:
            with suppress(OSError):
                path.unlink()

    def remove_leftovers(self) -> None:
        """Remove the parts that no archive lists, and what a killed process was writing."""
        unlisted = {path.name for path in self.folder.glob("*.part")}
        for path in self.folder.glob("*.arrays"):
            with suppress(OSError, ValueError, KeyError):
                unlisted -= {*map_arrays(path)[0]["parts"].values()}
        for name in unlisted:
            (self.folder / name).unlink(missing_ok=True)
        for draft in self.folder.glob("tmp*"):
            with suppress(FileNotFoundError):
                if _age(draft) > _UNUSED_AFTER_SECONDS:
                    shutil.rmtree(draft)

    def remove_other_releases(self) -> None:
        """Remove the files of other code, once its workers have had time to end."""
        with suppress(OSError):
            found = [*self.folder.glob("*.arrays"), *self.folder.glob("began*")]
            others = (path for path in found if _code_version() not in path.name)
            old = [path for path in others if _age(path) > _UNUSED_AFTER_SECONDS]
            for path in old:
                path.unlink()
            if old:
                # A build under way has parts that nothing lists yet, and tidies up at its end.
                with self.lease().acquire(blocking=False):
                    self.remove_leftovers()

    def lease(self) -> FileLock:
        """Return the lock of the one process on this host that is building or training."""
        self.folder.mkdir(0o700, exist_ok=True)
        return private_lock(self.folder / "lease")

    def is_busy(self) -> bool:
        """Return whether some process has the lease."""
        try:
            with self.lease().acquire(blocking=False):
                return False
        except OSError as error:
            return isinstance(error, TimeoutError)

    def claim_turn(self, seconds_between_turns: float) -> bool:
        """Return True for one asker, if no build is under way or began that recently.

        A turn counts as failed until `note_success`, so the backoff after a build that was killed
        needs no worker to have seen it die.
        """
        began = self._turns_path()
        with suppress(TimeoutError), self.lease().acquire(blocking=False):
            # The file has one byte for each turn since the last success.
            failures = began.stat().st_size if began.exists() else 0
            backoff = min(
                _FIRST_BACKOFF_SECONDS << min(failures, 16) >> 1, _LONGEST_BACKOFF_SECONDS
            )
            rest = max(seconds_between_turns, backoff if failures else 0)
            if not began.exists() or _age(began) >= rest:
                began.touch(0o600)
                os.truncate(began, failures + 1)
                return True
        return False

    def note_success(self, *, restart_rest: bool = False) -> None:
        """End the backoff. The rest between turns counts from the last one's start, or from now."""
        began = self._turns_path()
        self.folder.mkdir(0o700, exist_ok=True)
        time_ns = time.time_ns() if restart_rest or not began.exists() else began.stat().st_mtime_ns
        began.touch(0o600)
        os.truncate(began, 0)
        os.utime(began, ns=(time_ns, time_ns))

    def _turns_path(self) -> Path:
        # Once an upgrade is installed, every child of an old worker fails. That is no reason for
        # the new workers to wait.
        return self.folder / f"began-{_code_version()}"

    def _path(self, sitemap: Model) -> Path:
        return self.folder / f"{sitemap.fingerprint}-{_code_version()}{self._kind}.arrays"

    def _map(self, name: str) -> MappedArrays:
        if (part := self._mapped.get(name)) is None:
            part = self._mapped[name] = map_arrays(self.folder / name)[1]
        return part


def _age(path: Path) -> float:
    return abs(time.time() - path.stat().st_mtime)
