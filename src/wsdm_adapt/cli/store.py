"""`wsdm-adapt store`: backing up, restoring, moving and erasing."""

from contextlib import suppress
from pathlib import Path

import click

from wsdm_adapt.archive.cache import ArchiveCache
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.cli.common import config_option, json_option, print_json, progress
from wsdm_adapt.config import Config
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.http.cookies import COOKIE_NAME, CookieSigner
from wsdm_adapt.store import Database, cache_folder, erasing, open_store, settings, views
from wsdm_adapt.store.copying import copy_store, holds_history
from wsdm_adapt.store.files import MissingStoreError
from wsdm_adapt.store.opening import connect
from wsdm_adapt.worker.heavy import prepare

replace_option = click.option(
    "--replace", is_flag=True, help="Discard what the receiving store holds now."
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
        click.echo(f"Created {db.name}. Running workers find it by themselves.")


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@replace_option
@config_option
@json_option
def backup(file: Path, replace: bool, config: Config, as_json: bool) -> None:
    """Write the store to a SQLite file. The site may go on running."""
    _copy(config, config.with_store(str(file.absolute())), replace, as_json)


@command.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@replace_option
@config_option
@json_option
def restore(file: Path, replace: bool, config: Config, as_json: bool) -> None:
    """Put a backup into the store. Running workers follow it by themselves."""
    if not file.stat().st_size:
        raise AdaptError(f"{file}: the file is empty, so it is not a backup.")
    _copy(config.with_store(str(file.absolute())), config, replace, as_json)
    prepare(config, load_model(config))


@command.command()
@click.argument("url")
@replace_option
@config_option
@json_option
def copy(url: str, replace: bool, config: Config, as_json: bool) -> None:
    """Copy the store, whole, to a PostgreSQL URL or a SQLite file."""
    address = url if "://" in url else str(Path(url).absolute())
    _copy(config, config.with_store(address), replace, as_json)


def _copy(origin: Config, destination: Config, replace: bool, as_json: bool) -> None:
    with open_store(origin, create=False) as source:
        if not source.exists:
            raise AdaptError(f"{source.name}: there is no store here yet.")
        with connect(destination) as target:
            if settings.get(source, settings.STORE_ID) == settings.get(target, settings.STORE_ID):
                raise AdaptError(f"{target.name} and {source.name} are the same store.")
            if holds_history(target) and not replace:
                raise AdaptError(f"{target.name} holds data. Add --replace to discard that.")
            with progress("Copying rows") as advance:
                rows = copy_store(source, target, advance)
    if as_json:
        print_json({"from": source.name, "to": target.name, "rows": rows})
    else:
        click.echo(f"Copied {rows['sessions']:,} sessions, {rows['views']:,} views and", nl=False)
        click.echo(f" {rows['pages']:,} pages, with all else, to {target.name}.")


@command.command()
@click.argument("session")
@config_option
@json_option
def erase(session: str, config: Config, as_json: bool) -> None:
    """Erase one session, given by its name in `export sessions` or by its cookie's value."""
    with open_store(config, create=False) as db:
        keys = erasing.sessions_named(db, session) or _keys_in_cookie(db, config, session)
        if not keys:
            raise AdaptError(f"{db.name} has no session with that name or cookie.")
        with db.transaction():
            erased_views = erasing.delete_sessions(db, keys)
            settings.advance(db, views.REWRITES)
        db.scrub()
    ArchiveCache(cache_folder(config)).clear()
    prepare(config, load_model(config))
    if as_json:
        print_json({"sessions": len(keys), "views": erased_views})
    else:
        click.echo(f"Erased the session and its {erased_views:,} views.")


def _keys_in_cookie(db: Database, config: Config, cookie: str) -> list[int]:
    secrets = config.sessions.secret or [settings.get(db, settings.SECRET) or ""]
    signer = CookieSigner([secret.encode() for secret in secrets])
    ticket = signer.read([cookie.removeprefix(f"{COOKIE_NAME}=")], earliest=0, latest=2**63)
    return erasing.sessions_named(db, views.live_name(ticket.session)) if ticket else []
