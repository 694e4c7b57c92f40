"""Asking a source for each page, as an anonymous visitor would."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import urljoin

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.crawl.answers import html_of
from wsdm_adapt.ingest.crawl.sources import PageSource
from wsdm_adapt.ingest.fetch import Fetched, FetchError
from wsdm_adapt.model import Page, split_address
from wsdm_adapt.places import NO_SELECTORS, Selectors
from wsdm_adapt.text import PageText
from wsdm_adapt.text.markup import read_html

LOCAL_ORIGIN = "http://localhost"

_PAGES_AT_A_TIME = 16
_REDIRECTS = 3


def read_site(
    source: PageSource, pages: Sequence[Page], selectors: Selectors = NO_SELECTORS
) -> Iterator[tuple[Page, PageText | AdaptError]]:
    """Yield each page with its text, or with why there is none."""
    read = partial(_try_page, source, selectors)
    with ThreadPoolExecutor(source.connections) as pool:
        # An app stays in the thread that imported it, where its connections were opened.
        run_all = pool.map if source.connections > 1 else map
        for start in range(0, len(pages), _PAGES_AT_A_TIME):
            some = pages[start : start + _PAGES_AT_A_TIME]
            results = list(run_all(read, some))
            # A site that is down is not asked for every one of its pages.
            if start == 0 and all(isinstance(result, FetchError) for result in results):
                raise AdaptError(str(results[0]))
            yield from zip(some, results, strict=True)


def _try_page(source: PageSource, selectors: Selectors, page: Page) -> PageText | AdaptError:
    try:
        url, answer = _follow_to_same_page(source, page)
        body = html_of(answer)
    except AdaptError as error:
        return error
    except Exception as error:  # A view that crashes costs its own page only.
        return AdaptError(f"{type(error).__name__}: {error}")
    robots = "\n".join(answer.headers.get_all("X-Robots-Tag", ()))
    return read_html(body, answer.headers.get_content_charset(), url, selectors, robots=robots)


def _follow_to_same_page(source: PageSource, page: Page) -> tuple[str, Fetched]:
    """Follows `/x` to `/x/`, but not to a login form, whose title is not the page's."""
    origin, url = page.origin or LOCAL_ORIGIN, page.url
    for _ in range(_REDIRECTS):
        answer = source.get(origin + url)
        location = answer.headers["Location"]
        if not (location and 300 <= answer.status < 400):
            return url, answer
        target = urljoin(origin + url, location)
        parts = split_address(target)
        if parts is None or source.model.match_url(target) is not page:
            break
        if parts[1] == url:
            raise AdaptError(f"redirects to {parts[0]}")
        url = parts[1]
    raise AdaptError("redirects to another page")
