"""The store in a SQLite file, for the workers of one host."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import schema
from wsdm_adapt.store.database import LEASE_SECONDS, Cursor, Database, Lease, Row
from wsdm_adapt.store.files import StoreFile

_APPLICATION_ID = int.from_bytes(b"WSDM")
_BULK_CACHE_KILOBYTES = 64 * 1024
_LOG_SIZE_KEPT = 16 * 2**20
_SCRUB_RETRY_SECONDS = 0.1

# Connections that a fork copied in mid-use. Closing one would roll back the parent's work.
_inherited: list[sqlite3.Connection] = []


class DamagedStoreError(StoreError):
    """The file is not a sound database, so trying again cannot help."""

    def __init__(self, file: StoreFile, cause: Exception) -> None:
        super().__init__(f"{file.path}: the store is damaged ({cause}).")
        self.file = file

    def replace_store(self) -> Path | None:
        """Set the file aside and begin a new store. Return None if another process has."""
        if self.file.was_replaced():
            return None
        with self.file.locked():
            if kept := self.file.set_aside():
                SqliteDatabase(self.file, create=True).close()
        return kept


class ReplacedStoreError(StoreError):
    """The file changed under this connection. A new connection will do."""


class SqliteDatabase(Database):
    """A connection to a store in a SQLite file."""

    driver_error = sqlite3.DatabaseError
    _begin_writing = "BEGIN IMMEDIATE"
    _begin_reading = "BEGIN"
    _JOINED = "group_concat({})"

    def __init__(self, file: StoreFile, *, create: bool) -> None:
        super().__init__(str(file.path))
        self.file = file
        try:
            if create and not file.is_present():
                with file.locked():
                    file.create_if_missing()
                    self._connect()
            else:
                self._connect()
        except OSError as error:
            raise file.explain(error) from error
        except sqlite3.DatabaseError as error:
            raise self.explain(error) from error

    def _connect(self) -> None:
        # A store that does not exist yet reads as an empty one.
        self.exists = self.file.identity is not None
        address = f"{self.file.path.as_uri()}?mode=rw" if self.exists else ":memory:"
        self._connection = sqlite3.connect(
            address,
            timeout=self.file.wait_seconds,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        try:
            if schema.is_behind(self, self._format_version()):
                self._upgrade()
            self.query("PRAGMA synchronous = NORMAL")
            self.query("PRAGMA secure_delete = ON").fetchall()
            self.query(f"PRAGMA journal_size_limit = {_LOG_SIZE_KEPT}").fetchall()
        except BaseException:
            self._connection.close()
            raise

    def _format_version(self) -> int:
        application, version, tables = self.query(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != _APPLICATION_ID:
            raise StoreError(
                f"{self.name}: this database belongs to another program."
                " Give [store] url a file of its own."
            )
        return int(version)

    def _upgrade(self) -> None:
        import sqlite_utils

        # Under the lock, workers that boot together take turns and find the work done.
        with self._turn_to_write():
            self.query("PRAGMA journal_mode = WAL").fetchall()
            with self.transaction():
                tables = sqlite_utils.Database(self._connection, execute_plugins=False)
                version = schema.migrate(self, tables, self._format_version())
                self.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                self.execute(f"PRAGMA user_version = {version}")

    def rows(self, columns: str, source: str, parameters: Row = ()) -> list[Any]:
        # sqlite3 lets go of the interpreter lock at every row, and while requests keep a worker
        # busy it takes 5 ms to win it back.
        sql = f"SELECT json_group_array(json_array({columns})) FROM {source}"
        rows: list[Any] = json.loads(self.value(sql, parameters))
        return rows

    def explain(self, error: Exception) -> StoreError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return DamagedStoreError(self.file, error)
        return StoreError(f"{self.name}: {error}.")

    def try_lease(self, name: str, seconds: float = LEASE_SECONDS) -> Lease | None:
        return self.file.try_lease(name)

    def tables(self) -> dict[str, list[str]]:
        names = self.rows("name", "sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
        return {
            name: [column for (column,) in self.rows("name", "pragma_table_info(?)", [name])]
            for (name,) in names
        }

    def close(self) -> None:
        # The last connection to close runs a checkpoint, which belongs under the lock.
        # If another process holds that, this connection is not the last.
        # Of a file that was moved, SQLite leaves the WAL alone and runs no checkpoint.
        with suppress(StoreError):
            if self.exists and not self.is_gone():
                with self.file.locked(wait=False):
                    self._connection.close()
        self._connection.close()

    def after_fork(self) -> None:
        # SQLite's locks do not survive a fork, but its belief that it holds them does.
        if self._is_reading or self._is_writing:
            _inherited.append(self._connection)
        else:
            self._connection.close()

    def scrub(self) -> None:
        # The checkpoint needs every reader to finish. Waiting under the lock would stop recording.
        deadline = time.monotonic() + self.file.wait_seconds
        self.value("PRAGMA busy_timeout = 0")
        try:
            while not self._truncate_wal():
                if time.monotonic() > deadline:
                    raise StoreError(f"{self.name}: a long read keeps its WAL from being emptied.")
                time.sleep(_SCRUB_RETRY_SECONDS)
        finally:
            self.value(f"PRAGMA busy_timeout = {round(self.file.wait_seconds * 1000)}")

    def _truncate_wal(self) -> bool:
        with self._turn_to_write():
            return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")

    def continue_numbering(self) -> None:
        """Do nothing, since SQLite always goes on from the highest number."""

    def expect_bulk_writes(self) -> None:
        # An index on random names is written all over, and would not stay in the usual 2 MB.
        self.query(f"PRAGMA cache_size = -{_BULK_CACHE_KILOBYTES}")

    def is_gone(self) -> bool:
        return self.file.was_replaced()

    def warnings(self) -> list[str]:
        if kind := self.file.network_file_system():
            return [f"{self.name} is on {kind}. SQLite needs one host and a local disk."]
        return []

    def _run(self, sql: str, parameters: Row) -> Cursor:
        if "IN ?" in sql:
            sql = sql.replace("IN ?", "IN (SELECT value FROM json_each(?))")
            parameters = [json.dumps(each) if type(each) is list else each for each in parameters]
        return self._connection.execute(sql, parameters)

    def _stream(self, sql: str) -> Iterator[Row]:
        return iter(self.query(sql))

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        if not self.exists:
            yield
            return
        # The first look keeps lock files out of an empty mount.
        self._require_same_file()
        with self.file.locked():
            self._require_same_file()
            yield

    def _require_same_file(self) -> None:
        if self.is_gone():
            raise ReplacedStoreError(f"{self.name}: the store was deleted or replaced.")
