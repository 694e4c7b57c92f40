"""Where sitemaps are read from: a file, a URL, or a path in the wrapped app."""

import io
import stat
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urljoin

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.fetch import FetchError, fetch
from wsdm_adapt.ingest.sitemap.document import MAX_FILE_BYTES, Address, Document, SitemapError

APP = "app:"

Place = Path | str  # A string is a URL, or "app:" and a path.
Stamp = tuple[int, int, int, int] | None
Location = tuple[str, str] | None  # Origin and URL.


class Places:
    """Opens the documents of one reading, and remembers what would make it out of date."""

    class GoneError(SitemapError):
        """The server says that there is no such sitemap."""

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
            address, body = self._get(place)
            yield Document(address, io.BytesIO(body))
            return
        # Stamped first: a write that overlaps the reading then still counts as a change.
        self._stamps[place] = _stamp(place)
        try:
            file = place.open("rb")
        except OSError as error:
            raise SitemapError(f"{place}: cannot read the sitemap: {error.strerror}.") from None
        with file:
            yield Document(Address(str(place)), file)

    def children(self, index: Place, locations: Sequence[Location]) -> list[Place | None]:
        """Where to read the sitemaps that an index names, without leaving its origin."""
        if isinstance(index, Path):
            files = [location and self._beside(index, location[1]) for location in locations]
            # A file has no origin but that of its children, those on disk being the surest.
            trusted = [place for place, file in zip(locations, files, strict=True) if file]
            origin = _commonest_origin(trusted or locations)
            return [
                file or ("".join(place) if place and origin and place[0] == origin else None)
                for place, file in zip(locations, files, strict=True)
            ]
        # Generators often misname the site (Django's default is example.com). So the children
        # that share its commonest name are asked of the server that gave the index.
        own = urljoin(index, "/").removesuffix("/") if not index.startswith(APP) else APP
        names = {own} if any(place and place[0] == own for place in locations) else set()
        names = {"", *(names or [_commonest_origin(locations)])}
        return [own + place[1] if place and place[0] in names else None for place in locations]

    def _beside(self, index: Path, url: str) -> Path | None:
        """The child's file. Its folders are tried too: Hugo calls every one `sitemap.xml`."""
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

    def _get(self, place: str) -> tuple[Address, bytes]:
        if place.startswith(APP):
            path = "/" + place.removeprefix(APP).lstrip("/")
            return Address(place, path), self._get_from_app(place, path)
        try:
            fetched = fetch(place, limit=MAX_FILE_BYTES, headers={"Accept-Encoding": "gzip"})
        except FetchError as error:
            raise SitemapError(str(error)) from None
        if fetched.status != 200:
            kind = self.GoneError if fetched.status in (404, 410) else SitemapError
            raise kind(f"{place}: the server answered with status {fetched.status}.")
        return Address(place, fetched.url), fetched.body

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
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _commonest_origin(locations: Sequence[Location]) -> str:
    counts = Counter(place[0] for place in locations if place and place[0])
    return max(counts, key=counts.__getitem__, default="")
