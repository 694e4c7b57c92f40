"""Finds pages that are meant to be read in order, such as a tutorial's parts."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from wsdm_adapt.model import Model, Page
from wsdm_adapt.recommend.matrices import Relation, relation, top_k
from wsdm_adapt.text import Corpus

_MIN_PARTS = 3
# A longer run of numbers is a catalogue.
_MAX_PARTS = 40
_BLOCK_SIZE = 5
# A block that has this many of a series' parts is about the series as a whole.
_MANY_PARTS = 3
# So is one where the first part has this much of the value of those that it has.
_NEARLY = 0.6
_LEAD = 1.05
# A number of its own, with any that it is under: "2", or the "9." and "2" of "9.2".
_NUMBER = re.compile(r"(?<![0-9A-Za-z.])((?:\d{1,2}\.)*)(\d{1,2})(?![0-9A-Za-z]|\.\d)")
# A file's name may also end in one, as "tutorial02.html" does.
_NUMBER_IN_NAME = re.compile(r"^(\D*)(\d{1,2})(?:[-_.]|$)")
# A title that begins so is a chapter's: "2. Usage", "2) Usage" or "9.2 Usage".
_CHAPTER = re.compile(r"\d+[.):]")


def find_series(model: Model, corpus: Corpus, ties: Relation) -> list[list[int]]:
    """Return the nodes of each series, in order. No page is in two.

    Its parts lie in one folder, and are numbered from 0 or 1 without a gap, in their titles or
    their URLs. Unless they are titled as chapters, most must be tied to the next, by `ties`.
    Products form no series.
    """
    numbered: defaultdict[tuple[str, ...], list[tuple[int, int]]] = defaultdict(list)
    is_for_sale = corpus.attributes.for_sale()
    for page in model.pages:
        if page.node >= 0 and corpus.word_counts[page.node] and not is_for_sale[page.node]:
            for key, number in _numberings(page, model.titles[page.node]):
                numbered[key].append((number, page.node))
    found: list[list[int]] = []
    taken: set[int] = set()
    for _, parts in sorted(numbered.items()):
        if not _MIN_PARTS <= len(parts) <= _MAX_PARTS:
            continue
        numbers, nodes = map(list, zip(*sorted(parts), strict=True))
        is_run = numbers[0] <= 1 and all(b == a + 1 for a, b in pairwise(numbers))
        if not (is_run and taken.isdisjoint(nodes)):
            continue
        are_chapters = all(_CHAPTER.match(model.titles[node]) for node in nodes)
        if are_chapters or np.median(ties[nodes[:-1], nodes[1:]]) > 0:
            found.append(nodes)
            taken.update(nodes)
    return found


def _numberings(page: Page, title: str) -> Iterator[tuple[tuple[str, ...], int]]:
    """Yield each number that the page may have in a series, after what its parts would share."""
    path = re.sub(r"/(index\.\w+)?$", "", page.path.decode(errors="replace"))
    folder, _, name = path.rpartition("/")
    if found := _NUMBER.search(title):
        yield ("title", page.origin, folder, title[: found.end(1)]), int(found[2])
    # A bare number, or a letter and a number, is an id or a date.
    if (found := _NUMBER_IN_NAME.match(name)) and sum(map(str.isalpha, name.partition(".")[0])) > 3:
        yield ("url", page.origin, folder, found[1]), int(found[2])


def next_parts(series: list[list[int]], size: int) -> Relation:
    """Relate each part of a series to the one after it."""
    pairs = [pair for nodes in series for pair in pairwise(nodes)]
    return relation(size, *np.array(pairs, np.int32).reshape(-1, 2).T)


def first_parts(series: list[list[int]], related: Relation) -> Relation:
    """Relate a page to the first part of another series, if it is related to much of that one.

    Much is several parts, or a later one that suits the page little better than the first does.
    The value exceeds the sum of those parts' values, so the first part comes before them all.
    """
    size = related.shape[0]
    pairs = [(node, nodes[0]) for nodes in series for node in nodes]
    part, first = np.array(pairs, np.int32).reshape(-1, 2).T
    start_of = Relation((np.ones(len(part), np.float32), (part, first)), shape=(size, size))
    best = top_k(related, _BLOCK_SIZE)
    of_parts, counts = best @ start_of, best.sign() @ start_of
    is_whole = (counts >= _MANY_PARTS) + (related * counts > _NEARLY * of_parts)
    starts = _LEAD * of_parts * is_whole
    return starts - starts * start_of
