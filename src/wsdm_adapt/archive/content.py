"""The corpus of the pages that are in the store."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TypeVar

import numpy as np

from wsdm_adapt.arrays import nest, pack_strings
from wsdm_adapt.model import Model
from wsdm_adapt.parallel import parallel_map
from wsdm_adapt.store import Database, pages
from wsdm_adapt.store.counts import SECONDS_PER_DAY
from wsdm_adapt.text import Corpus, PageText
from wsdm_adapt.text.analyser import PageAnalyser
from wsdm_adapt.text.attribute_table import pack_attributes
from wsdm_adapt.text.editions import pack_editions
from wsdm_adapt.text.site_attributes import SiteAttributes

_T = TypeVar("_T")

_FEWEST_PAGES_FOR_FORKS = 150


def build_corpus(
    db: Database, model: Model, analyser: PageAnalyser | None = None, *, most_characters: int = 0
) -> Corpus:
    """Return the corpus. `model` is the sitemap's, before any content or change."""
    with db.reading():
        headings, editions = pages.headings(db)
        ids = _stored_ids(model, headings)
        listed = _listed_attributes(model)
        if not ids:
            attributes = pack_attributes(SiteAttributes(listed).settled(), model.sitemap_size)
            empty = Corpus.empty(model.sitemap_size).to_bundle()
            return Corpus(empty | nest("attributes", attributes))
        from wsdm_adapt.text.builder import corpus_from_pages
        from wsdm_adapt.text.copies import with_canonical_copies

        def in_parallel(function: Callable[[int, PageText], _T], nodes: list[int]) -> Iterable[_T]:
            def apply(row: tuple[int, tuple[str, str, bytes]]) -> _T:
                node, packed = row
                return function(node, _with_whole_urls(pages.unpack(*packed), node, model))

            # The connection stays in this process.
            return parallel_map(apply, ((n, pages.read_packed(db, ids[n])) for n in nodes))

        # An analyser needs whole pages, which take longer to send back than to work on.
        is_worth_forks = len(ids) >= _FEWEST_PAGES_FOR_FORKS and not (analyser or most_characters)
        node_at = _LinkTargets(model)
        corpus = corpus_from_pages(
            model.sitemap_size,
            {node: model.languages[node] or headings[id].language for node, id in ids.items()},
            read=lambda node: _with_whole_urls(pages.read(db, ids[node]), node, model),
            node_at=node_at,
            analyser=analyser,
            urls={page.node: page.url for page in model.pages if page.node >= 0},
            listed=listed,
            map_pages=in_parallel if is_worth_forks else None,
            most_characters=most_characters,
        )
        seconds = pages.first_read(db)
    days = [seconds.get(ids.get(node, ""), np.inf) / SECONDS_PER_DAY for node in range(corpus.size)]
    corpus = Corpus(corpus.to_bundle() | {"first_read": np.array(days)})
    corpus = with_canonical_copies(corpus, node_at)
    nodes = {node_id: node for node, node_id in ids.items()}
    titled = [(nodes[id], page) for id, page in [*headings.items(), *editions] if id in nodes]
    return _with_editions(corpus, titled) if editions else corpus


def _listed_attributes(model: Model) -> dict[int, str]:
    listed = model.listed_attributes.get
    found = (
        (page.node, listed(page.origin + page.url) or listed(page.url)) for page in model.pages
    )
    return {node: given for node, given in found if given}


def _with_whole_urls(text: PageText, node: int, model: Model) -> PageText:
    """Name the host of a page's pictures, if the page may be offered on another of the site's."""
    if len(model.hosts) < 2 or not (page := model.page_of(node)):
        return text
    image, *pictures = (
        page.origin + url if url.startswith("/") else url
        for url in (text.attributes.image, *text.pictures)
    )
    return text._replace(attributes=text.attributes._replace(image=image), pictures=(*pictures,))


def _with_editions(corpus: Corpus, titled: list[tuple[int, PageText]]) -> Corpus:
    """Return the corpus with the titles of the pages that come in several languages.

    Such a page counts as being in no language, so that any page may link to it.
    """
    editions = pack_editions(titled)
    several = set(editions["nodes"].tolist())
    languages = ("" if node in several else each for node, each in enumerate(corpus.languages))
    changed = nest("editions", editions) | pack_strings("languages", languages)
    return Corpus(corpus.to_bundle() | changed)


def _stored_ids(model: Model, stored: Iterable[str]) -> dict[int, str]:
    """Return the id under which each node's page is stored.

    A moved page uses what was read at its old address until the new one has been seen.
    """
    ids: dict[int, str] = {}
    for node_id in sorted(stored):
        node = model.node(node_id)
        if node is not None and (node not in ids or model.node_ids[node] == node_id):
            ids[node] = node_id
    return ids


class _LinkTargets:
    def __init__(self, model: Model) -> None:
        self._model = model
        # Stored links are resolved already, so any page of a host can stand for all of them.
        self._bases = {page.origin: page for page in model.pages}
        self._match = lru_cache(maxsize=100_000)(model.match_url)

    def __call__(self, url: str, source: int) -> int | None:
        page = self._model.page_of(source)
        target = page and self._match(url, self._bases[page.origin])
        return target.node if target and target.node >= 0 else None
