"""Finding a site's pages by their links, as its robots.txt allows.

Invariant: nothing is requested but the start's origin's robots.txt, and URLs under the start's
folder. A redirect is never followed here: its target joins the queue like any link.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from string import punctuation
from urllib.parse import quote, unquote, urljoin, urlsplit

from lxml import etree
from protego import Protego

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.http.responses import MAX_PAGE_BYTES, forbids_indexing
from wsdm_adapt.ingest.crawl.answers import REQUEST_HEADERS, GoneError, html_of
from wsdm_adapt.ingest.crawl.views import ViewJudge, may_be_view, without_way_back
from wsdm_adapt.ingest.fetch import Fetched, FetchError, fetch, origin_of, stays_on_origin
from wsdm_adapt.model import split_address
from wsdm_adapt.text import PageText
from wsdm_adapt.text.markup import base_url, parse_html, read_tree
from wsdm_adapt.text.page import MAX_LINKS, resolve
from wsdm_adapt.text.passages import text_of

ROBOT = "wsdm-adapt"
MAX_TOTAL_BYTES = 2**30
MAX_ROBOTS_BYTES = 2**20
_SECONDS_A_PAGE = 30
# Redirects, errors and files that are no pages use up requests too.
_REQUESTS_A_PAGE = 4
_FAILURES_IN_A_ROW = 10
_VIEW = "only a view of another page"
_FILES = """
    .7z .bz2 .css .dmg .doc .docx .epub .exe .gif .gz .ico .iso .jpeg .jpg .mov .mp3 .mp4 .pdf .png
    .ppt .pptx .svg .tar .tgz .webm .webp .whl .woff2 .xls .xlsx .xz .zip
"""
_FILE_ENDINGS = tuple(_FILES.split())


class Spider:
    """One crawl, breadth first and one request at a time. What may be a view waits till last.

    `known` URLs are asked for even if nothing links to them. On the owner's own site, Crawl-delay
    is ignored: it is meant for strangers.
    """

    def __init__(
        self,
        start: str,
        max_pages: int,
        seconds: float,
        is_action: Callable[[str], bool],
        *,
        known: Iterable[str] = (),
        is_own: bool = False,
    ) -> None:
        # The limit that ended the crawl early, in words.
        self.stopped_by = ""
        self.redirected: set[str] = set()
        self._is_own = is_own
        self._start = start
        self._folder = _folder_of(start)
        self._is_action = is_action
        self._deadline = time.monotonic() + seconds
        self._pages_left = max_pages
        self._requests_left = _REQUESTS_A_PAGE * max_pages
        self._bytes_left = MAX_TOTAL_BYTES
        self._failures = 0  # in a row
        self._rules: dict[object, Protego] = {}
        self._plain: deque[str] = deque()
        self._late: deque[str] = deque()
        self._met: set[str] = set()
        self._linked: set[str] = set()
        self._judge = ViewJudge()
        for url in start, *known:
            self._meet(url)
        # Being known is not being linked to.
        self._linked.clear()

    def __iter__(self) -> Iterator[tuple[str, PageText | AdaptError]]:
        """Yield each URL with its text, or why it has none. Raises if the site is unreadable."""
        # A later link may yet show that URLs like these are pages.
        doubtful = {}
        for url, result in self._results():
            if isinstance(result, PageText) and self._judge.is_view(url):
                doubtful[url] = result
            else:
                self._pages_left -= isinstance(result, PageText)
                yield url, result
        for url, page in doubtful.items():
            if self._judge.is_view(url):
                yield url, AdaptError(_VIEW)
            elif self._pages_left > 0:
                self._pages_left -= 1
                yield url, page

    def unread(self) -> list[str]:
        """Return the URLs that were linked to and may be read, but that a limit left unread."""
        rules = self._rules.get(origin_of(self._start))
        urls = (url for url in self._plain + self._late if not self._judge.is_view(url))
        return [url for url in urls if rules and rules.can_fetch(url, ROBOT)]

    def _results(self) -> Iterator[tuple[str, PageText | AdaptError]]:
        while queue := self._plain or self._late:
            url = queue.popleft()
            rules = self._rules_for(url)
            if not rules.can_fetch(url, ROBOT):
                yield url, AdaptError("disallowed by robots.txt")
                continue
            if self._judge.is_tool(url):
                yield url, AdaptError(_VIEW)
                continue
            pause = 0 if self._is_own else max(0, rules.crawl_delay(ROBOT) or 0)
            if limit := self._limit_reached(pause):
                self.stopped_by = limit
                queue.appendleft(url)
                return
            time.sleep(pause)
            try:
                page = self._read(url)
            except AdaptError as error:
                if isinstance(error, FetchError) and time.monotonic() >= self._deadline:
                    queue.appendleft(url)  # The limit cut it short, which is no fault of the page.
                    break
                if self._failures == _FAILURES_IN_A_ROW:
                    raise AdaptError(
                        f"{self._failures} requests in a row failed: {error}"
                    ) from None
                kind = GoneError if isinstance(error, GoneError) else AdaptError
                yield url, kind(str(error).removeprefix(f"{url}: ").removesuffix("."))
                continue
            if page:
                yield url, page
        if time.monotonic() >= self._deadline:
            self.stopped_by = "time"

    def _limit_reached(self, pause: float) -> str:
        left = {
            "pages": self._pages_left,
            "requests": self._requests_left,
            "bytes": self._bytes_left,
            "time": self._deadline - time.monotonic() - pause,
        }
        return next((name for name, amount in left.items() if amount <= 0), "")

    def _seconds(self) -> float:
        return min(_SECONDS_A_PAGE, self._deadline - time.monotonic())

    def _rules_for(self, url: str) -> Protego:
        """Return robots.txt's rules. By RFC 9309, a missing file allows all, an error nothing."""
        if (origin := origin_of(url)) not in self._rules:
            place = urljoin(url, "/robots.txt")
            answer = fetch(place, limit=MAX_ROBOTS_BYTES, seconds=self._seconds())
            is_missing = 400 <= answer.status < 500 and answer.status != 429
            if not (is_missing or 200 <= answer.status < 300):
                raise AdaptError(f"{place}: status {answer.status}, so no page may be read.")
            text = "" if is_missing else answer.body.decode("utf-8-sig", "replace")
            self._rules[origin] = Protego.parse(text)
        return self._rules[origin]

    def _get(self, url: str) -> Fetched:
        self._requests_left -= 1
        self._failures += 1  # until the answer shows otherwise
        try:
            answer = fetch(
                url,
                limit=MAX_PAGE_BYTES,
                headers=REQUEST_HEADERS,
                follow=False,
                seconds=self._seconds(),
            )
        except FetchError:
            self._bytes_left -= MAX_PAGE_BYTES  # It may have read that much.
            raise
        self._bytes_left -= len(answer.body)
        if answer.status < 500 and answer.status != 429:
            self._failures = 0
        return answer

    def _read(self, url: str) -> PageText | None:
        """Read a page, or return None for a redirect that stays within the site."""
        answer = self._get(url)
        if (location := answer.headers["Location"]) and 300 <= answer.status < 400:
            target = resolve(location.encode("latin-1").decode(errors="replace"), url)
            if not self._meet(without_way_back(target, url)):
                raise AdaptError(f"redirects out of the site, to {urljoin(target, '/')}")
            self.redirected.add(url)
            return None
        root = parse_html(html_of(answer), answer.headers.get_content_charset())
        if root is None:
            raise AdaptError("empty")
        page, robots = read_tree(root, url), _robots_wishes(answer, root)
        title = " ".join([page.title, *map(text_of, root.iter("h1"))])
        self._judge.note_page(url, title, text_of(root))
        if {"nofollow", "none"}.isdisjoint(robots.replace(",", " ").split()):
            self._follow_links(root, url)
        if forbids_indexing(robots):
            raise GoneError("noindex")
        return page

    def _follow_links(self, root: etree._Element, url: str) -> None:
        base, is_view = base_url(root, url), self._judge.is_view
        links = [
            (without_way_back(resolve(anchor.get("href", ""), base), url), text_of(anchor))
            for anchor in islice(root.iterfind(".//a[@href]"), MAX_LINKS)
            if "nofollow" not in anchor.get("rel", "").lower().split()
        ]
        linked_before = len(self._linked)
        for link in links:
            if not is_view(link[0]):
                self._meet(*link)
        # Filters combine without end, but the next page of a list is worth reading.
        if len(self._linked) > linked_before or not is_view(url):
            for link in links:
                if is_view(link[0]):
                    self._meet(*link)

    def _meet(self, url: str, text: str = "") -> bool:
        """Queue the URL if it is new and may be a page. False if it lies outside the site."""
        address = split_address(url)
        if not (address and stays_on_origin(self._start, url)):
            return False
        url = address[0] + quote(address[1], punctuation, errors="replace")
        path = unquote(address[1].partition("?")[0])
        # A server would resolve these after robots.txt had been asked about another path.
        has_detour = not {".", ".."}.isdisjoint(path.replace("\\", "/").split("/"))
        if has_detour or not f"{path}/".startswith(self._folder):
            return False
        is_page = not (path.lower().endswith(_FILE_ENDINGS) or self._is_action(address[1]))
        # Twice the requests that are left is queue enough, even if robots.txt refuses some.
        queue = self._late if may_be_view(url) else self._plain
        if is_page and url not in self._met and len(queue) <= 2 * self._requests_left:
            self._met.add(url)
            queue.append(url)
        if url in self._met:
            self._linked.add(url)
            self._judge.note_link(url, text)
        return True


def _robots_wishes(answer: Fetched, root: etree._Element) -> str:
    """Return what the page's headers and meta tags ask of robots, such as "noindex,nofollow"."""
    in_tags = [
        meta.get("content", "")
        for meta in root.iter("meta")
        if meta.get("name", "").lower() in ("robots", ROBOT)
    ]
    return ",".join([*answer.headers.get_all("X-Robots-Tag", []), *in_tags]).lower()


def _folder_of(url: str) -> str:
    """/docs/, /docs and /docs/index.html all stand for /docs/."""
    path = unquote(urlsplit(url).path)
    folder, _, name = path.rpartition("/")
    is_file = name.rpartition(".")[2].isalpha() and "." in name
    return f"{folder}/" if is_file or not name else f"{path}/"
