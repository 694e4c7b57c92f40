"""The sitemap as any process can read it, with the help of the copies in the store."""

import zlib
from contextlib import suppress
from functools import cache, partial

from pydantic import TypeAdapter

from wsdm_adapt.config import Config
from wsdm_adapt.errors import AdaptError, StoreError
from wsdm_adapt.ingest.sitemap import SitemapError, SitemapSource
from wsdm_adapt.ingest.sitemap.source import Contents, same_pages
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database, open_store, readings, settings

# The revision of the copy of the last good sitemap.
LAST_GOOD = "last good sitemap"

_WAIT_SECONDS = 4


def load_model(config: Config, *, or_last_good: bool = False) -> Model:
    """Return the sitemap, with its pages in the order that the site's workers have them."""
    source = SitemapSource(config, partial(read_stored_copy, config))
    try:
        model = poll_in_stored_order(config, source)
    except SitemapError:
        if not (or_last_good and (copy := _last_good(config))):
            raise
        return source.model_of(copy)
    assert model is not None
    return model


def poll_in_stored_order(config: Config, source: SitemapSource) -> Model | None:
    """Return what `source.poll` does, with the store's moves, and in its copy's order."""
    has_moved = source.set_moves(_stored_moves(config))
    if (model := source.poll()) is None and not has_moved:
        return None
    own, copy = source.contents, _last_good(config)
    assert own is not None
    if copy and copy != own and same_pages(copy, own):
        return source.model_of(copy)
    return model or source.model_of(own)


def read_stored_copy(config: Config, url: str) -> bytes:
    """Return what the app last served at this URL, for a process that does not hold the app."""
    with open_store(config, create=False) as db:
        return _read_served(config, db, url)


def read_last_served(config: Config, db: Database) -> Contents | None:
    """Return an `app:` sitemap from the files that the store has of it, as it does after `init`."""
    source = SitemapSource(config, partial(_read_served, config, db))
    if config.site.sitemap_is_in_app:
        with suppress(AdaptError):
            source.poll()
    return source.contents


def _read_served(config: Config, db: Database, url: str) -> bytes:
    if (body := settings.read_document(db, url)) is None:
        raise AdaptError(
            f"{config.path}: the sitemap {url} comes from the running site, which has not yet"
            " stored a copy. Start the site and open any page, then try again."
        )
    return body


def read_last_good(config: Config, db: Database) -> Contents | None:
    """Return the last sitemap that a worker could read whole, if one has stored it."""
    if body := settings.read_document(db, _key(config)):
        # Another release may have laid it out in another way.
        with suppress(ValueError, zlib.error):
            return _codec().validate_json(zlib.decompress(body))
    return None


def save_last_good(config: Config, db: Database, contents: Contents, *, reorder: bool) -> None:
    """Store the copy. One that has the same pages in another order stays, unless `reorder`."""

    def is_stored() -> bool:
        copy = read_last_good(config, db)
        return copy is not None and (copy == contents if reorder else same_pages(copy, contents))

    if is_stored():
        return
    body = zlib.compress(_codec().dump_json(contents), 1)
    with db.transaction():
        if not is_stored():
            settings.save_documents(db, {_key(config): body})
            settings.advance(db, LAST_GOOD)


def _last_good(config: Config) -> Contents | None:
    with suppress(StoreError), open_store(config, create=False, wait_seconds=_WAIT_SECONDS) as db:
        return read_last_good(config, db)
    return None


def _stored_moves(config: Config) -> dict[str, str]:
    with suppress(StoreError), open_store(config, create=False, wait_seconds=_WAIT_SECONDS) as db:
        return readings.moves(db)
    return {}


def _key(config: Config) -> str:
    # The setting may hold a password, and the store is to hold none.
    site = config.site
    return f"{LAST_GOOD} {zlib.crc32(f'{site.sitemap} {site.url_template}'.encode()):08x}"


@cache
def _codec() -> TypeAdapter[Contents]:
    return TypeAdapter(Contents)
