"""Maps the many spellings of a URL to the one page that the sitemap lists."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from urllib.parse import parse_qsl, unquote, unquote_to_bytes, urljoin

from wsdm_adapt.globs import compile_globs
from wsdm_adapt.model.elements import Page

MAX_URL_LENGTH = 4096

# A path that starts with "//" or "/\" would lead a browser to another site.
_ADDRESS = re.compile(
    r"(https?://[^\x00-\x20/?#\\@\"'<>]+)?((?!/[/\\])/[^\x00-\x1f\x7f#]*|\?[^\x00-\x1f\x7f#]*|)"
    r"(?:#.*)?",
    re.IGNORECASE,
)

Query = tuple[tuple[str, str], ...]


def split_address(address: str) -> tuple[str, str] | None:
    """Return the origin (or "") and the path with its query; None if no link may be made of it."""
    found = _ADDRESS.fullmatch(address) if len(address) <= MAX_URL_LENGTH else None
    if found is None or not (found[1] or found[2]):
        return None
    origin, url = found.groups("")
    return origin, url if url[:1] == "/" else "/" + url


def decode_path(url: str) -> bytes:
    """Return the URL's path, percent-decoded and without the query."""
    path = url.partition("?")[0].encode(errors="replace")
    return unquote_to_bytes(path) if b"%" in path else path


def stem_of(path: bytes) -> bytes:
    """Return what `/x/index.html`, `/x/` and `/x` have in common."""
    return path.removesuffix(b"/index.html").removesuffix(b"/")


@lru_cache(maxsize=1024)
def host_of(origin: str) -> str:
    """Return the site that an origin or a Host header names.

    Scheme and port are dropped, because proxies change them at will.
    """
    host = re.sub(r":\d*\Z", "", origin.rpartition("//")[2].lower())
    if not host.isascii():
        labels = host.split(".")
        host = ".".join(
            x if x.isascii() else "xn--" + x.encode("punycode").decode() for x in labels
        )
    return host.removeprefix("www.").removesuffix(".")


def query_of(url: str) -> bytes:
    return url.partition("?")[2].encode(errors="replace")


def _parse_query(query: bytes) -> Query:
    """Return the query's keys and values, sorted."""
    # Latin-1 keeps every byte, so that values compare alike whatever their real encoding.
    pairs = parse_qsl(query.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
    return tuple(sorted(pairs))


class Rewrites:
    """The owner's rules that map a family of URLs to one page.

    A `*` in a target repeats what its pattern's `*` matched.
    """

    def __init__(self, targets: Mapping[str, str]) -> None:
        self._any = compile_globs(targets)
        self._rules = [
            (compile_globs([pattern]), unquote(pattern).split("*"), target)
            for pattern, target in targets.items()
        ]

    def targets(self, url: str) -> Iterator[str]:
        """Yield the target of each rule that matches, first without the query and then with it."""
        for spelling in (url.partition("?")[0], url) if "?" in url else (url,):
            if not self._any(spelling):
                continue
            text = unquote(spelling)
            for fits, literals, target in self._rules:
                if fits(spelling):
                    wild = text[len(literals[0]) : len(text) - len(literals[-1])]
                    yield target.replace("*", wild.replace("%", "%25"))


class UrlIndex:
    """Finds the page at a URL.

    `add` fills it while a model is built, and it is only read after that.

    Pages are filed by the stem of their path. Those that share one are told apart by their host,
    if the sitemap has several; then by the query keys that it uses anywhere, so that `utm_source`
    makes no difference; and last by the exact path.
    """

    def __init__(
        self, hosts: frozenset[str], rewrite: Mapping[str, str], served: Iterable[str] = ()
    ) -> None:
        """Start an empty index.

        `hosts` are the sitemap's. `served`, if there are any, are the only ones adapted.
        """
        self.hosts = hosts
        self.served = frozenset(map(host_of, served))
        self._by_host = len(hosts) > 1
        self._rewrites = Rewrites(rewrite) if rewrite else None
        # Nearly every stem has one page and no query, and then needs no more than this.
        self._by_stem: dict[bytes, Page | dict[tuple[str, Query], list[Page]]] = {}
        self._query_keys: set[str] = set()
        # By the sitemap's own spelling of path and query, where that needs no host to go by.
        self.as_listed: dict[str, Page] = {}

    def add(self, page: Page) -> Page:
        """Index the page, and return the page that has its URL: an earlier one for a duplicate."""
        holder = self._file_under_stem(page)
        if holder is page and not self._by_host:
            self.as_listed[page.url] = page
        return holder

    def _file_under_stem(self, page: Page) -> Page:
        stem = stem_of(page.path)
        family = self._by_stem.get(stem)
        if family is None and not self._by_host and "?" not in page.url:
            self._by_stem[stem] = page
            return page
        if not isinstance(family, dict):
            family = self._by_stem[stem] = {("", ()): [family]} if family else {}
        query = _parse_query(query_of(page.url)) if "?" in page.url else ()
        self._query_keys.update(key for key, _ in query)
        siblings = family.setdefault((host_of(page.origin) if self._by_host else "", query), [])
        for sibling in siblings:
            if sibling.path == page.path:
                return sibling
        siblings.append(page)
        return page

    def match(self, host: str, path: bytes, query: bytes) -> Page | None:
        """Return the page for a request's host, percent-decoded path and raw query."""
        if self._rewrites is not None:
            return self._match_rewritten(self._rewrites, host, path, query)
        # Every request pays for these lines, so `stem_of` is spelled out.
        family = self._by_stem.get(path.removesuffix(b"/index.html").removesuffix(b"/"))
        if family is None or (type(family) is Page and not (query and self._query_keys)):
            return family
        return self.listed(host, path, query)

    def match_served(self, host: str, path: bytes, query: bytes) -> Page | None:
        """Return what `match` does, but only for one of the served hosts."""
        page = self.match(host, path, query)
        return page if page and host_of(host) in self.served else None

    def listed(self, host: str, path: bytes, query: bytes = b"") -> Page | None:
        """Return the page at this URL or an alias of it, leaving rewrites aside."""
        family = self._by_stem.get(stem_of(path))
        if family is None:
            return None
        keys = self._query_keys
        kept = tuple(p for p in _parse_query(query) if p[0] in keys) if query and keys else ()
        if isinstance(family, Page):
            return None if kept else family
        siblings = family.get((host_of(host) if self._by_host else "", kept), ())
        return next((p for p in siblings if p.path == path), siblings[0]) if siblings else None

    def _match_rewritten(
        self, rewrites: Rewrites, host: str, path: bytes, query: bytes
    ) -> Page | None:
        page = self.listed(host, path, query)
        if page is not None and query == query_of(page.url):
            return page
        url = path.decode(errors="replace").replace("%", "%25").replace("?", "%3F")
        for target in rewrites.targets(url + "?" + query.decode("latin-1") if query else url):
            if rewritten := self.listed(host, decode_path(target), query_of(target)):
                return rewritten
        return page

    def match_url(self, url: str, base: Page | None = None) -> Page | None:
        """Return the page at a URL, which is a link on the page `base` if that is given."""
        address = _resolve(url.strip(), base)
        if address is None:
            return None
        origin, url = address
        path, query = decode_path(url), query_of(url)
        if origin:
            is_known = host_of(origin) in self.hosts or host_of(origin) in self.served
            is_foreign = not is_known and (base is not None or self.served)
            return None if is_foreign else self.match(origin, path, query)
        if not self._by_host:
            return self.match("", path, query)
        pages = [page for host in self.hosts if (page := self.match(host, path, query))]
        return pages[0] if len(pages) == 1 else None


def _resolve(url: str, base: Page | None) -> tuple[str, str] | None:
    """Return the origin and the path of a link on the page `base`."""
    if url.startswith("//"):
        return split_address("https:" + url)
    if base is None:
        return split_address(url)
    # Most links need no joining, which is slow.
    if url.startswith("/") and "/." not in url:
        return split_address(base.origin + url)
    try:
        return split_address(urljoin(base.origin + base.url, url))
    except ValueError:
        return None
