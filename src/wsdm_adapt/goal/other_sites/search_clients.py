"""Clients for SearXNG and OpenSearch endpoints. Whatever these answer is untrusted."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote, urlencode, urljoin

from lxml import etree

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.fetch import Fetched, fetch, origin_of, stays_on_origin
from wsdm_adapt.model import split_address
from wsdm_adapt.text.markup import parse_html
from wsdm_adapt.text.page import MAX_TITLE, MAX_URL, clean

MAX_RESULTS = 10
_MAX_BYTES = 2 * 2**20
_MAX_SNIPPET = 240
_FEEDS = ("application/rss+xml", "application/atom+xml")
_SEARXNG_HINTS = {
    403: ' Add "json" to search.formats in its settings.yml.',
    429: " Add this server's address to pass_ip in its limiter.toml.",
}
_PARAMETER = re.compile(r"\{([^{}?]*)(\??)\}")


class OutsideResult(NamedTuple):
    """One result from a search endpoint."""

    url: str
    title: str
    snippet: str


def ask_searxng(url: str, words: str, seconds: float, language: str = "") -> list[OutsideResult]:
    """Return a SearXNG instance's results for these words. Raises AdaptError if it fails."""
    query = urlencode({"q": words, "format": "json"})
    asked = f"{url}{'&' if '?' in url else '?'}{query}"
    # Its limiter refuses a request that lacks one of these, or that does not accept HTML.
    headers = {
        "Accept": "application/json, text/html;q=0.1",
        "Accept-Encoding": "gzip",
        "Accept-Language": language or "en",
    }
    answer = _get(asked, url, seconds, headers, _SEARXNG_HINTS)
    try:
        body = answer.body
        if answer.headers.get("Content-Encoding", "").lower() == "gzip":
            body = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(body, _MAX_BYTES)
        results = json.loads(body)["results"]
        rows = [[result.get(key) for key in ("url", "title", "content")] for result in results]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, zlib.error):
        raise AdaptError(f"{url}: the answer is not SearXNG's JSON.") from None
    return _usable(
        OutsideResult(*(part if isinstance(part, str) else "" for part in row)) for row in rows
    )


def ask_opensearch(description: str, words: str, seconds: float) -> list[OutsideResult]:
    """Return the results of the search that an OpenSearch description names.

    `seconds` is the timeout for each of two requests: the description, and the search.
    """
    url = _search_url(
        _xml(_get(description, description, seconds), description), description, words
    )
    name = url.partition("?")[0].replace(quote(words, safe=""), "…")
    feed = _xml(_get(url, name, seconds), name)
    if etree.QName(feed).localname not in ("rss", "feed", "RDF"):
        raise AdaptError(f"{name}: the answer is neither RSS nor Atom.")
    return _usable(_read_item(item, url) for item in feed.iter("{*}item", "{*}entry"))


def _get(
    url: str,
    name: str,
    seconds: float,
    headers: Mapping[str, str] | None = None,
    hints: Mapping[int, str] | None = None,
) -> Fetched:
    """Fetch a URL. Errors call it `name`, which keeps a visitor's words out of the log."""
    try:
        answer = fetch(url, limit=_MAX_BYTES, headers=headers, seconds=seconds)
    except AdaptError as error:
        cause = str(error).removeprefix(f"{url}: ").partition("?")[0]
        raise AdaptError(f"{name}: {cause.removesuffix('.')}.") from None
    if answer.status != 200:
        hint = (hints or {}).get(answer.status, "")
        raise AdaptError(f"{name}: status {answer.status}.{hint}")
    return answer


def _xml(answer: Fetched, name: str) -> etree._Element:
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    try:
        return etree.fromstring(answer.body.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise AdaptError(f"{name}: not well-formed XML: {clean(error.msg, 200)}.") from None


def _search_url(root: etree._Element, description: str, words: str) -> str:
    feeds = (
        element
        for element in root.iterfind("{*}Url")
        if element.get("type", "").partition(";")[0].strip().lower() in _FEEDS
        and "results" in (element.get("rel") or "results").split()
        and element.get("method", "get").lower() == "get"
    )
    if (feed := next(feeds, None)) is None:
        raise AdaptError(f"{description}: it describes no search by GET that gives RSS or Atom.")
    values = {
        "searchTerms": words,
        "count": str(MAX_RESULTS),
        "startIndex": feed.get("indexOffset", "1"),
        "startPage": feed.get("pageOffset", "1"),
        "language": "*",
        "inputEncoding": "UTF-8",
        "outputEncoding": "UTF-8",
    }

    def fill(parameter: re.Match[str]) -> str:
        name, is_optional = parameter.groups()
        if name not in values and not is_optional:
            raise AdaptError(f"{description}: its search needs {clean(parameter[0], 80)}.")
        return quote(values.get(name, ""), safe="")

    url = _joined(description, _PARAMETER.sub(fill, feed.get("template", "")))
    if not stays_on_origin(description, url):
        raise AdaptError(f"{description}: its search is on another origin, which is not asked.")
    return url


def _read_item(item: etree._Element, base: str) -> OutsideResult:
    links = (
        link.get("href") or link.text or ""
        for link in item.iterfind("{*}link")
        if link.get("rel", "alternate") == "alternate"
    )
    link = next(links, "").strip()
    snippet = next(_texts(item, "description", "summary", "content"), "")
    return OutsideResult(link and _joined(base, link), next(_texts(item, "title"), ""), snippet)


def _texts(item: etree._Element, *names: str) -> Iterator[str]:
    for element in item.iterchildren(*(f"{{*}}{name}" for name in names)):
        text = "".join(element.itertext())
        # RSS has HTML in its descriptions. Atom says where it has.
        if element.get("type") == "html" or etree.QName(element).localname == "description":
            root = parse_html(text.encode(), "utf-8")
            text = "" if root is None else "".join(root.itertext())
        yield text


def _joined(base: str, url: str) -> str:
    try:
        return urljoin(base, url)
    except ValueError:
        return ""


def _usable(results: Iterable[OutsideResult]) -> list[OutsideResult]:
    """Return the results with a plain http(s) address, once each, and with printable text."""
    kept: dict[str, OutsideResult] = {}
    for url, title, snippet in results:
        if url == clean(url, MAX_URL) and split_address(url) and origin_of(url):
            text = clean(title, MAX_TITLE) or clean(url, MAX_TITLE), clean(snippet, _MAX_SNIPPET)
            kept.setdefault(url, OutsideResult(url, *text))
        if len(kept) == MAX_RESULTS:
            break
    return list(kept.values())
