"""Picks the page views out of access logs.

Addresses go no further than memory.
"""

import re
import sys
from array import array
from collections import Counter
from collections.abc import Callable, Collection
from datetime import UTC, tzinfo
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.http import is_bot
from wsdm_adapt.ingest.files import InputFile, Tally
from wsdm_adapt.ingest.logs.fields import Client, Fields, client_of, method_and_target, time_of
from wsdm_adapt.ingest.logs.parsing import LONGEST_LINE, LogParser, log_entries
from wsdm_adapt.ingest.times import DateOrderNeeded, read_time, shows_day_first
from wsdm_adapt.model import host_of, split_address
from wsdm_adapt.text.page import clean

_MAX_VIEWS = 50_000_000
_EXAMPLE_VIEWS = 5_000
_EXAMPLE_LENGTH = 400
_CACHE_SIZE = 1 << 17

_ASSET = re.compile(
    r"\.(?:a?png|avi|avif|bmp|bz2|css|csv|deb|dmg|docx?|eot|exe|gem|gif|t?gz|ico|iso|jar|jpe?g"
    r"|m?js|json|map|mov|mp[34g]|mpeg|og[gv]|otf|pdf|pptx?|ps|rar|rpm|rss|atom|svg|swf|tar|tiff?"
    r"|ttf|txt|wasm|wav|web[mp]|webmanifest|woff2?|xbm|xlsx?|xml|xz|zip|7z)$|/(?:feed|rss)/?$",
    re.IGNORECASE,
)
_ESCAPE = re.compile(r'\\x([0-9A-Fa-f]{2})|\\(["\\])|([\udc80-\udcff])')
_SECONDS = re.compile(r"(.{10,12}[T :]\d\d:\d\d:)([0-5]\d)(?:\.(\d++))?(Z?$| ?[+-][\d:]++$)")
_VIEWED = ("200", "304")
_GONE = ("301", "308", "401", "403", "404", "410")


class Dropped(StrEnum):
    """The reasons for which a line of a log is not imported."""

    UNREADABLE = "unreadable"
    NO_REQUEST = "no_request"
    NOT_A_VIEW = "not_a_view"
    ASSET = "asset"
    BOT = "bot"
    PROXY = "proxy"
    IGNORED = "ignored_address"
    UNMATCHED = "unmatched"
    OTHER_HOST = "other_host"
    REPEATED = "repeated"
    LIVE = "recorded_live"
    STORED = "already_stored"


def is_asset(url: str) -> bool:
    return _ASSET.search(url.partition("?")[0][-16:]) is not None


class _Target(NamedTuple):
    """What a request asked for. `page` is -1 if it is not a page."""

    host: str
    url: str
    page: int
    is_asset: bool


class LogScan:
    """Gathers each page view's `client`, `time`, `page`, `source` and `host`, as columns.

    `client` and `host` hold numbers from `clients` and `hosts`. `source` is the referring page.
    `page_at(host, url)` numbers a URL, or gives -1 if it is not a page.
    """

    def __init__(
        self,
        parser: LogParser,
        page_at: Callable[[str, str], int],
        zone: tzinfo = UTC,
        ignored_addresses: Collection[str] = (),
        day_first: bool | None = None,
    ) -> None:
        self.client, self.page, self.source, self.host = (array("i") for _ in range(4))
        self.time = array("q")
        self.clients: dict[Client, int] = {}
        self.hosts: dict[str, int] = {"": 0}
        self.robots: set[Client] = set()  # the clients that asked for robots.txt
        self.gone_at: dict[int, int] = {}  # by page, when it was last refused or moved
        self.logged_in = array("q")  # positions of the views that came with a user name
        self.asset_referers: Counter[str] = Counter()  # by origin
        self.lines = 0
        self.dropped: Counter[Dropped] = Counter()
        self.unmatched = Tally()
        self.examples: dict[Dropped, str] = {}  # a line for each reason, with its place
        self._first_views: list[str] = []  # their lines, as examples
        self._parser = parser
        self._zone = zone
        self._day_first = day_first
        self._page_at = page_at
        self._ignored = set(ignored_addresses)
        self._locate = lru_cache(_CACHE_SIZE)(self._locate_uncached)
        self._source_of = lru_cache(_CACHE_SIZE)(self._source_of_uncached)
        self._is_bot = lru_cache(_CACHE_SIZE)(lambda agent: agent == "-" or is_bot(agent))
        self._read_minute = lru_cache(4096)(self._read_whole_time)

    def read(self, file: InputFile) -> None:
        """Add the file's page views. Raises an error if most of its lines cannot be read."""
        self._parser.start_file()
        parse, dropped = self._parser.parse, self.dropped
        requests = unreadable = 0
        first_unreadable = ""
        for number, line in log_entries(file):
            fields = parse(line) if len(line) <= LONGEST_LINE else None
            if line[0] == "#":
                continue
            self.lines += 1
            requests += fields != {}
            try:
                reason = self._add_request(fields)
            except DateOrderNeeded as error:
                raise file.error(
                    number, f"the time {error}. Add --date-order dmy or mdy."
                ) from None
            if reason is None:
                if len(self.page) <= _EXAMPLE_VIEWS:
                    self._first_views.append(_example(file, number, line))
                elif len(self.page) > _MAX_VIEWS:
                    raise file.error(number, f"over {_MAX_VIEWS:,} views. Import fewer at a time.")
                continue
            dropped[reason] += 1
            if reason not in self.examples:
                self.examples[reason] = _example(file, number, line)
            if reason is Dropped.UNREADABLE:
                unreadable += 1
                first_unreadable = first_unreadable or _example(file, number, line)
        if unreadable * 2 > requests:
            lacks = self._parser.lacks
            advice = "Give the server's format string with --format."
            raise AdaptError(
                f"{file}: {unreadable:,} of {requests:,} lines cannot be read as requests with an"
                f" address, a time and a URL. {f'The log lacks {lacks}.' if lacks else advice}"
                f"\n{first_unreadable}"
            )

    def drop(self, reason: Dropped, positions: Ints) -> None:
        """Count these views as dropped."""
        self.dropped[reason] += len(positions)
        if example := self.example_of(positions):
            self.examples.setdefault(reason, example)

    def example_of(self, positions: Ints) -> str:
        """Return the line of one of these views, with its place, or "" if none was kept."""
        first = int(positions.min(initial=_EXAMPLE_VIEWS))
        return self._first_views[first] if first < len(self._first_views) else ""

    def views(self, chosen: Bools) -> tuple[Ints, Ints, Ints]:
        """Return the clients, times and pages of the chosen views."""
        client, time, page = map(np.asarray, (self.client, self.time, self.page))
        return client[chosen], time[chosen], page[chosen]

    def forget_views(self) -> None:
        """Free the memory of all but the counts and the examples."""
        self.clients.clear()
        for column in self.client, self.time, self.page, self.source, self.host:
            del column[:]
        for cache in self._locate, self._source_of, self._is_bot:
            cache.cache_clear()

    def _add_request(self, fields: Fields | None) -> Dropped | None:
        """Keep the request if it is a person's page view, or else return the reason why not."""
        if not fields:
            return Dropped.UNREADABLE if fields is None else Dropped.NO_REQUEST
        method, target = method_and_target(fields)
        # Some JSON loggers write every number as a float.
        status = fields.get("status", "200").removesuffix(".0")
        if not (method and status.isdigit()):
            return Dropped.UNREADABLE
        host, url, page, is_file = self._locate(fields.get("host") or "", target)
        if url == "/robots.txt":
            self.robots.add(client_of(fields))
        if method != "GET" or not (status in _VIEWED or (page >= 0 and status in _GONE)):
            return Dropped.NOT_A_VIEW
        if is_file and page < 0:
            if len(self.asset_referers) < 100 and (referer := fields.get("referer")):
                self.asset_referers["/".join(referer.split("/", 3)[:3])] += 1
            return Dropped.ASSET
        agent = fields.get("agent")
        if agent is not None and self._is_bot(agent):
            return Dropped.BOT
        if page < 0:
            self.unmatched.add(url.partition("?")[0])
            return Dropped.UNMATCHED
        try:
            time = self._read_time(time_of(fields))
        except DateOrderNeeded:
            raise
        except ValueError:
            return Dropped.UNREADABLE
        if status in _GONE:
            self.gone_at[page] = max(time, self.gone_at.get(page, 0))
            return Dropped.NOT_A_VIEW
        client = client_of(fields)
        if client[0] in self._ignored:
            return Dropped.IGNORED
        if (fields.get("user") or "").strip() not in ("", "-"):
            self.logged_in.append(len(self.page))
        if (number := self.clients.get(client)) is None:
            # Many clients have the same long user agent.
            number = self.clients[client[0], sys.intern(client[1])] = len(self.clients)
        self.client.append(number)
        self.time.append(time)
        self.page.append(page)
        self.source.append(self._source_of(fields.get("referer")))
        self.host.append(self.hosts.setdefault(host, len(self.hosts)))
        return None

    def _read_time(self, text: str) -> int:
        """Return the time. Most lines share their minute with the line before."""
        if clock := _SECONDS.match(text):
            minute, seconds, decimals, zone = clock.groups("")
            start = self._read_minute(f"{minute}00{zone}")
            return start + int(seconds + decimals[:6].ljust(6, "0"))
        return self._read_whole_time(text)

    def _read_whole_time(self, text: str) -> int:
        if self._day_first is None:
            self._day_first = shows_day_first(text)
        return read_time(text.strip("[]"), self._zone, self._day_first)

    def _source_of_uncached(self, referer: str | None) -> int:
        # Browsers cut another site's URL down to "/", which would be taken for our home page.
        path = (referer or "").split("/", 3)[3:]
        return self._locate("", "/" + path[0]).page if any(path) else -1

    def _locate_uncached(self, host: str, target: str) -> _Target:
        origin, url = split_address(_ESCAPE.sub(_percent_encoded, target)) or ("", "")
        # "-" and "_" are what servers write for a request that names none of their hosts.
        host = host_of(origin or host.strip("-_"))
        return _Target(host, url or target, self._page_at(host, url) if url else -1, is_asset(url))


def _percent_encoded(escape: re.Match[str]) -> str:
    """Return a byte that the server escaped, or that is not UTF-8, as a URL spells it."""
    return f"%{escape[1]}" if escape[1] else quote(escape[2] or escape[3], errors="surrogateescape")


def _example(file: InputFile, number: int, line: str) -> str:
    return f"For example, {file}, line {number}: {clean(line[:_EXAMPLE_LENGTH])}"
