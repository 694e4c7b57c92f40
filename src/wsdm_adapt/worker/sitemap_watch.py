"""A worker's last good sitemap. One that the app serves is copied to the store for others."""

from collections.abc import Callable
from functools import partial

from wsdm_adapt.archive.sitemap import last_served_model, read_stored_copy
from wsdm_adapt.config import Config
from wsdm_adapt.engine.notices import Notices
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.sitemap import SitemapSource
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database, documents

_TOPIC = "the sitemap"


class SitemapWatch:
    def __init__(
        self, config: Config, notices: Notices, fetch_from_app: Callable[[str], bytes] | None
    ) -> None:
        self.model: Model | None = None
        self._config = config
        self._notices = notices
        self._fetch_from_app = fetch_from_app or partial(read_stored_copy, config)
        self._unsaved_copies: dict[str, bytes] = {}
        self._source = SitemapSource(config, self._fetch_and_keep)
        self.is_local = self._source.is_local

    def poll(self) -> None:
        try:
            if model := self._source.poll():
                self.model = model
                self._notices.solved(_TOPIC)
        except AdaptError as error:
            self._unsaved_copies.clear()
            meanwhile = "The last good one stays." if self.model else "No page gets a block."
            self._notices.problem(_TOPIC, f"{error} {meanwhile}")

    def begin_with_copies(self, db: Database) -> None:
        """A worker that has just started cannot ask its app before the first request."""
        if self.model is None:
            self.model = last_served_model(self._config, db)

    def save_copies(self, db: Database) -> None:
        if self._unsaved_copies:
            documents.save(db, self._unsaved_copies)
            self._unsaved_copies.clear()

    def _fetch_and_keep(self, url: str) -> bytes:
        body = self._unsaved_copies[url] = self._fetch_from_app(url)
        return body
