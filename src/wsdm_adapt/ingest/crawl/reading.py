"""Asking a source for each page, as an anonymous visitor would."""

import math
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, takewhile
from typing import NamedTuple, TypeVar
from urllib.parse import urljoin

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.http.responses import REDIRECTS
from wsdm_adapt.ingest.crawl.answers import GoneError, html_of
from wsdm_adapt.ingest.crawl.sources import Getter, PageSource
from wsdm_adapt.ingest.fetch import Fetched, FetchError
from wsdm_adapt.model import Model, Page, split_address
from wsdm_adapt.model.urls import decode_path, host_of, stem_of
from wsdm_adapt.parallel import parallel_map
from wsdm_adapt.places import NO_SELECTORS, Selectors
from wsdm_adapt.text import PageText
from wsdm_adapt.text.markup import read_html

_Kept = TypeVar("_Kept")

LOCAL_ORIGIN = "http://localhost"

_PAGES_AT_A_TIME = 16
_LEAST_PAGES = 4
_MOST_REDIRECTS = 4
_PERMANENT = 301, 308


class PageReading(NamedTuple):
    """A page as a stranger gets it."""

    text: PageText
    # Of its decompressed body.
    checksum: int

    @property
    def is_hidden(self) -> bool:
        """Return whether the page asks not to be indexed."""
        return self.text.attributes.noindex


def read_site(
    source: PageSource,
    pages: Sequence[Page],
    keep: Callable[[Page, PageText], _Kept],
    selectors: Selectors = NO_SELECTORS,
    seconds: float = math.inf,
) -> Iterator[tuple[Page, _Kept | AdaptError]]:
    """Yield each page with what `keep` makes of its text, or with why it has none.

    A folder is read by other processes, so `keep` is as for `parallel_map`. After `seconds`, no
    further page is asked for, and the rest are not yielded.
    """
    deadline = time.monotonic() + seconds

    def is_in_time(number: int) -> bool:
        return number < _LEAST_PAGES or time.monotonic() < deadline

    def read(number: int) -> _Kept | AdaptError | None:
        if not is_in_time(number):
            return None
        result = read_page(source.get, source.model, pages[number], selectors)
        return keep(pages[number], result.text) if isinstance(result, PageReading) else result

    numbers = takewhile(is_in_time, range(len(pages)))
    if source.folder:
        results = parallel_map(read, numbers)
    else:
        results = _ask_in_batches(read, numbers, source.connections)
    for number, result in enumerate(results):
        if result is not None:
            yield pages[number], result


def _ask_in_batches(
    read: Callable[[int], _Kept], numbers: Iterator[int], connections: int
) -> Iterator[_Kept]:
    with ThreadPoolExecutor(connections) as pool:
        # An app stays in the thread that imported it, where its connections were opened.
        run_all = pool.map if connections > 1 else map
        while some := list(islice(numbers, _PAGES_AT_A_TIME)):
            results = list(run_all(read, some))
            # A site that is down is not asked for every one of its pages.
            if some[0] == 0 and all(isinstance(result, FetchError) for result in results):
                raise AdaptError(str(results[0]))
            yield from results


def read_page(
    get: Getter, model: Model, page: Page, selectors: Selectors
) -> PageReading | AdaptError:
    """Return the page, or why there is none: a `GoneError` if the site says so itself."""
    try:
        url, answer = _follow_to_same_page(get, model, page)
        body, charset = html_of(answer), answer.headers.get_content_charset()
        robots = "\n".join(answer.headers.get_all("X-Robots-Tag", ()))
        text = read_html(body, charset, url, selectors, robots=robots)
    except AdaptError as error:
        return error
    except Exception as error:  # A view that crashes costs its own page only.
        return AdaptError(f"{type(error).__name__}: {error}")
    return PageReading(text, zlib.crc32(body))


def find_move(
    get: Getter, model: Model, old_id: str, may_ask: Callable[[str], bool]
) -> Page | None:
    """Return the listed page to which a URL that has left the sitemap redirects for good.

    A redirect to the home page or to a section above is how sites remove a page, and is no move.
    """
    host, _, path = old_id[2:].partition("/") if old_id[:2] == "//" else ("", "", old_id[1:])
    base = next((page for page in model.pages if host in ("", host_of(page.origin))), None)
    if base is None:
        return None
    origin, url = base.origin or LOCAL_ORIGIN, "/" + path
    for _ in range(_MOST_REDIRECTS):
        try:
            answer = get(origin + url) if may_ask(url) else None
            location = answer and answer.status in _PERMANENT and answer.headers["Location"]
            parts = split_address(urljoin(origin + url, location)) if location else None
        except Exception:  # The URL is tried again later.
            return None
        if parts is None or (model.hosts and host_of(parts[0]) not in model.hosts):
            return None
        if page := model.match_url("".join(parts)):
            is_above = decode_path("/" + path).startswith(stem_of(page.path) + b"/")
            return page if page.node >= 0 and ("?" in page.url or not is_above) else None
        url = parts[1]
    return None


def _follow_to_same_page(get: Getter, model: Model, page: Page) -> tuple[str, Fetched]:
    """Follow `/x` to `/x/`, but not to a login form, whose title is not the page's."""
    origin, url = page.origin or LOCAL_ORIGIN, page.url
    for _ in range(_MOST_REDIRECTS):
        answer = get(origin + url)
        location = answer.headers["Location"]
        if not (location and answer.status in REDIRECTS):
            return url, answer
        target = urljoin(origin + url, location)
        parts = split_address(target)
        if parts is None or model.match_url(target) is not page:
            break
        if parts[1] == url:
            is_own = host_of(parts[0]) == host_of(origin)
            raise (AdaptError if is_own else GoneError)(f"redirects to {parts[0]}")
        url = parts[1]
    raise GoneError("redirects to another page")
