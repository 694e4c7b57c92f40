"""The store's files: their lock, their permissions, and noticing that they were replaced."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from wsdm_adapt.errors import StoreError

_NETWORK_FILE_SYSTEMS = {
    "9p",
    "ceph",
    "cifs",
    "fuse.glusterfs",
    "fuse.sshfs",
    "nfs",
    "nfs4",
    "smb3",
}
_MOUNT_TABLE = Path("/proc/self/mounts")


def private_lock(path: Path) -> FileLock:
    return FileLock(path, mode=0o600, thread_local=False)


class StoreFile:
    def __init__(self, path: Path, wait_seconds: float) -> None:
        self.path = path
        self.wait_seconds = wait_seconds
        self.identity = self._identify()
        self._lock = private_lock(self._beside(".lock"))

    @contextmanager
    def locked(self, *, wait: bool = True) -> Iterator[None]:
        """Shuts out every other writer.

        SQLite's own locks let one connection write while another runs a checkpoint, which can
        corrupt the log in versions before 3.51.3.
        """
        try:
            self._lock.acquire(timeout=self.wait_seconds if wait else 0, poll_interval=0.01)
        except Timeout:
            raise StoreError(f"{self.path}: another process holds the store's lock.") from None
        except OSError as error:
            raise self.explain(error) from error
        try:
            yield
        finally:
            self._lock.release()

    def try_lease(self, name: str) -> FileLock | None:
        lease = private_lock(self._beside(f".{name}"))
        try:
            lease.acquire(blocking=False)
        except Timeout:
            return None
        except OSError as error:
            raise self.explain(error) from error
        return lease

    def explain(self, error: OSError) -> StoreError:
        return StoreError(f"{self.path}: the store cannot be used here ({error.strerror}).")

    def was_replaced(self) -> bool:
        """SQLite would go on writing to a deleted file without complaint."""
        return self._identify() != self.identity

    def create_if_missing(self) -> bool:
        """Call under the lock."""
        if is_missing := self._identify() is None:
            # A log that outlived its database is still open elsewhere, and must not be adopted.
            self._move_aside("orphaned")
            # SQLite gives its other files the permissions of this one.
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))
        self.identity = self._identify()
        return is_missing

    def set_aside(self) -> Path | None:
        """Renames a damaged store, unless another process has done so already."""
        with self.locked():
            if self.identity is None or self.was_replaced():
                return None
            try:
                kept = self._move_aside("damaged")
                self.create_if_missing()
            except OSError as error:
                raise self.explain(error) from error
        return kept

    def network_file_system(self) -> str | None:
        """The kind of file system, if it is one on which SQLite's log cannot be shared."""
        if not _MOUNT_TABLE.exists():
            return None
        mounts = [line.split() for line in _MOUNT_TABLE.read_text(errors="replace").splitlines()]
        kinds = {Path(point.replace(r"\040", " ")): kind for _, point, kind, *_ in mounts}
        kind = next((kinds[folder] for folder in self.path.parents if folder in kinds), None)
        return kind if kind in _NETWORK_FILE_SYSTEMS else None

    def _move_aside(self, why: str) -> Path:
        kept = f".{why}-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                self._beside(suffix).rename(self._beside(kept + suffix))
        self._beside("-shm").unlink(missing_ok=True)
        return self._beside(kept)

    def _identify(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self.explain(error) from error
        return status.st_dev, status.st_ino

    def _beside(self, suffix: str) -> Path:
        return self.path.with_name(self.path.name + suffix)
