"""Opens the configured store, creating it or bringing its format up to date if need be."""

import importlib.util
from pathlib import Path

from wsdm_adapt.config import Config
from wsdm_adapt.errors import ConfigError
from wsdm_adapt.store.database import Database
from wsdm_adapt.store.files import StoreFile
from wsdm_adapt.store.sqlite import SqliteDatabase

_COMMAND_WAIT_SECONDS = 120
_POSTGRES = ("postgresql://", "postgres://")


def open_store(
    config: Config, *, create: bool = True, wait_seconds: float = _COMMAND_WAIT_SECONDS
) -> Database:
    """Without `create`, a missing file reads as an empty store and is not made."""
    url = config.store.url
    if url.startswith(_POSTGRES):
        if not importlib.util.find_spec("psycopg"):
            raise ConfigError(f"{config.path}: a PostgreSQL store needs the `postgres` extra.")
        from wsdm_adapt.store.postgres import PostgresDatabase

        return PostgresDatabase(url, wait_seconds)
    if "://" in url or url == ":memory:":
        raise ConfigError(
            f'{config.path}: [store] url must be a file\'s path, such as "adapt.db",'
            " or start with postgresql://."
        )
    path = config.resolve(url).resolve()
    # It would be taken for a damaged store, and moved aside.
    if path in (config.path.resolve(), config.resolve(config.site.sitemap).resolve()):
        raise ConfigError(f"{config.path}: [store] url names {url}. Give it a file of its own.")
    return SqliteDatabase(StoreFile(path, wait_seconds), create=create)


def cache_folder(config: Config) -> Path:
    """Where this host keeps the arrays that it derives from the store."""
    if config.store.cache:
        return config.resolve(config.store.cache)
    if config.store.url.startswith(_POSTGRES):
        return config.resolve("adapt.cache")
    return Path(f"{config.resolve(config.store.url).resolve()}.cache")
