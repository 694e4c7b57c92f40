"""Reading the results from a page of the site's own search."""

from typing import NamedTuple

from lxml import etree

from wsdm_adapt.text.markup import base_url, parse_html, read_tree
from wsdm_adapt.text.outline import compiled_selector
from wsdm_adapt.text.page import MAX_TITLE, PageLink, clean, resolve

_MAX_RESULTS = 50
_MAX_SNIPPET = 500

_ANCHORS = etree.XPath("descendant-or-self::a[@href]")
_TEXT = etree.XPath("descendant::text()[not(parent::script or parent::style)]")


class ListedResult(NamedTuple):
    """One result as a search page shows it."""

    url: str
    title: str
    snippet: str


class ResultsPage(NamedTuple):
    """The results and the other links of one search page."""

    results: list[ListedResult]
    # The main content's links that lead to no result.
    others: list[PageLink]


def read_results(body: bytes, charset: str | None, url: str, selector: str | None) -> ResultsPage:
    """Return the results in the elements that the selector matches.

    Without a selector, each link of the main content is a result with no snippet.
    """
    if (root := parse_html(body, charset)) is None:
        return ResultsPage([], [])
    links = read_tree(root, url).links
    if selector is None:
        return ResultsPage([ListedResult(*link, "") for link in links[:_MAX_RESULTS]], [])
    base = base_url(root, url)
    elements = compiled_selector(selector)(root)[:_MAX_RESULTS]
    listings = (_listing(element, base) for element in elements)
    results = [listing for listing in listings if listing]
    urls = {result.url for result in results}
    return ResultsPage(results, [link for link in links if link.url not in urls][:_MAX_RESULTS])


def _listing(element: etree._Element, base: str) -> ListedResult | None:
    """Return the result in an element, or None if it has no link with text.

    The first such link is the title, since a thumbnail often comes before it.
    """
    for anchor in _ANCHORS(element):
        if title := _text_of(anchor):
            snippet = _text_of(element).replace(title, " ", 1)
            url = resolve(anchor.get("href"), base)
            return ListedResult(url, title[:MAX_TITLE], snippet[:_MAX_SNIPPET])
    return None


def _text_of(element: etree._Element) -> str:
    return clean(" ".join(_TEXT(element)))
