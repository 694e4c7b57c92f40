"""A SQLite store's files: their locks, their permissions, and whether they are still in place."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, lock_descriptor, unlock_descriptor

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
MOUNT_TABLE = Path("/proc/self/mounts")
_POLL_SECONDS = 0.004


class MissingStoreError(StoreError):
    """The store was there once and is not now. It may come back, so none is made in its place."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path}: the store is missing. Put it back or, if it was deleted on purpose,"
            " run `wsdm-adapt store create`."
        )


def private_lock(path: Path) -> FileLock:
    """Return a lock on a file that only its owner can open."""
    return FileLock(path, mode=0o600, thread_local=False)


def timestamp() -> str:
    """Return the time now, for the name of a file that is kept."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"


class HeldLock:
    """A lock that this process holds on a file, until it is released or the process dies.

    `FileLock` will not do beside the store, because it makes a missing folder.
    """

    def __init__(self, descriptor: int) -> None:
        self._file = open(descriptor, "rb", buffering=0)  # noqa: SIM115

    @classmethod
    def acquire(cls, path: Path, deadline: float) -> "HeldLock | None":
        """Return the lock, or None if it is still taken at this time of `time.monotonic`."""
        with ExitStack() as on_failure:
            lock = cls(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
            on_failure.enter_context(lock._file)
            while not lock_descriptor(lock._file.fileno(), blocking=False):
                if time.monotonic() >= deadline:
                    return None
                time.sleep(_POLL_SECONDS)
            on_failure.pop_all()
        return lock

    def renew(self) -> bool:
        """Return True, since a lock on a file does not expire."""
        return True

    def release(self) -> None:
        # Closing alone would leave the lock with any child that was forked meanwhile.
        with closing(self._file):
            unlock_descriptor(self._file.fileno())


class StoreFile:
    """The database file at a path, and the files beside it."""

    def __init__(self, path: Path, wait_seconds: float) -> None:
        self.path = path
        self.wait_seconds = wait_seconds
        self.identity = self._identify()
        self._is_locked = False

    @contextmanager
    def locked(self, *, wait: bool = True) -> Iterator[None]:
        """Shut out every other writer.

        SQLite's own locks let one connection write while another runs a checkpoint, which can
        corrupt the WAL in versions before 3.51.3.
        """
        if self._is_locked:
            yield
            return
        deadline = time.monotonic() + (self.wait_seconds if wait else 0)
        # The writer that is next holds the queue's lock. An import that asks again as soon as it
        # has committed therefore waits behind that writer, instead of always winning.
        place_in_queue = self._lock(".queue", deadline)
        try:
            lock = self._lock(".lock", deadline)
        finally:
            place_in_queue.release()
        self._is_locked = True
        try:
            yield
        finally:
            self._is_locked = False
            lock.release()

    def try_lease(self, name: str) -> HeldLock | None:
        """Return the lock of this name beside the store, or None if it is held already."""
        try:
            return HeldLock.acquire(self.beside(f".{name}"), deadline=0)
        except OSError as error:
            raise self.explain(error) from error

    def explain(self, error: OSError) -> StoreError:
        return StoreError(f"{self.path}: the store cannot be used here ({error.strerror}).")

    def was_replaced(self) -> bool:
        """Return whether the path leads to another file than at first, or to none.

        SQLite would go on writing to a deleted file without complaint.
        """
        return self._identify() != self.identity

    def is_present(self) -> bool:
        """Return whether the file is there and not empty, waiting for a process that makes it."""
        if not self._has_content() and self.beside(".lock").exists():
            with self.locked():
                pass
        status = self._status()
        self.identity = (status.st_dev, status.st_ino) if status else None
        return bool(status and status.st_size)

    def has_wal(self) -> bool:
        """Return whether there is a WAL, as when the store is open or was not closed."""
        return self.beside("-wal").exists()

    def create_if_missing(self) -> None:
        """Make an empty file. The caller holds the lock."""
        if not self._has_content():
            # A WAL that outlived its database holds part of another store.
            self.path.unlink(missing_ok=True)
            self._move_aside("orphaned")
            # SQLite gives its other files the permissions of this one.
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))
        self.identity = self._identify()

    def set_aside(self) -> Path | None:
        """Rename a damaged store, unless another process has. The caller holds the lock."""
        if self.identity is None or self.was_replaced():
            return None
        try:
            kept = self._move_aside("damaged")
        except OSError as error:
            raise self.explain(error) from error
        self.identity = None
        return kept

    def seconds_unchanged(self) -> float:
        """Return the time since the file was last modified."""
        try:
            return abs(time.time() - self.path.stat().st_mtime)
        except OSError as error:
            raise self.explain(error) from error

    def network_file_system(self) -> str | None:
        """Return the kind of file system, if it is one on which SQLite's WAL cannot be shared."""
        if not MOUNT_TABLE.exists():
            return None
        mounts = [line.split() for line in MOUNT_TABLE.read_text(errors="replace").splitlines()]
        kinds = {Path(point.replace(r"\040", " ")): kind for _, point, kind, *_ in mounts}
        kind = next((kinds[folder] for folder in self.path.parents if folder in kinds), None)
        return kind if kind in _NETWORK_FILE_SYSTEMS else None

    def beside(self, suffix: str) -> Path:
        return self.path.with_name(self.path.name + suffix)

    def _lock(self, suffix: str, deadline: float) -> HeldLock:
        try:
            lock = HeldLock.acquire(self.beside(suffix), deadline)
        except OSError as error:
            raise self.explain(error) from error
        if lock is None:
            raise StoreError(f"{self.path}: another process holds the store's lock.")
        return lock

    def _move_aside(self, why: str) -> Path:
        kept = f".{why}-{timestamp()}"
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                self.beside(suffix).rename(self.beside(kept + suffix))
        self.beside("-shm").unlink(missing_ok=True)
        return self.beside(kept)

    def _has_content(self) -> bool:
        return bool((status := self._status()) and status.st_size)

    def _identify(self) -> tuple[int, int] | None:
        return (status.st_dev, status.st_ino) if (status := self._status()) else None

    def _status(self) -> os.stat_result | None:
        try:
            return self.path.stat()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self.explain(error) from error
