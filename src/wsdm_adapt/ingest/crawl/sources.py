"""The three places that pages can be read from, behind one interface."""

import mimetypes
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.http.responses import MAX_PAGE_BYTES
from wsdm_adapt.ingest.crawl import apps
from wsdm_adapt.ingest.crawl.answers import (
    REQUEST_HEADERS,
    MissingFileError,
    extend_within_limit,
    fetched,
)
from wsdm_adapt.ingest.fetch import Fetched, fetch, origin_of
from wsdm_adapt.model import Model, Page
from wsdm_adapt.model.urls import decode_path

_CONNECTIONS = 4
_PAGES_TRIED_FOR_PREFIX = 50


# Gets the sitemap's absolute URL, and follows no redirect.
Getter = Callable[[str], Fetched]


class PageSource(NamedTuple):
    """A site's model, and a way to ask for its pages."""

    model: Model
    get: Getter
    connections: int = 1
    folder: "FolderSite | None" = None


@contextmanager
def open_source(
    name: str | None, load_model: Callable[[Getter | None], Model]
) -> Iterator[PageSource]:
    """`name` is a site's address, a folder or an app's import path; None is the sitemap's site.

    `load_model` is given a way to ask the site, if there is one, since it may serve its sitemap.
    """
    if name is None:
        model = load_model(None)
        if not model.hosts:
            raise AdaptError(
                "The sitemap names no host. Give a site's address, an app or a folder."
            )
        yield PageSource(model, _get_from_site, _CONNECTIONS)
    elif origin_of(name):
        get = partial(_get_from_stand_in, name)
        model = load_model(get)
        yield PageSource(model, partial(get, names_host=len(model.hosts) > 1), _CONNECTIONS)
    elif Path(name).is_dir():
        model = load_model(None)
        folder = FolderSite(Path(name), model)
        yield PageSource(model, folder.get, folder=folder)
    elif ":" not in name or "/" in name or name.rpartition(":")[2].isdigit():
        raise AdaptError(
            f"{name} is not a folder, an address such as http://localhost:8000,"
            " or an app such as mysite.wsgi:application."
        )
    elif apps.is_asgi(app := apps.import_app(name)):
        with closing(apps.AsgiClient(app)) as client:
            yield PageSource(load_model(client.get), client.get)
    else:

        def get_from_app(url: str) -> Fetched:
            return apps.get_from_wsgi(app, apps.AppRequest(url), {})

        yield PageSource(load_model(get_from_app), get_from_app)


def _get_from_site(url: str, **headers: str) -> Fetched:
    return fetch(url, limit=MAX_PAGE_BYTES, headers=REQUEST_HEADERS | headers, follow=False)


def _get_from_stand_in(site: str, url: str, *, names_host: bool = False) -> Fetched:
    """Asks the named server, such as a development one, whichever host the sitemap names."""
    server, page = urlsplit(site), urlsplit(url)
    there = page._replace(scheme=server.scheme, netloc=server.netloc).geturl()
    return _get_from_site(there, **({"Host": page.netloc} if names_host else {}))


class FolderSite:
    """A built static site. It may be the part of a site under a prefix such as /docs/."""

    def __init__(self, root: Path, model: Model) -> None:
        if len(model.hosts) > 1:
            raise AdaptError(f"{root}: one folder cannot hold the pages of several hosts.")
        self._root = root
        paths = [_segments(page.url) for page in model.pages]
        self._prefix_length = self._find_prefix_length(paths)
        self.prefix = "".join(f"/{name}" for name in paths[0][: self._prefix_length])

    def _find_prefix_length(self, paths: list[tuple[str, ...]]) -> int:
        """Return how many of the paths' shared first segments to drop to find the most files."""
        shared = len([*takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))])
        sample = paths[:: len(paths) // _PAGES_TRIED_FOR_PREFIX + 1]

        def files_found(length: int) -> int:
            return sum(self._file(path[length:]) is not None for path in sample)

        return max(range(shared + 1), key=files_found)

    def get(self, url: str) -> Fetched:
        parts = urlsplit(url)
        if parts.query:
            raise AdaptError("a folder has no file for a query")
        if (file := self._file(_segments(parts.path)[self._prefix_length :])) is None:
            raise MissingFileError("no such file")
        # Relative links count from the folder, so do what a server does.
        if file.name.startswith("index.") and not parts.path.endswith(("/", file.name, "/index")):
            return fetched(url, 301, [("Location", parts.path + "/")], b"")
        kind = mimetypes.guess_type(file)[0] or "text/html"
        body = bytearray()
        with file.open("rb") as stream:
            extend_within_limit(body, [stream.read(MAX_PAGE_BYTES + 1 if "html" in kind else 0)])
        return fetched(url, 200, [("Content-Type", kind)], bytes(body))

    def file_of(self, page: Page) -> Path | None:
        """Return the file that a static host would send for this page."""
        if "?" in page.url:
            return None
        return self._file(_segments(page.url)[self._prefix_length :])

    def unlisted_files(self, model: Model) -> list[str]:
        """Return the HTML files that are no page of the sitemap, from the folder's top."""
        names = (file.relative_to(self._root).as_posix() for file in html_files(self._root))
        others = [name for name in names if not model.match_url(self._url_of(name))]
        # A page may have its file under another name, as /about has about.html.
        listed = set(map(self.file_of, model.pages)) if others else set()
        return [name for name in others if self._root / name not in listed]

    def _url_of(self, name: str) -> str:
        return quote(os.fsencode(f"{self.prefix}/{name}"))

    def _file(self, segments: tuple[str, ...]) -> Path | None:
        if ".." in segments:
            return None
        path = self._root.joinpath(*segments)
        spellings = [path, path / "index.html", path / "index.htm"]
        spellings += [Path(f"{path}.html")] if segments else []
        return next(filter(os.path.isfile, spellings), None)


def html_files(folder: Path) -> list[Path]:
    """Return the files that may be pages, which hidden ones and the 404 page are not."""
    found = sorted(file for file in folder.rglob("*.htm*") if file.suffix in (".html", ".htm"))
    return [
        file
        for file in found
        if file.stem != "404" and "/." not in f"/{file.relative_to(folder).as_posix()}"
    ]


def _segments(url: str) -> tuple[str, ...]:
    return PurePosixPath(os.fsdecode(decode_path(url))).parts[1:]
