"""The folder beside the store in which a large site's archive is kept for all workers."""

import os
import shutil
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from wsdm_adapt.archive.archive import Archive, StoreRevision, with_content
from wsdm_adapt.archive.arrayfile import map_arrays, write_arrays
from wsdm_adapt.arrays import nest, unnest
from wsdm_adapt.history import Segment, ViewLog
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

    def load_if_new(self, db: Database, sitemap: Model) -> Archive | None:
        """Return this sitemap's archive, or None if there is no whole one or it is not new."""
        path = self._path(sitemap)
        try:
            status = path.stat()
            identity = path, status.st_ino, status.st_mtime_ns
            if identity == self._last_loaded:
                return None
            self._last_loaded = identity
            label, bundle = map_arrays(path)
        except (OSError, ValueError):
            return None
        revision = StoreRevision(*label["revision"])
        # A store restored from a backup has the same id, and numbers its views again.
        if traffic.view_time(db, revision.views) != label["last_view_time"]:
            return None
        corpus = Corpus(unnest("corpus", bundle))
        return Archive(
            sitemap=sitemap,
            corpus=corpus,
            model=with_content(sitemap, corpus),
            base=Segment.from_bundle(unnest("base", bundle)),
            open_views=ViewLog(**unnest("open", bundle)),
            tables=unnest("tables", bundle),
            revision=revision,
            build_seconds=label["build_seconds"],
        )

    def save(self, db: Database, archive: Archive) -> None:
        """Write the archive, and remove the files that are no longer used."""
        label = {
            "revision": archive.revision,
            "last_view_time": traffic.view_time(db, archive.revision.views),
            "build_seconds": archive.build_seconds,
        }
        bundle = (
            nest("corpus", archive.corpus.to_bundle())
            | nest("base", archive.base.to_bundle())
            | nest("open", archive.open_views._asdict())
            | nest("tables", archive.tables)
        )
        self.folder.mkdir(0o700, exist_ok=True)
        write_arrays(self._path(archive.sitemap), label, bundle)
        self._remove_unused()

    def clear(self) -> None:
        """Remove the files of every sitemap and kind."""
        for path in self.folder.glob("*.arrays"):
            with suppress(OSError):
                path.unlink()

    def lease(self) -> FileLock:
        """Return the lock of the one process on this host that is building or training."""
        self.folder.mkdir(0o700, exist_ok=True)
        return private_lock(self.folder / "lease")

    def claim_turn(self, seconds_between_turns: float) -> bool:
        """Return True for one asker, if no build is under way or began that recently.

        A turn counts as failed until `note_success`, so the backoff after a build that was killed
        needs no worker to have seen it die.
        """
        began = self.folder / "began"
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
        began = self.folder / "began"
        self.folder.mkdir(0o700, exist_ok=True)
        time_ns = time.time_ns() if restart_rest or not began.exists() else began.stat().st_mtime_ns
        began.touch(0o600)
        os.truncate(began, 0)
        os.utime(began, ns=(time_ns, time_ns))

    def _path(self, sitemap: Model) -> Path:
        return self.folder / f"{sitemap.fingerprint}-{_code_version()}{self._kind}.arrays"

    def _remove_unused(self) -> None:
        # Another worker may still be on the sitemap before this one.
        with suppress(FileNotFoundError):
            for rank, path in enumerate(sorted(self.folder.glob("*.arrays"), key=_age)):
                if rank > 1 or _age(path) > _UNUSED_AFTER_SECONDS:
                    path.unlink()
            for draft in self.folder.glob("tmp*"):
                if _age(draft) > _UNUSED_AFTER_SECONDS:
                    shutil.rmtree(draft)


def _age(path: Path) -> float:
    return abs(time.time() - path.stat().st_mtime)
