"""Building a corpus from pages, holding one page's text at a time."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from wsdm_adapt.arrays import (
    Bools,
    Bundle,
    Ints,
    PackedStrings,
    nest,
    pack_strings,
    pointers,
    unnest,
)
from wsdm_adapt.memory import return_freed_memory
from wsdm_adapt.places import Place
from wsdm_adapt.text.analyser import PageAnalyser
from wsdm_adapt.text.attribute_table import AttributeTable, pack_attributes
from wsdm_adapt.text.boilerplate import Boilerplate
from wsdm_adapt.text.corpus import FIELDS, Corpus
from wsdm_adapt.text.layout import Layouts
from wsdm_adapt.text.menu_table import MenuBuilder
from wsdm_adapt.text.page import PageText, Passage
from wsdm_adapt.text.page_kinds import PageKinds
from wsdm_adapt.text.place_table import pack_places
from wsdm_adapt.text.site_attributes import SiteAttributes, opening_of
from wsdm_adapt.text.titles import PageNames, distinct_titles, site_name_in
from wsdm_adapt.text.vectors import (
    duplicate_groups,
    latent_vectors,
    remove_product_template,
    tf_idf,
)
from wsdm_adapt.text.versions import find_versions
from wsdm_adapt.text.words import TermNumbers, count_words, likeliest_language

_SAMPLE_PAGES = 200
_FEWEST_PAGES_OF_A_LANGUAGE = 3
_TITLE_WEIGHT = 3
_MANY_ENTRIES = 1_000_000
_OPENING_CHARACTERS = 600
_HEADING_TAGS = {"h1", "h2", "h3", "h4"}


class _Templates(NamedTuple):
    """What the pages of one language share, such as their menus and footer."""

    layouts: Layouts
    boilerplate: Boilerplate
    kinds: PageKinds
    # The language that they declare, or else the one that they seem to be in.
    spoken: str


class _OwnContent(NamedTuple):
    """What a corpus takes from one page, without what its templates gave it."""

    # With no passages, links or outline.
    page: PageText
    heading: str
    opening: str
    place: Place | None
    # The owner's selector, and the place that it gave.
    selected: tuple[str, Place] | None
    # By field.
    words: dict[str, Counter[str]]
    # The text of its link to each node.
    targets: dict[int, str]
    # The URLs of the links around its content, if those were read.
    menu: set[str] | None
    # For an analyser, the page as it was stored, and with only its own text.
    texts: tuple[PageText, PageText] | None


# Applies a function to each of these nodes and its page, in order.
_MapPages = Callable[[Callable[[int, PageText], _OwnContent], list[int]], Iterable[_OwnContent]]


class _TermRows:
    """Gathers rows of term counts, in buffers that grow without being copied."""

    def __init__(self) -> None:
        self._ptr, self._terms, self._counts = array("i", [0]), array("i"), array("i")

    def add(self, words: Counter[str], term_numbers: TermNumbers) -> None:
        terms = np.fromiter(map(term_numbers.__getitem__, words), np.intc, len(words))
        counts = np.fromiter(words.values(), np.intc, len(words))
        self._terms.frombytes(terms[terms >= 0].tobytes())
        self._counts.frombytes(counts[terms >= 0].tobytes())
        self._ptr.append(len(self._terms))

    def matrix(self, term_count: int) -> sparse.csr_array:
        arrays = np.asarray(self._counts), np.asarray(self._terms), np.asarray(self._ptr)
        matrix = sparse.csr_array(arrays, shape=(len(self._ptr) - 1, max(term_count, 1)))
        matrix.sum_duplicates()  # several words may have one stem
        return matrix


def corpus_from_pages(
    size: int,
    languages: Mapping[int, str],
    read: Callable[[int], PageText],
    node_at: Callable[[str, int], int | None],
    *,
    analyser: PageAnalyser | None = None,
    urls: Mapping[int, str] | None = None,
    listed: Mapping[int, str] | None = None,
    most_characters: int = 0,
    map_pages: _MapPages | None = None,
) -> Corpus:
    """Return the corpus of a site with `size` nodes.

    `languages` has the language, or "", of each node that `read` can give a page for.
    `node_at(url, source)` is the node that a link on the page of `source` leads to.
    An `analyser` is shown each page. `urls`, by node, tell which pages may share a template.
    `listed` has the attributes that the sitemap gives each node.
    With `most_characters`, only so much of the start of each page's own text is read.
    `map_pages` may do the work on single pages in other processes, in place of `read`.
    """
    nodes = sorted(languages)
    if not nodes:
        return Corpus.empty(size)
    urls = urls or {}
    templates = _templates_by_language(languages, read)

    def own_content(node: int, whole: PageText) -> _OwnContent:
        shared = templates[_primary(languages[node])]
        content = _own_content(node, whole, urls.get(node, ""), shared, node_at, most_characters)
        return content if analyser else content._replace(texts=None)

    contents = (
        map_pages(own_content, nodes) if map_pages else map(own_content, nodes, map(read, nodes))
    )
    spoken = {language: each.spoken for language, each in templates.items()}
    collector = _PageCollector(size, languages, spoken, node_at, analyser, urls, listed or {})
    for node, content in zip(nodes, contents, strict=True):
        collector.add(node, content)
    counts = collector.term_counts()
    arrays = collector.arrays()
    if analyser:
        analyser.end_pages(PackedStrings(arrays, "terms"))
    del collector  # It holds every word of the site, and what follows needs the memory.
    # A site this large is never built in a worker, whose requests would feel the pause.
    tidy = return_freed_memory if counts["text"].nnz > _MANY_ENTRIES else lambda: None
    tidy()
    is_for_sale = AttributeTable(unnest("attributes", arrays)).for_sale()[nodes]
    language_of = np.array([_primary(languages[node]) for node in nodes])
    shops = [is_for_sale & (language_of == language) for language in templates]
    arrays |= _word_arrays(size, np.array(nodes), counts, shops)
    if analyser:
        tidy()
        arrays |= nest("lexicon", analyser.arrays())
    return Corpus(arrays)


def _own_content(
    node: int,
    whole: PageText,
    url: str,
    templates: _Templates,
    node_at: Callable[[str, int], int | None],
    most_characters: int,
) -> _OwnContent:
    """Return what is a page's own. This depends on no other page's result."""
    place, page = templates.layouts.content_of(whole)
    page = templates.boilerplate.remove_from(page)
    heading, own = templates.boilerplate.own_heading(page), page.attributes
    own = own._replace(
        heading=own.heading or heading,
        kind=own.kind or templates.kinds.kind_of(page, url, own.types),
    )
    if most_characters:
        page = page._replace(passages=tuple(_leading(page.passages, most_characters)))
    fields = _fields_of(page, own.title or page.title or heading)
    targets: dict[int, str] = {}
    for link in page.links:
        target = node_at(link.url, node)
        if target is not None and target != node and not targets.get(target):
            targets[target] = link.text
    frame = {link.url for link in whole.links} - {link.url for link in page.links}
    is_read = whole.passages or whole.links or whole.menu_links
    selected = None
    if page.outline and page.outline.selected:
        selected = page.outline.selector, Place(page.outline.selected, is_required=True)
    return _OwnContent(
        page=PageText(page.title, attributes=own, pictures=page.pictures),
        heading=heading,
        opening="" if own.kind else opening_of(page),
        place=place,
        selected=selected,
        words={field: count_words(text) for field, text in fields.items()},
        targets=targets,
        menu=frame.union(link.url for link in whole.menu_links) if is_read else None,
        texts=(whole, page),
    )


class _PageCollector:
    """Gathers a site's pages, in node order. `spoken` has the stemmer's language for each."""

    def __init__(
        self,
        size: int,
        languages: Mapping[int, str],
        spoken: Mapping[str, str],
        node_at: Callable[[str, int], int | None],
        analyser: PageAnalyser | None,
        urls: Mapping[int, str],
        listed: Mapping[int, str],
    ) -> None:
        self._size, self._languages, self._urls = size, languages, urls
        self._node_at, self._analyser = node_at, analyser
        self._vocabulary: dict[str, int] = {}
        self._term_numbers = {key: TermNumbers(spoken[key], self._vocabulary) for key in spoken}
        self._rows: defaultdict[str, _TermRows] = defaultdict(_TermRows)
        self._versions = find_versions(urls)
        self._names: dict[int, PageNames] = {}
        self._selected_titles: dict[int, str] = {}
        self._attributes = SiteAttributes(listed)
        self._places: dict[int, Place] = {}
        self._selected: defaultdict[str, dict[int, Place]] = defaultdict(dict)
        self._link_source, self._link_target = array("i"), array("i")
        self._link_text: list[str] = []
        # Most links to a page have the same text, which is then kept once.
        self._distinct_texts: dict[str, str] = {}
        self._menus = MenuBuilder(size, node_at)

    def add(self, node: int, content: _OwnContent) -> None:
        language, url = _primary(self._languages[node]), self._urls.get(node, "")
        term_numbers, page = self._term_numbers[language], content.page
        if content.place:
            self._places[node] = content.place
        if content.selected:
            selector, place = content.selected
            self._selected[selector][node] = place
        group = language, self._versions.get(node)
        self._names[node] = PageNames(url, page.title, content.heading, group)
        self._attributes.add(node, language, page, content.opening)
        if page.attributes.title:
            self._selected_titles[node] = page.attributes.title
        for field, counted in content.words.items():
            self._rows[field].add(counted, term_numbers)
        self._add_links(node, content)
        if self._analyser and content.texts:
            whole, page = content.texts
            every = whole.links + whole.menu_links
            links = ((self._node_at(each.url, node), each.text) for each in every)
            self._analyser.add_frame(node, site_name_in(whole.title, page.title), links)
            self._analyser.add(node, page, term_numbers, content.targets)

    def _add_links(self, node: int, content: _OwnContent) -> None:
        if content.menu is not None:
            self._menus.add(node, content.menu)
        texts = content.targets.values()
        self._link_source.fromlist([node] * len(texts))
        self._link_target.extend(content.targets)
        self._link_text += map(self._distinct_texts.setdefault, texts, texts)

    def term_counts(self) -> dict[str, sparse.csr_array]:
        """Return pages by terms for each field."""
        return {field: rows.matrix(len(self._vocabulary)) for field, rows in self._rows.items()}

    def arrays(self) -> Bundle:
        """Return the corpus's arrays, but for those that come from counts of terms."""
        size, names = self._size, self._names
        titles = distinct_titles(names) | self._selected_titles
        tables = {f"selected.{n}": found for n, found in enumerate(self._selected.values())}
        place_arrays = pack_strings("selectors", self._selected)
        for name, found in (tables | {"places": self._places}).items():
            place_arrays |= nest(name, pack_places(found, self._urls, size))
        return {
            **place_arrays,
            **nest("menus", self._menus.arrays()),
            **nest("attributes", pack_attributes(self._attributes.settled(), size)),
            **pack_strings("titles", (titles.get(node, "") for node in range(size))),
            **pack_strings("languages", (self._languages.get(node, "") for node in range(size))),
            "link_source": np.asarray(self._link_source),
            "link_target": np.asarray(self._link_target),
            **pack_strings("link_text", self._link_text),
            **pack_strings("terms", self._vocabulary),
        }


def _primary(language: str) -> str:
    return language.partition("-")[0].lower()


def _templates_by_language(
    languages: Mapping[int, str], read: Callable[[int], PageText]
) -> dict[str, _Templates]:
    groups = defaultdict(list)
    for node in sorted(languages):
        groups[_primary(languages[node])].append(node)
    whole_site = cache(lambda: _sample(sorted(languages), read))
    templates = {}
    for language, nodes in groups.items():
        sample = _sample(nodes, read)
        spoken = language or likeliest_language(_text_of(page)[:2000] for page in sample)
        sample = sample if len(nodes) >= _FEWEST_PAGES_OF_A_LANGUAGE else whole_site()
        shared = Layouts(sample), Boilerplate(sample), PageKinds(sample)
        templates[language] = _Templates(*shared, spoken)
    return templates


def _sample(nodes: Sequence[int], read: Callable[[int], PageText]) -> list[PageText]:
    return [read(node) for node in np.random.default_rng(0).permutation(nodes)[:_SAMPLE_PAGES]]


def _leading(passages: Iterable[Passage], characters: int) -> Iterator[Passage]:
    for passage in passages:
        if characters > 0:
            yield passage._replace(text=passage.text[:characters])
        characters -= len(passage.text)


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


def _word_arrays(
    size: int, nodes: Ints, counts: dict[str, sparse.csr_array], shops: Sequence[Bools]
) -> Bundle:
    """Return the arrays that come from counts of terms. It drops the largest from `counts`.

    `shops` say, for each language, which rows are its products.
    """
    word_counts = np.zeros(size, np.int32)
    word_counts[nodes] = counts["text"].sum(axis=1, dtype=np.int32)
    duplicate_of = np.arange(size, dtype=np.int32)
    # A copy often has a title of its own, such as "Print version".
    duplicate_of[nodes] = nodes[duplicate_groups(tf_idf(counts["text"]))]
    for field, is_product in product(("text", "opening", "headings"), shops):
        remove_product_template(counts[field], is_product)
    weights = tf_idf(counts["title"] * _TITLE_WEIGHT + counts.pop("text"))
    latent = latent_vectors(weights)
    vectors = np.zeros((size, latent.shape[1]), np.float32)
    vectors[nodes] = latent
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
