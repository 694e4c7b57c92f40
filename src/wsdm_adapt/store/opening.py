"""Opens the store, creating it or bringing its format up to date when that is needed."""

import sqlite3
from pathlib import Path

from wsdm_adapt.config import Config
from wsdm_adapt.errors import ConfigError
from wsdm_adapt.store import schema
from wsdm_adapt.store.database import Database
from wsdm_adapt.store.files import StoreFile

_COMMAND_WAIT_SECONDS = 120
_LOG_SIZE_KEPT = 16 * 2**20


def store_path(config: Config) -> Path:
    if "://" in config.store.url:
        raise ConfigError(f'{config.path}: [store] url must be a file\'s path, such as "adapt.db".')
    return config.resolve(config.store.url).resolve()


def open_store(
    config: Config, *, create: bool = True, wait_seconds: float = _COMMAND_WAIT_SECONDS
) -> Database:
    """Without `create`, a missing store reads as an empty one and no file is made."""
    file = StoreFile(store_path(config), wait_seconds)
    if file.identity is None and not create:
        db = Database(_connect(":memory:", wait_seconds), file)
        schema.upgrade(db)
        return db
    return open_file(file)


def open_file(file: StoreFile) -> Database:
    try:
        if file.identity is None:
            with file.locked():
                file.create_if_missing()
                return _open_existing(file)
        return _open_existing(file)
    except OSError as error:
        raise file.explain(error) from error


def _open_existing(file: StoreFile) -> Database:
    try:
        connection = _connect(f"{file.path.as_uri()}?mode=rw", file.wait_seconds)
    except sqlite3.DatabaseError as error:
        raise file.explain(OSError(0, str(error))) from error
    db = Database(connection, file)
    try:
        if schema.format_version(db) < schema.FORMAT_VERSION:
            # Under the lock, workers that boot together take turns and find the work done.
            with file.locked():
                db.query("PRAGMA journal_mode = WAL").fetchall()
                schema.upgrade(db)
        db.query("PRAGMA synchronous = NORMAL")
        db.query(f"PRAGMA journal_size_limit = {_LOG_SIZE_KEPT}").fetchall()
    except BaseException:
        connection.close()
        raise
    return db


def _connect(address: str, wait_seconds: float) -> sqlite3.Connection:
    return sqlite3.connect(
        address, wait_seconds, isolation_level=None, check_same_thread=False, uri=True
    )
