"""The sitemap as a process that does not hold the host's app can read it."""

from contextlib import suppress
from functools import partial

from wsdm_adapt.config import Config
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.sitemap import read_sitemap
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database, documents, open_store


def load_model(config: Config) -> Model:
    return read_sitemap(config, partial(read_stored_copy, config))


def read_stored_copy(config: Config, url: str) -> bytes:
    with open_store(config, create=False) as db:
        return _read_copy(config, db, url)


def last_served_model(config: Config, db: Database) -> Model | None:
    """From the store's copy of what the app served, if it has one."""
    if config.site.sitemap_is_in_app:
        with suppress(AdaptError):
            return read_sitemap(config, partial(_read_copy, config, db))
    return None


def _read_copy(config: Config, db: Database, url: str) -> bytes:
    if (body := documents.read(db, url)) is None:
        raise AdaptError(
            f"{config.path}: the sitemap {url} comes from the running site, which has not yet"
            " stored a copy. Start the site and open any page, then try again."
        )
    return body
