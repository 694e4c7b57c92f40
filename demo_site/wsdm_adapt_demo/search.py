"""The site's own search. It is the app's work: the middleware only listens in."""

import re
from textwrap import shorten
from typing import NamedTuple

from wsdm_adapt.model import NodeView, SiteView
from wsdm_adapt_demo.chunks import chunk_passages

_MAX_WORDS = 8
_MAX_RESULTS = 10
_TITLE_WEIGHT = 5
_SNIPPET_LENGTH = 200


class SearchMatch(NamedTuple):
    score: int
    node: NodeView
    snippet: str


def search(site: SiteView, query: str) -> list[SearchMatch]:
    """The pages on which each of the query's words begins some word, best first."""
    words = re.findall(r"\w+", query)[:_MAX_WORDS]
    patterns = [re.compile(rf"\b{re.escape(word)}", re.IGNORECASE) for word in words]

    def counts(text: str) -> list[int]:
        return [len(pattern.findall(text)) for pattern in patterns]

    results = []
    for node in (NodeView(site, index) for index in range(site.model.sitemap_size)):
        passages = [passage for chunk in node.chunks for passage in chunk_passages(chunk)]
        found = counts(" ".join([node.title] * _TITLE_WEIGHT + passages))
        if passages and found and all(found):
            best = max(passages, key=lambda text: (sum(map(bool, counts(text))), len(text) > 60))
            results.append(
                SearchMatch(sum(found), node, shorten(best, _SNIPPET_LENGTH, placeholder="…"))
            )
    return sorted(results, key=lambda result: -result.score)[:_MAX_RESULTS]
