"""Picks people's page views out of access logs, and forms sessions from them.

Addresses go no further than memory.
"""

import re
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
from wsdm_adapt.ingest.logs.formats import Client, Fields, Parser, client_of, method_and_target
from wsdm_adapt.ingest.times import MICROSECONDS, read_time
from wsdm_adapt.model import host_of, split_address
from wsdm_adapt.text.page import clean

_MAX_VIEWS = 50_000_000
_LONGEST_LINE = 65_536
_CACHE_SIZE = 1 << 17

_ASSET = re.compile(
    r"\.(?:a?png|avi|avif|bmp|bz2|css|csv|deb|dmg|docx?|eot|exe|gem|gif|t?gz|ico|iso|jar|jpe?g"
    r"|m?js|json|map|mov|mp[34g]|mpeg|og[gv]|otf|pdf|pptx?|ps|rar|rpm|rss|atom|svg|swf|tar|tiff?"
    r"|ttf|txt|wasm|wav|web[mp]|webmanifest|woff2?|xbm|xlsx?|xml|xz|zip|7z)$|/(?:feed|rss)/?$",
    re.IGNORECASE,
)
_ESCAPE = re.compile(r'\\x([0-9A-Fa-f]{2})|\\(["\\])|([\udc80-\udcff])')
_VIEWED = ("200", "304")
_GONE = ("301", "308", "401", "403", "404", "410")


# No person does either: it is a crawler that calls itself a browser.
_MAX_SESSION_VIEWS = 500
_MIN_VIEWS_FOR_RATE_CHECK = 30  # views, at more than one a second

# Below these, one busy address may well be one person.
_SHARED_ADDRESS_VIEWS = 50
_SHARED_ADDRESS_AGENTS = 5
_PROXY_AGENTS = 20


class Dropped(StrEnum):
    """The reasons for which a line of a log is not imported."""

    UNREADABLE = "unreadable"
    NOT_A_VIEW = "not_a_view"
    ASSET = "asset"
    BOT = "bot"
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
    """Gathers one entry in each of `client`, `time`, `page` and `host` for every page view.

    `client` and `host` hold numbers from `clients` and `hosts`.
    `page_at(host, url)` numbers a URL, or gives -1 if it is not a page.
    """

    def __init__(
        self,
        parse: Parser,
        page_at: Callable[[str, str], int],
        zone: tzinfo = UTC,
        ignored_addresses: Collection[str] = (),
    ) -> None:
        self.client, self.time, self.page, self.host = (array(code) for code in "iqii")
        self.clients: dict[Client, int] = {}
        self.hosts: dict[str, int] = {"": 0}
        self.robots: set[Client] = set()  # the clients that asked for robots.txt
        self.gone_at: dict[int, int] = {}  # by page, when it was last refused or moved
        self.logged_in = array("q")  # positions of the views that came with a user name
        self.asset_referers: Counter[str] = Counter()  # by origin
        self.lines = 0
        self.dropped: Counter[Dropped] = Counter()
        self.unmatched = Tally()
        self._parse = parse
        self._page_at = page_at
        self._ignored = set(ignored_addresses)
        self._locate = lru_cache(_CACHE_SIZE)(self._locate_uncached)
        self._is_bot = lru_cache(_CACHE_SIZE)(lambda agent: agent == "-" or is_bot(agent))
        self._read_time = lru_cache(4096)(lambda text: read_time(text.strip("[]"), zone))

    def read(self, file: InputFile) -> None:
        """Add the file's page views. Raises an error if most of its lines cannot be read."""
        number = lines = unreadable = first_unreadable = 0
        for batch in file.batches():
            for line in batch.removesuffix("\n").split("\n"):
                number += 1
                line = line.lstrip("\0\ufeff \t")
                if not line or line[0] == "#":
                    continue
                lines += 1
                fields = self._parse(line) if len(line) <= _LONGEST_LINE else None
                reason = self._add_request(fields) if fields else Dropped.UNREADABLE
                if reason:
                    self.dropped[reason] += 1
                if reason is Dropped.UNREADABLE:
                    unreadable += 1
                    first_unreadable = first_unreadable or number
            if len(self.page) > _MAX_VIEWS:
                raise file.error(number, f"over {_MAX_VIEWS:,} page views. Import fewer at a time.")
        self.lines += lines
        if unreadable * 2 > lines:
            raise AdaptError(
                f"{file}: {unreadable:,} of {lines:,} lines, from line {first_unreadable} on,"
                " cannot be read as requests with an address, a time and a URL."
                " Give the server's format string with --format."
            )

    def views(self, chosen: Bools) -> tuple[Ints, Ints, Ints]:
        """Return the clients, times and pages of the chosen views."""
        client, time, page = map(np.asarray, (self.client, self.time, self.page))
        return client[chosen], time[chosen], page[chosen]

    def _add_request(self, fields: Fields) -> Dropped | None:
        """Keep the request if it is a person's page view, or else return the reason why not."""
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
            time = self._read_time(fields["time"])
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
        self.client.append(self.clients.setdefault(client, len(self.clients)))
        self.time.append(time)
        self.page.append(page)
        self.host.append(self.hosts.setdefault(host, len(self.hosts)))
        return None

    def _locate_uncached(self, host: str, target: str) -> _Target:
        origin, url = split_address(_ESCAPE.sub(_percent_encoded, target)) or ("", "")
        # "-" and "_" are what servers write for a request that names none of their hosts.
        host = host_of(origin or host.strip("-_"))
        return _Target(host, url or target, self._page_at(host, url) if url else -1, is_asset(url))


def _percent_encoded(escape: re.Match[str]) -> str:
    """Return a byte that the server escaped, or that is not UTF-8, as a URL spells it."""
    return f"%{escape[1]}" if escape[1] else quote(escape[2] or escape[3], errors="surrogateescape")


class LogSessions(NamedTuple):
    """Views as columns. Sessions are numbered from 0, and sorted with their views."""

    session: Ints
    time: Ints
    page: Ints


def human_views(scan: LogScan, hosts: Collection[str]) -> Bools:
    """Return which of the scan's views were of these hosts, and not by a reader of robots.txt.

    The others are counted in `scan.dropped`.
    """
    is_ours = np.array([not host or host in hosts for host in scan.hosts])[scan.host]
    named = [host for host in scan.hosts if host]
    if not hosts or (len(named) == 1 and not is_ours.any()):
        is_ours[:] = True  # The one host in the log is this site under another name.
    is_robot = np.array([client in scan.robots for client in scan.clients], bool)[scan.client]
    _refuse_proxies(scan, is_ours)
    scan.dropped[Dropped.OTHER_HOST] += int((~is_ours).sum())
    scan.dropped[Dropped.BOT] += int((is_ours & is_robot).sum())
    kept: Bools = is_ours & ~is_robot
    return kept


def form_sessions(scan: LogScan, kept: Bools, idle_seconds: float) -> LogSessions:
    """Group the kept views into sessions, dropping repeated lines and crawlers.

    A session is the views of one address and user agent, up to an idle spell.
    """
    client, time, page = scan.views(kept)
    # The same line comes twice when a log is given both plain and gzipped.
    alike = np.lexsort((page, time, client))
    is_first = _changes(client[alike]) | _changes(time[alike]) | _changes(page[alike])
    distinct = np.sort(alike[is_first])
    scan.dropped[Dropped.REPEATED] += len(time) - len(distinct)

    order = distinct[np.lexsort((time[distinct], client[distinct]))]
    client, time, page = client[order], time[order], page[order]
    starts = _changes(client) | (np.diff(time, prepend=0) > idle_seconds * MICROSECONDS)
    session = starts.cumsum() - 1
    length = np.bincount(session)
    first = np.flatnonzero(starts)
    seconds = (time[first + length - 1] - time[first]) / MICROSECONDS
    is_robot = (length > _MAX_SESSION_VIEWS) | (
        (length >= _MIN_VIEWS_FOR_RATE_CHECK) & (length > seconds + 1)
    )
    human = ~is_robot[session]
    scan.dropped[Dropped.BOT] += int((~human).sum())
    return LogSessions(starts[human].cumsum() - 1, time[human], page[human])


def _changes(values: Ints) -> Bools:
    """Return, for each value, whether it differs from the one before."""
    changes: Bools = np.diff(values, prepend=-1) != 0
    return changes


def _refuse_proxies(scan: LogScan, counted: Bools) -> None:
    """Raise an error if most views come from addresses that many visitors seem to share."""
    views_by_client = np.bincount(np.asarray(scan.client)[counted], minlength=len(scan.clients))
    views: Counter[str] = Counter()
    agents: Counter[str] = Counter()
    for (address, _), count in zip(scan.clients, views_by_client.tolist(), strict=True):
        views[address] += count
        agents[address] += count > 0
    suspects = {address for address, count in agents.items() if count >= _PROXY_AGENTS}
    for address, count in views.most_common(1):
        if count >= _SHARED_ADDRESS_VIEWS or agents[address] >= _SHARED_ADDRESS_AGENTS:
            suspects.add(address)
    share = sum(views[address] for address in suspects) / max(views.total(), 1)
    if share > 0.5:
        busiest = clean(max(suspects, key=views.__getitem__), 60)
        source = f"one address, {busiest}" if len(suspects) == 1 else f"addresses like {busiest}"
        raise AdaptError(
            f"{share:.0%} of the page views come from {source}, so visitors cannot be told apart."
            " If that is a proxy, name the field with the visitor's address, as in"
            " --forwarded-for X-Forwarded-For. If it is a robot, add"
            f" --ignore-address {busiest}"
        )
