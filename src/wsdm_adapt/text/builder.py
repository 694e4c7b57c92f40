"""Building a corpus from pages, holding one page's text at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np
from scipy import sparse

from wsdm_adapt.arrays import Bundle, Ints, nest, pack_strings, pointers
from wsdm_adapt.places import Place
from wsdm_adapt.text.analyser import PageAnalyser
from wsdm_adapt.text.attribute_table import pack_attributes
from wsdm_adapt.text.boilerplate import Boilerplate
from wsdm_adapt.text.corpus import FIELDS, Corpus
from wsdm_adapt.text.layout import Layouts
from wsdm_adapt.text.menu_table import MenuBuilder
from wsdm_adapt.text.page import PageText
from wsdm_adapt.text.page_kinds import PageKinds
from wsdm_adapt.text.place_table import pack_places
from wsdm_adapt.text.site_attributes import SiteAttributes
from wsdm_adapt.text.titles import PageNames, distinct_titles, site_name_in
from wsdm_adapt.text.vectors import duplicate_groups, latent_vectors, tf_idf
from wsdm_adapt.text.versions import find_versions
from wsdm_adapt.text.words import TermNumbers, count_words, likeliest_language

_SAMPLE_PAGES = 200
_FEWEST_PAGES_OF_A_LANGUAGE = 3
_TITLE_WEIGHT = 3
_OPENING_CHARACTERS = 600
_HEADING_TAGS = {"h1", "h2", "h3", "h4"}

_Row = tuple[Ints, Ints]  # terms and their counts


def corpus_from_pages(
    size: int,
    languages: Mapping[int, str],
    read: Callable[[int], PageText],
    node_at: Callable[[str, int], int | None],
    *,
    analyser: PageAnalyser | None = None,
    urls: Mapping[int, str] | None = None,
    listed: Mapping[int, str] | None = None,
) -> Corpus:
    """Return the corpus of a site with `size` nodes.

    `languages` has the language, or "", of each node that `read` can give a page for.
    `node_at(url, source)` is the node that a link on the page of `source` leads to.
    An `analyser` is shown each page. `urls`, by node, tell which pages may share a template.
    `listed` has the attributes that the sitemap gives each node.
    """
    nodes = sorted(languages)
    if not nodes:
        return Corpus.empty(size)
    vocabulary: dict[str, int] = {}
    readers = _language_readers(languages, read, vocabulary)
    urls = urls or {}
    versions = find_versions(urls)
    names: dict[int, PageNames] = {}
    selected_titles: dict[int, str] = {}
    links: list[dict[int, str]] = []
    rows: defaultdict[str, list[_Row]] = defaultdict(list)
    anchors: defaultdict[int, list[str]] = defaultdict(list)
    frame_links = Counter[str]()
    attributes = SiteAttributes(listed or {})
    menus = MenuBuilder(size, node_at)
    places: dict[int, Place] = {}
    selected: defaultdict[str, dict[int, Place]] = defaultdict(dict)
    for node in nodes:
        language, url = _primary(languages[node]), urls.get(node, "")
        layouts, boilerplate, kinds, term_numbers = readers[language]
        place, page = layouts.content_of(whole := read(node))
        if place:
            places[node] = place
        if (outline := page.outline) and outline.selected:
            selected[outline.selector][node] = Place(outline.selected, is_required=True)
        page = boilerplate.remove_from(page)
        heading = boilerplate.own_heading(page)
        if analyser:
            every = (
                (node_at(each.url, node), each.text) for each in whole.links + whole.menu_links
            )
            analyser.add_frame(node, site_name_in(whole.title, page.title), every)
        names[node] = PageNames(url, page.title, heading, (language, versions.get(node)))
        own = page.attributes._replace(
            heading=page.attributes.heading or heading,
            kind=page.attributes.kind or kinds.kind_of(page, url, page.attributes.types),
        )
        attributes.add(node, language, page._replace(attributes=own))
        if own.title:
            selected_titles[node] = own.title
        for field, text in _fields_of(page, own.title or page.title or heading).items():
            rows[field].append(_count_terms(text, term_numbers))
        frame_links.update({url for url, _ in whole.links} - {url for url, _ in page.links})
        targets: dict[int, str] = {}
        for url, text in page.links:
            target = node_at(url, node)
            if target is not None and target != node and not targets.get(target):
                targets[target] = text
        links.append(targets)
        if whole.passages or whole.links or whole.menu_links:
            around = {link.url for link in whole.links} - {link.url for link in page.links}
            menus.add(node, around.union(link.url for link in whole.menu_links))
        for target, text in targets.items():
            anchors[target].append(text)
        if analyser:
            analyser.add(node, page, term_numbers, targets)
    for node in nodes:
        term_numbers = readers[_primary(languages[node])][-1]
        rows["anchors"].append(_count_terms(" ".join(anchors.pop(node, ())), term_numbers))
    counts = {field: _matrix(rows.pop(field), len(vocabulary)) for field in list(rows)}
    del (
        readers,
        term_numbers,
    )  # They hold every word of the site, and what follows needs the memory.
    in_frame = {node_at(url, nodes[0]) for url, n in frame_links.items() if 2 * n > len(nodes)}
    titles = distinct_titles(names) | selected_titles
    tables = {f"selected.{number}": found for number, found in enumerate(selected.values())}
    place_arrays = pack_strings("selectors", selected)
    for name, found in (tables | {"places": places}).items():
        place_arrays |= nest(name, pack_places(found, urls, size))
    return Corpus(
        {
            **place_arrays,
            **nest("menus", menus.arrays()),
            **nest("attributes", pack_attributes(attributes.settled(), size)),
            **pack_strings("titles", (titles.get(node, "") for node in range(size))),
            **pack_strings("languages", (languages.get(node, "") for node in range(size))),
            "link_source": np.array(nodes, np.int32).repeat([len(row) for row in links]),
            "link_target": np.array([target for row in links for target in row], np.int32),
            **pack_strings("link_text", (text for row in links for text in row.values())),
            **pack_strings("terms", vocabulary),
            **_word_arrays(size, np.array(nodes), counts),
            "is_linked_everywhere": np.isin(
                np.arange(size), [n for n in in_frame if n is not None]
            ),
            **nest("lexicon", analyser.arrays(list(vocabulary)) if analyser else {}),
        }
    )


def _primary(language: str) -> str:
    return language.partition("-")[0].lower()


def _language_readers(
    languages: Mapping[int, str], read: Callable[[int], PageText], vocabulary: dict[str, int]
) -> dict[str, tuple[Layouts, Boilerplate, PageKinds, TermNumbers]]:
    """Return what reads each language, which has its own menus, footer and stemmer."""
    groups = defaultdict(list)
    for node in sorted(languages):
        groups[_primary(languages[node])].append(node)
    whole_site = cache(lambda: _sample(sorted(languages), read))
    readers = {}
    for language, nodes in groups.items():
        sample = _sample(nodes, read)
        enough = len(nodes) >= _FEWEST_PAGES_OF_A_LANGUAGE
        spoken = language or likeliest_language(_text_of(page)[:2000] for page in sample)
        sample = sample if enough else whole_site()
        readers[language] = (
            Layouts(sample),
            Boilerplate(sample),
            PageKinds(sample),
            TermNumbers(spoken, vocabulary),
        )
    return readers


def _sample(nodes: Sequence[int], read: Callable[[int], PageText]) -> list[PageText]:
    return [read(node) for node in np.random.default_rng(0).permutation(nodes)[:_SAMPLE_PAGES]]


def _text_of(page: PageText) -> str:
    return " ".join(passage.text for passage in page.passages)


def _fields_of(page: PageText, title: str) -> dict[str, str]:
    text = _text_of(page)
    headings = (
        words for each in page.passages for tag, words in each.marked if tag in _HEADING_TAGS
    )
    return {
        "title": title,
        "text": text,
        "opening": text[:_OPENING_CHARACTERS],
        "headings": " ".join(headings),
    }


def _count_terms(text: str, term_numbers: TermNumbers) -> _Row:
    words = count_words(text)
    terms = np.fromiter(map(term_numbers.__getitem__, words), np.int32, len(words))
    counts = np.fromiter(words.values(), np.int32, len(words))
    return terms[terms >= 0], counts[terms >= 0]


def _matrix(rows: list[_Row], term_count: int) -> sparse.csr_array:
    terms, counts = map(np.concatenate, zip(*rows, strict=True))
    ptr = pointers(np.array([len(row) for row, _ in rows])).astype(np.int32)
    matrix = sparse.csr_array((counts, terms, ptr), shape=(len(rows), max(term_count, 1)))
    matrix.sum_duplicates()  # several words may have one stem
    return matrix


def _word_arrays(size: int, nodes: Ints, counts: Mapping[str, sparse.csr_array]) -> Bundle:
    texts = counts["text"]
    # A copy often has a title of its own, such as "Print version".
    originals = duplicate_groups(tf_idf(texts))
    weights = tf_idf(counts["title"] * _TITLE_WEIGHT + texts)
    latent = latent_vectors(weights)

    word_counts = np.zeros(size, np.int32)
    word_counts[nodes] = texts.sum(axis=1)
    vectors = np.zeros((size, latent.shape[1]), np.float32)
    vectors[nodes] = latent
    duplicate_of = np.arange(size, dtype=np.int32)
    duplicate_of[nodes] = nodes[originals]
    arrays = _term_arrays(size, nodes, weights)
    for field in FIELDS:
        arrays |= nest(field, _term_arrays(size, nodes, tf_idf(counts[field])))
    return arrays | {"vectors": vectors, "duplicate_of": duplicate_of, "word_counts": word_counts}


def _term_arrays(size: int, nodes: Ints, weights: sparse.csr_array) -> Bundle:
    lengths = np.zeros(size, np.int32)
    lengths[nodes] = np.diff(weights.indptr)
    return {
        "term_ptr": pointers(lengths).astype(np.int32),
        "term_ids": weights.indices,
        "term_weights": weights.data,
    }
