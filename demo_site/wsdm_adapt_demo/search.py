"""The site's own search, over the index that the middleware keeps of the pages' words."""

from textwrap import shorten
from typing import NamedTuple

from wsdm_adapt.goal.text.lexicon import Lexicon
from wsdm_adapt.model import NodeView, SiteView
from wsdm_adapt_demo.chunks import chunk_passages

_MAX_QUERY = 200
_MAX_RESULTS = 10
_SNIPPET_LENGTH = 200
_SENTENCE_LENGTH = 60


class SearchMatch(NamedTuple):
    """A page that was found, with the passage that fits the query best."""

    node: NodeView
    snippet: str


def search(site: SiteView, lexicon: Lexicon, query: str) -> list[SearchMatch]:
    """Return the pages that have some form of any of the query's words, best first."""
    wanted = set(lexicon.stems_in(query[:_MAX_QUERY]))

    def merit(passage: str) -> tuple[int, bool]:
        return len(wanted.intersection(lexicon.stems_in(passage))), len(passage) > _SENTENCE_LENGTH

    results = []
    for index in lexicon.best_pages(sorted(wanted))[0][:_MAX_RESULTS].tolist():
        node = NodeView(site, index)
        passages = (passage for chunk in node.chunks for passage in chunk_passages(chunk))
        best = max(passages, key=merit, default="")
        results.append(SearchMatch(node, shorten(best, _SNIPPET_LENGTH, placeholder="…")))
    return results
