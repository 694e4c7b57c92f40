"""Where sitemaps are read from: a file, a URL, or a path in the wrapped app."""

import io
import stat
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from urllib.parse import unquote, urljoin

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.fetch import Fetched, FetchError, fetch
from wsdm_adapt.ingest.sitemap.document import MAX_FILE_BYTES, Document, Location, SitemapError

APP = "app:"

Place = Path | str  # A string is a URL, or "app:" and a path.
Stamp = tuple[int, int, int, int] | None  # Changes whenever a file does. None if there is none.

_downloads: ContextVar[dict[str, Fetched]] = ContextVar("downloads")


@contextmanager
def reusing_downloads() -> Iterator[dict[str, Fetched]]:
    """Have each sitemap fetched only once within the block. Yields the answers, by URL."""
    token = _downloads.set({})
    try:
        yield _downloads.get()
    finally:
        _downloads.reset(token)


class MissingSitemapError(SitemapError):
    """Raised when the server says that there is no such sitemap."""


class DocumentOpener:
    """Opens the documents of one reading, and remembers what would make it out of date."""

    def __init__(self, fetch_from_app: Callable[[str], bytes] | None) -> None:
        self._fetch_from_app = fetch_from_app
        self._stamps: dict[Path, Stamp] = {}
        self.has_fetched = False

    def files_changed(self) -> bool:
        return any(_stamp(path) != stamp for path, stamp in self._stamps.items())

    @contextmanager
    def open(self, place: Place) -> Iterator[Document]:
        if isinstance(place, str):
            self.has_fetched = True
            url, body = self._get(place)
            yield Document(place, io.BytesIO(body), url)
            return
        # Stamped first: a write that overlaps the reading then still counts as a change.
        self._stamps[place] = _stamp(place)
        try:
            file = place.open("rb")
        except OSError as error:
            raise SitemapError(f"{place}: cannot read the sitemap: {error.strerror}.") from None
        with file:
            yield Document(str(place), file)

    def children(self, index: Place, locations: Sequence[Location | None]) -> list[Place | None]:
        """Return where to read the sitemaps that an index names; None for those off its origin."""
        if isinstance(index, Path):
            return self._children_of_file(index, locations)
        server = APP if index.startswith(APP) else urljoin(index, "/").removesuffix("/")
        # Generators often misname the site (Django's default is example.com). If no child names
        # the server, the commonest name stands for it.
        is_named = any(each and each.origin == server for each in locations)
        name = server if is_named else _commonest_origin(locations)
        return [
            server + each.url if each and each.origin in ("", name) else None for each in locations
        ]

    def _children_of_file(
        self, index: Path, locations: Sequence[Location | None]
    ) -> list[Place | None]:
        """Return each child's file if it is beside the index, or else its URL."""
        files = [self._beside(index, each.url) if each else None for each in locations]
        # A file has no origin but that of its children, those on disk being the surest.
        on_disk = [each for each, file in zip(locations, files, strict=True) if file]
        origin = _commonest_origin(on_disk or locations)
        urls = [
            origin + each.url if origin and each and each.origin == origin else None
            for each in locations
        ]
        return [file or url for file, url in zip(files, urls, strict=True)]

    def _beside(self, index: Path, url: str) -> Path | None:
        """Return the child's file.

        Its folders are tried too, as Hugo calls every one `sitemap.xml`.
        """
        path, mark, query = url.partition("?")
        parts = (unquote(path) + mark + query).split("/")[1:]
        if ".." in parts or not parts[-1]:
            return None
        for start in range(len(parts)):
            file = index.parent.joinpath(*parts[start:])
            # A file that is absent is watched too, as it may be about to be written.
            exists = self._stamps.setdefault(file, _stamp(file)) is not None
            if exists and (file != index or start == 0):
                return file
        return None

    def _get(self, place: str) -> tuple[str, bytes]:
        """Return the URL after any redirects, and the body."""
        if place.startswith(APP):
            path = "/" + place.removeprefix(APP).lstrip("/")
            return path, self._get_from_app(place, path)
        downloads, headers = _downloads.get({}), {"Accept-Encoding": "gzip"}
        try:
            if place not in downloads:
                downloads[place] = fetch(place, limit=MAX_FILE_BYTES, headers=headers)
            fetched = downloads[place]
        except FetchError as error:
            raise SitemapError(str(error)) from None
        if fetched.status != 200:
            kind = MissingSitemapError if fetched.status in (404, 410) else SitemapError
            raise kind(f"{place}: the server answered with status {fetched.status}.")
        return fetched.url, fetched.body

    def _get_from_app(self, place: str, path: str) -> bytes:
        if self._fetch_from_app is None:
            raise SitemapError(
                f"{place}: only the running site can read a sitemap from its app. "
                "For commands, set [site] sitemap to a file or a URL."
            )
        try:
            return self._fetch_from_app(path)
        except AdaptError as error:
            raise SitemapError(str(error)) from None
        except Exception as error:
            raise SitemapError(f"{place}: the app raised {error!r}.") from error


def _stamp(path: Path) -> Stamp:
    """Return a value that changes whenever the file does, or None if there is no file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _commonest_origin(locations: Sequence[Location | None]) -> str:
    counts = Counter(each.origin for each in locations if each and each.origin)
    return max(counts, key=counts.__getitem__, default="")
