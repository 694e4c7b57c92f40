"""`wsdm-adapt store`: creating, backing up, restoring, moving and erasing."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from wsdm_adapt.archive.cache import ArchiveCache
from wsdm_adapt.cli.common import config_option, json_option, print_json, progress
from wsdm_adapt.cli.importing import rebuild_cache
from wsdm_adapt.config import Config
from wsdm_adapt.errors import AdaptError, StoreError
from wsdm_adapt.http.cookies import COOKIE_NAME, CookieSigner
from wsdm_adapt.store import (
    Database,
    cache_folder,
    open_store,
    ownership,
    settings,
    views,
    whole_sessions,
)
from wsdm_adapt.store.copying import BackupFile, copy_store, holds_history, write_backup
from wsdm_adapt.store.files import MissingStoreError, StoreFile, timestamp
from wsdm_adapt.store.opening import connect, remember_store, store_path
from wsdm_adapt.store.sqlite import DamagedStoreError

replace_option = click.option(
    "--replace", is_flag=True, help="Go ahead though the receiving store holds data."
)
keep_option = click.option(
    "--keep-as",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file in which to keep the replaced data.  [default: adapt.db.replaced-<time>]",
)


@click.group()
def command() -> None:
    """Back up, restore or move the store, or erase a session from it."""


@command.command()
@config_option
def create(config: Config) -> None:
    """Begin an empty store in place of one that was deleted."""
    with suppress(MissingStoreError), open_store(config, create=False) as db:
        if db.exists:
            raise AdaptError(f"{db.name} exists already.")
    with connect(config) as db:
        ownership.set_owner(db, config)
    remember_store(config)
    click.echo(f"Created {db.name}. Running workers find it by themselves.")


@command.command()
@config_option
def adopt(config: Config) -> None:
    """Hand the store, with its history, to this configuration's site."""
    with suppress(ownership.ForeignStoreError), _open_existing(config):
        pass
    with connect(config) as db:
        ownership.set_owner(db, config)
    click.echo(f"{db.name} now belongs to the site of {config.path}.")


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@replace_option
@config_option
@json_option
def backup(file: Path, replace: bool, config: Config, as_json: bool) -> None:
    """Write the store to a SQLite file. The site may go on running."""
    path = store_path(config.with_store(str(file.absolute())))
    assert path
    with _exiting_on_sigterm(), _open_existing(config) as source:
        if StoreFile(path, 0).has_wal():
            raise AdaptError(f"{path} is in use, or has {path.name}-wal left. Name another file.")
        if path.exists():
            _require_replaceable(source, path, replace)
        with progress("Copying rows") as advance:
            rows = write_backup(source, path, advance)
    _report(source.name, str(path), rows, None, as_json)


@command.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@replace_option
@keep_option
@config_option
@json_option
def restore(file: Path, replace: bool, keep_as: Path | None, config: Config, as_json: bool) -> None:
    """Put a backup into the store. Running workers follow it by themselves."""
    with _exiting_on_sigterm(), BackupFile(file) as source:
        source.require_whole()
        with _connect_or_replace_damaged(config, replace) as target:
            ownership.check_owner(target, config, claim=False)
            rows, kept = _overwrite(source, target, config, replace, keep_as)
    remember_store(config)
    rebuild_cache(config)
    _report(source.name, target.name, rows, kept, as_json)


@command.command()
@click.argument("url")
@replace_option
@keep_option
@config_option
@json_option
def copy(url: str, replace: bool, keep_as: Path | None, config: Config, as_json: bool) -> None:
    """Copy the store, whole, to a PostgreSQL URL or a SQLite file."""
    destination = config.with_store(url if "://" in url else str(Path(url).absolute()))
    path = store_path(destination)
    with _exiting_on_sigterm(), _open_existing(config) as source:
        if path and not (path.exists() or StoreFile(path, 0).has_wal()):
            with progress("Copying rows") as advance:
                name, rows, kept = str(path), write_backup(source, path, advance), None
        else:
            with connect(destination) as target:
                name = target.name
                rows, kept = _overwrite(source, target, destination, replace, keep_as)
    _report(source.name, name, rows, kept, as_json)


@command.command()
@click.argument("session")
@config_option
@json_option
def erase(session: str, config: Config, as_json: bool) -> None:
    """Erase one session, given by its name in `export sessions` or by its cookie's value."""
    with open_store(config, create=False) as db:
        keys = whole_sessions.sessions_named(db, session) or _keys_in_cookie(db, config, session)
        if not keys:
            raise AdaptError(f"{db.name} has no session with that name or cookie.")
        with db.transaction():
            erased_views = whole_sessions.delete_sessions(db, keys)
            settings.advance(db, views.REWRITES)
        ArchiveCache(cache_folder(config)).clear()
        try:
            db.scrub()
        except StoreError as error:
            click.echo(f"Warning: {error} Its files hold old bytes until overwritten.", err=True)
    rebuild_cache(config)
    if as_json:
        print_json({"sessions": len(keys), "views": erased_views})
    else:
        click.echo(f"Erased the session and its {erased_views:,} views.")


def _keys_in_cookie(db: Database, config: Config, cookie: str) -> list[int]:
    secrets = config.sessions.secret or [settings.get(db, settings.SECRET) or ""]
    signer = CookieSigner([secret.encode() for secret in secrets])
    parsed = signer.read([cookie.removeprefix(f"{COOKIE_NAME}=")], earliest=0, latest=2**63)
    return whole_sessions.sessions_named(db, views.live_name(parsed.session)) if parsed else []


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM into an exception, so that a partial file is removed."""
    previous = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def _open_existing(config: Config) -> Iterator[Database]:
    with open_store(config, create=False) as db:
        if not db.exists:
            raise AdaptError(f"{db.name}: there is no store here yet.")
        yield db


def _connect_or_replace_damaged(config: Config, replace: bool) -> Database:
    try:
        return connect(config)
    except DamagedStoreError as error:
        if not replace:
            raise AdaptError(f"{error} Add --replace to set it aside.") from error
        if kept := error.replace_store():
            click.echo(f"{error} It is kept as {kept}.", err=True)
        return connect(config)


def _require_replaceable(source: Database, path: Path, replace: bool) -> None:
    """Refuse a file that is the store itself, another program's, or a backup not to be replaced."""
    if source.name == str(path):
        raise AdaptError(f"{path} is the store itself.")
    with BackupFile(path) as older:
        if not (older.is_empty() or replace):
            raise AdaptError(f"{path} holds data. Add --replace to discard that.")


def _overwrite(
    source: Database, target: Database, config: Config, replace: bool, keep_as: Path | None
) -> tuple[dict[str, int], Path | None]:
    """Copy over a store. Return the rows by table, and the file that has its former data."""
    if settings.get(source, settings.STORE_ID) == settings.get(target, settings.STORE_ID):
        raise AdaptError(f"{target.name} and {source.name} are the same store.")
    if keep_as and keep_as.exists():
        raise AdaptError(f"{keep_as} exists already. Give --keep-as a new file.")
    kept = None
    # One transaction, so that no view is recorded between keeping the data and replacing it.
    with progress("Copying rows") as advance, target.transaction():
        if holds_history(target):
            if not replace:
                raise AdaptError(f"{target.name} holds data. Add --replace to replace that.")
            beside = store_path(config) or config.resolve("adapt.db")
            kept = (keep_as or Path(f"{beside}.replaced-{timestamp()}")).absolute()
            write_backup(target, kept, advance)
        rows = copy_store(source, target, advance)
        ownership.set_owner(target, config)
    return rows, kept


def _report(
    source: str, target: str, rows: dict[str, int], kept: Path | None, as_json: bool
) -> None:
    if as_json:
        print_json({"from": source, "to": target, "rows": rows, "kept": kept and str(kept)})
        return
    click.echo(
        f"Copied {rows['sessions']:,} sessions, {rows['views']:,} views and"
        f" {rows['pages']:,} pages, with all else, to {target}."
    )
    if kept:
        click.echo(f"What it held before is kept as {kept}.")
