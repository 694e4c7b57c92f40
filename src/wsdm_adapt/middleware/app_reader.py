"""Asks the wrapped app for pages and for an `app:` sitemap, under a name that it answers to.

Pages are asked for under the owner's own names first: the sitemap's, and `[site] hosts`. A name
that visitors use is tried only if the app rejects those, which shows that it checks the Host.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import NamedTuple, Protocol
from urllib.parse import unquote_to_bytes, urljoin, urlsplit

from wsdm_adapt.config import Config
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.http.headers import Fields
from wsdm_adapt.http.responses import REDIRECTS
from wsdm_adapt.ingest.crawl.answers import GoneError
from wsdm_adapt.ingest.crawl.apps import AppRequest
from wsdm_adapt.ingest.fetch import Fetched
from wsdm_adapt.model.urls import host_of
from wsdm_adapt.worker.jobs.pages import PageGetter, ReadingStopped
from wsdm_adapt.worker.scheduler import JobContext

_MAX_REDIRECTS = 3
_SITEMAP_SECONDS = 120
# No sitemap's document is cut short here. Its reader has limits of its own.
_SITEMAP_BYTES = 2**40
_LOCALHOST = "localhost"
_UNKNOWN_HOST = 400, 421
# An app that routes by host answers 404 under a name that it does not know.
_MISSES_PER_HOST = 4
_SERVED_HOSTS_KEPT = 8
_HOST = re.compile(r"([a-z0-9_.-]{1,253}|\[[0-9a-f:]+\])(:\d{1,5})?")

AppCall = Callable[[AppRequest], Fetched]


class AppCaller(Protocol):
    """Calls a WSGI or an ASGI app from the background, without disturbing its visitors."""

    @property
    def seconds_held(self) -> float: ...

    def open(self, context: JobContext) -> AbstractContextManager[AppCall]: ...


class AppAddress(NamedTuple):
    """Where the app is."""

    scheme: str = "http"
    host: str = _LOCALHOST
    mount: str = ""


class AppReader:
    """The adapter keeps `latest` up to date for as long as `needs_address` is true."""

    def __init__(
        self, config: Config, caller: AppCaller, is_private: Callable[[bytes, Fields], bool]
    ) -> None:
        self.latest = AppAddress()
        self.needs_address = True
        self._site = config.site
        self._caller = caller
        self._is_private = is_private
        self._sitemap_address: AppAddress | None = None
        # The names under which visitors were given pages, the first first.
        self._served: dict[str, None] = {}
        # By the sitemap's origin, the address that has given a page.
        self._proven: dict[str, AppAddress] = {}
        # By name, how far it has failed before giving any page.
        self._rejected: set[str] = set()
        self._misses: dict[str, int] = {}

    @property
    def seconds_held(self) -> float:
        """Return for how long in all our calls have kept visitors out of the app."""
        return self._caller.seconds_held

    def note_served(self, host: str) -> None:
        """Note the name under which a visitor was given a page."""
        if host not in self._served and len(self._served) < _SERVED_HOSTS_KEPT:
            self._served[host] = None
            self.needs_address = self._site.sitemap_is_in_app and not self._sitemap_address

    def fetch(self, url: str) -> bytes:
        """Return a document of the sitemap, asked for under a visitor's Host, which many repeat."""
        # The first address that works is kept, so that no later Host header alters the sitemap.
        address, self._sitemap_address = self._sitemap_address or self.latest, None
        try:
            with self._caller.open(JobContext()) as call:
                body, self._sitemap_address = self._fetch_document(call, address, url)
        except ReadingStopped:
            raise AdaptError(f"the app was never free to be asked for {url}") from None
        finally:
            self.needs_address = not (self._sitemap_address and self._served)
        return body

    @contextmanager
    def open(self, context: JobContext) -> Iterator[PageGetter]:
        """Give a way to ask for pages, for the length of one batch."""
        with self._caller.open(context) as call:
            yield partial(self._get_page, call)

    def _fetch_document(
        self, call: AppCall, address: AppAddress, url: str
    ) -> tuple[bytes, AppAddress]:
        for _ in range(_MAX_REDIRECTS + 1):
            if not url.startswith(address.mount + "/"):
                url = address.mount + url
            request = _request(address, url)._replace(
                accept="*/*", seconds=_SITEMAP_SECONDS, limit=_SITEMAP_BYTES, is_page=False
            )
            try:
                answer = call(request)
            except Exception as error:
                cause = error if isinstance(error, AdaptError) else f"the app raised {error!r}"
                raise AdaptError(f"{cause} when asked for {url}") from error
            if answer.status == 200:
                return answer.body, address
            if (moved := _redirect(answer, address)) is None:
                break
            address, url = moved
        raise AdaptError(f"the app answered {answer.status} when asked for {url} on {address.host}")

    def _get_page(self, call: AppCall, url: str, language: str) -> Fetched:
        scheme, host, path, query, _ = urlsplit(url)
        origin, url = f"{scheme}://{host}", f"{path}?{query}" if query else path
        ask = partial(self._ask, call, url, language)
        if proven := self._proven.get(origin):
            answer, address = ask(proven._replace(mount=self.latest.mount))
        else:
            answer, address = self._find_address(ask, scheme, host)
        if answer.status in _UNKNOWN_HOST:
            self._proven.pop(origin, None)
        if (moved := _redirect(answer, address)) and host_of(moved[0].host) == host_of(
            address.host
        ):
            # The caller knows the site only by the sitemap's name for it.
            answer.headers.replace_header("Location", origin + moved[1])
        if answer.status != 200:
            return answer._replace(url=origin + url)
        self._proven[origin] = address
        if self._may_repeat_forgery(answer, address, host):
            # If the app takes any name, it takes this one too, which no visitor chose.
            plain, local = ask(address._replace(host=_LOCALHOST))
            if plain.status in _UNKNOWN_HOST:
                self._rejected.add(_LOCALHOST)
            elif plain.status == 200 and local.host == _LOCALHOST:
                answer, address = plain, local
                self._proven[origin] = local
        if host_of(address.host) != host_of(host):
            # The page's links to itself must lead to the sitemap's pages, whose host is another.
            own_origin = f"{address.scheme}://{address.host}/".encode()
            answer = answer._replace(body=answer.body.replace(own_origin, b"/"))
        return answer._replace(url=origin + url)

    def _ask(
        self, call: AppCall, url: str, language: str, address: AppAddress
    ) -> tuple[Fetched, AppAddress]:
        """Return the answer and where it came from, after redirects that change only the origin."""
        for _ in range(_MAX_REDIRECTS + 1):
            request = _request(address, url)._replace(language=language)
            if self._is_private(unquote_to_bytes(url.partition("?")[0]), request.fields):
                raise GoneError("private by [privacy] is_private")
            answer = call(request)
            moved = _redirect(answer, address)
            if moved is None or moved[1] != url or moved[0] == address:
                break
            # Another site's name would be an error in the app's log.
            if not self._may_be_own(moved[0].host, address.host):
                break
            address = moved[0]
        return answer, address

    def _may_be_own(self, host: str, asked_under: str) -> bool:
        known = [asked_under, *self._site.hosts, *self._served]
        return host_of(host) in map(host_of, known)

    def _find_address(
        self, ask: Callable[[AppAddress], tuple[Fetched, AppAddress]], scheme: str, listed: str
    ) -> tuple[Fetched, AppAddress]:
        """Ask under the first name that the app does not reject."""
        names = list(self._names(listed))
        left = [name for name in names if name not in self._rejected]
        # The names take turns, a few misses each, and the safest goes first.
        left.sort(key=lambda name: self._misses.get(name, 0) // _MISSES_PER_HOST)
        # The owner may have changed the app's mind since it rejected them all.
        for name in left or names[:1]:
            answer, address = ask(AppAddress(scheme, name, self.latest.mount))
            if answer.status not in _UNKNOWN_HOST:
                is_miss = answer.status == 404 or answer.status in REDIRECTS
                self._misses[name] = self._misses.get(name, 0) + is_miss
                break
            self._rejected.add(name)
        if answer.status == 200 and names[0] not in (name, *self._rejected):
            # The safest name's misses may have been pages that are really gone.
            safest = ask(AppAddress(scheme, names[0], self.latest.mount))
            return safest if safest[0].status == 200 else (answer, address)
        return answer, address

    def _names(self, listed: str) -> Iterator[str]:
        """Yield the names that the app may have for the sitemap's host, the safest first."""
        named = [host.rpartition("//")[2].lower() for host in self._site.hosts]
        served = [host for host in map(str.lower, [*self._served]) if _HOST.fullmatch(host)]
        site = host_of(listed)
        own = [host for host in named if host_of(host) == site] or named
        spellings = [host for host in served if host_of(host) == site]
        yield from dict.fromkeys([*own, listed, *spellings])
        # Where visitors use the sitemap's host, any other name would be another site's.
        for host in () if spellings or named else served:
            # Of a wildcard such as .example.org, only the bare domain is no visitor's choice.
            labels = host.split(".")
            is_name = not host.rpartition(".")[2][:1].isdigit()
            yield from (".".join(labels[i:]) for i in range(len(labels) - 2, 0, -1) if is_name)
            yield host

    def _may_repeat_forgery(self, answer: Fetched, address: AppAddress, listed: str) -> bool:
        """Return whether the page has a name in it that a visitor may have given the sitemap."""
        asked, name = self._sitemap_address, host_of(address.host)
        if not asked or host_of(asked.host) != host_of(listed) or self._site.hosts:
            return False
        if _LOCALHOST in (name, *self._rejected):
            return False
        in_text = rb"<(?:title|h1)\b[^<]*" + re.escape(name.encode()[:32])
        return re.search(in_text, answer.body, re.IGNORECASE) is not None


def _request(address: AppAddress, url: str) -> AppRequest:
    mount = address.mount if f"{url.partition('?')[0]}/".startswith(address.mount + "/") else ""
    return AppRequest(f"{address.scheme}://{address.host}{url}", mount)


def _redirect(answer: Fetched, address: AppAddress) -> tuple[AppAddress, str] | None:
    """Return the address and the path with its query that the answer redirects to, if it does."""
    if answer.status not in REDIRECTS or not (location := answer.headers["Location"]):
        return None
    scheme, host, path, query, _ = urlsplit(urljoin(answer.url, location))
    return AppAddress(scheme, host, address.mount), f"{path}?{query}" if query else path
