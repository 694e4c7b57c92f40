"""Opens the configured store, and creates it if there has never been one."""

import importlib.util
import os
from contextlib import ExitStack, suppress
from pathlib import Path

from wsdm_adapt.config import Config
from wsdm_adapt.errors import ConfigError
from wsdm_adapt.store import ownership
from wsdm_adapt.store.database import Database
from wsdm_adapt.store.files import MissingStoreError, StoreFile
from wsdm_adapt.store.sqlite import SqliteDatabase

COMMAND_WAIT_SECONDS = 120
_POSTGRES = ("postgresql://", "postgres://")


def open_store(
    config: Config,
    *,
    create: bool = True,
    wait_seconds: float = COMMAND_WAIT_SECONDS,
    must_exist: bool = False,
) -> Database:
    """Open the site's store, unless it is another site's, or was there once and is now missing.

    Without `create`, a store that has never existed reads as an empty one and is not made.
    `must_exist` is for a caller that has had it open before.
    """
    path = store_path(config)
    if path:
        db: Database = _open_file(config, StoreFile(path, wait_seconds), create, must_exist)
    else:
        db = connect(config, wait_seconds)
    with ExitStack() as on_failure:
        on_failure.enter_context(db)
        ownership.check_owner(db, config, claim=create)
        on_failure.pop_all()
    if create:
        remember_store(config)
    return db


def _open_file(config: Config, file: StoreFile, create: bool, must_exist: bool) -> SqliteDatabase:
    # This is asked first, or a store that another worker has just made would count as missing.
    has_existed = must_exist or _is_remembered(config) or file.has_wal()
    if file.is_present():
        return SqliteDatabase(file, create=False)
    if has_existed:
        raise MissingStoreError(file.path)
    # Where nothing can be remembered, a missing folder may be a volume that is away.
    if create and os.access(config.path.parent, os.W_OK):
        _make_folder(file)
    return SqliteDatabase(file, create=create)


def connect(config: Config, wait_seconds: float = COMMAND_WAIT_SECONDS) -> Database:
    """Open whatever store the URL names, and create it if it is missing, at the owner's wish."""
    if path := store_path(config):
        file = StoreFile(path, wait_seconds)
        _make_folder(file)
        return SqliteDatabase(file, create=True)
    if not importlib.util.find_spec("psycopg"):
        raise ConfigError(f"{config.path}: a PostgreSQL store needs the `postgres` extra.")
    from wsdm_adapt.store.postgres import PostgresDatabase

    return PostgresDatabase(config.store.url, wait_seconds)


def store_path(config: Config) -> Path | None:
    """Return the store's SQLite file, or None for PostgreSQL."""
    url = config.store.url
    if url.startswith(_POSTGRES):
        return None
    if "://" in url or url == ":memory:":
        raise ConfigError(
            f'{config.path}: [store] url must be a file\'s path, such as "adapt.db",'
            " or start with postgresql://."
        )
    path = config.resolve(url).resolve()
    # It would be taken for a damaged store, and moved aside.
    if path in (config.path.resolve(), config.resolve(config.site.sitemap).resolve()):
        raise ConfigError(f"{config.path}: [store] url names {url}. Give it a file of its own.")
    return path


def cache_folder(config: Config) -> Path:
    """Return where this host keeps the arrays that it derives from the store."""
    if config.store.cache:
        return config.resolve(config.store.cache)
    if config.store.url.startswith(_POSTGRES):
        return config.resolve("adapt.cache")
    return Path(f"{config.resolve(config.store.url).resolve()}.cache")


def remember_store(config: Config) -> None:
    """Note beside the configuration that its SQLite store has existed, if that can be written.

    The note stays when the store's folder or mount goes. It holds the store's whole path, so a
    copy of the project in another place still begins a store of its own.
    """
    note, line = _note(config)
    # Without the configuration's file, its folder is itself a mount that is away.
    if store_path(config) and os.access(config.path, os.F_OK) and not _is_remembered(config):
        with suppress(OSError):
            note.touch(0o600)
            with note.open("ab") as file:
                file.write(line + b"\n")


def _is_remembered(config: Config) -> bool:
    note, line = _note(config)
    try:
        return line in note.read_bytes().splitlines()
    except OSError:
        return False


def _note(config: Config) -> tuple[Path, bytes]:
    """Return the note's file, and the line in it that stands for this store."""
    # Links in the URL are not followed, since they lead elsewhere while their target is away.
    path = os.path.normpath(config.path.parent.resolve() / Path(config.store.url).expanduser())
    return config.path.with_name(f"{Path(path).name}.seen"), os.fsencode(path)


def _make_folder(file: StoreFile) -> None:
    try:
        file.path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise file.explain(error) from error
