"""Copies a store over another of either kind, or into a backup file, whole or not at all."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from wsdm_adapt.errors import AdaptError, StoreError
from wsdm_adapt.store import schema, settings, views
from wsdm_adapt.store.database import LEASE_PREFIX, Database
from wsdm_adapt.store.files import StoreFile
from wsdm_adapt.store.sqlite import DamagedStoreError, SqliteDatabase

Advance = Callable[[float], None]

_ROWS_PER_STEP = 20_000
# Pages are far larger than any other row.
_PAGES_PER_STEP = 200
# A worker that has merely started has written to none of these.
_HISTORY_TABLES = ("views", "steps", "pages", "overrides", "policy_changes")
# Work that is under way in the source is no part of a copy.
_ROWS_COPIED = {
    "views": views.VIEW_IS_VISIBLE,
    "sessions": views.SESSION_IS_VISIBLE,
    "revisions": f"name NOT IN ('{views.FIRST_HIDDEN_VIEW}', '{views.FIRST_HIDDEN_SESSION}')",
    "settings": f"name NOT LIKE '{LEASE_PREFIX}%'",
}
_WAIT_SECONDS = 10


def holds_history(db: Database) -> bool:
    """Return whether any of the history's tables has a row."""
    tables = db.tables().keys() & _HISTORY_TABLES
    return any(db.value(f"SELECT 1 FROM {table} LIMIT 1") for table in tables)


def copy_store(source: Database, target: Database, advance: Advance) -> dict[str, int]:
    """Replace all of the target by the source at one moment. Return the rows by table."""
    copied = {}
    with source.reading(), target.transaction():
        # A backup in an older format lacks some of the target's tables.
        for table in target.tables():
            target.execute(f"DELETE FROM {table}")
        for table, columns in source.tables().items():
            listed, condition = ", ".join(columns), _ROWS_COPIED.get(table, "TRUE")
            size = _PAGES_PER_STEP if table == "pages" else _ROWS_PER_STEP
            rows = source.stream(f"SELECT {listed} FROM {table} WHERE {condition}")
            copied[table] = 0
            with closing(rows):
                while step := list(islice(rows, size)):
                    target.insert_rows(f"{table} ({listed})", step)
                    copied[table] += len(step)
                    advance(len(step))
        target.continue_numbering()
        settings.renew_store_id(target)
    return copied


def write_backup(source: Database, path: Path, advance: Advance) -> dict[str, int]:
    """Copy the store to a file that gets its name only once it is whole. Return rows by table."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{path.name}.partial-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            try:
                with SqliteDatabase(StoreFile(draft, _WAIT_SECONDS), create=True) as target:
                    # With a WAL, a full disk would show only when closing, which reports nothing.
                    target.value("PRAGMA journal_mode = DELETE")
                    copied = copy_store(source, target, advance)
                    target.value("PRAGMA journal_mode = WAL")
            except StoreError as error:
                raise StoreError(str(error).replace(str(draft), str(path))) from error
            draft.replace(path)
    except OSError as error:
        raise AdaptError(f"{path}: {error.strerror}.") from error
    return copied


class BackupFile(SqliteDatabase):
    """A store's file that is only read, so that nothing is made beside it."""

    def __init__(self, path: Path) -> None:
        super().__init__(StoreFile(path.resolve(), _WAIT_SECONDS), create=False)

    def require_whole(self) -> None:
        """Raise AdaptError unless this is all of a backup."""
        try:
            fault = self._fault()
        except DamagedStoreError:
            fault = "it is cut short or damaged"
        if fault:
            raise AdaptError(f"{self.name} is not a whole backup: {fault}. Nothing was changed.")

    def is_empty(self) -> bool:
        return self._has_no_tables() or not holds_history(self)

    def close(self) -> None:
        self._connection.close()

    def _connect(self) -> None:
        # As `immutable`, SQLite makes no WAL, but it would also ignore one that is there.
        mode = "mode=ro" if self.file.has_wal() else "immutable=1"
        address = f"{self.file.path.as_uri()}?{mode}"
        self._connection = sqlite3.connect(address, isolation_level=None, uri=True)

    def _has_no_tables(self) -> bool:
        version = self._format_version()
        return schema.is_behind(self, version) and version == 0

    def _fault(self) -> str | None:
        if self._has_no_tables():
            return "it is empty"
        size = self.value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        is_short = not self.file.has_wal() and self.file.path.stat().st_size < size
        if is_short or self.value("PRAGMA quick_check(1)") != "ok":
            return "it is cut short or damaged"
        # A new store is given one id, and the last step of a copy gives it another.
        if settings.revision(self, settings.STORE_ID) < 2 and not holds_history(self):
            return "it is an empty store, as a backup that failed could leave"
        return None
