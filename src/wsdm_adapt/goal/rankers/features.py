"""The features of each word in a search: how it was used on pages, in links and in results.

No feature says which word it is, so a model that is fitted on one site serves on another.
"""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Floats, Ints
from wsdm_adapt.goal.feedback import SiteSearch, Stems
from wsdm_adapt.goal.rankers.searches import Trail, pages_in
from wsdm_adapt.goal.text.lexicon import COLUMNS, WEIGHTS, Lexicon

OUTCOMES = ("chosen", "skipped", "untouched", "backed")
SEARCH_COUNTS = (
    "query",
    *(f"{outcome}_{part}" for part in ("title", "snippet") for outcome in OUTCOMES),
    "other_anchor",
)
_DIRECTIONS = ("all", "forward", "backward")
FEATURES = (
    "latest_page",  # 1 for the last page, 1/2 for the one before it, and so on
    "share_of_words",
    "share_of_pages",
    "count_idf",
    "share_in_title",
    "share_only_in_meta",
    *(
        f"{weight}.{moment}_{direction}"
        for moment in ("mean", "variance")
        for direction in _DIRECTIONS
        for weight in WEIGHTS
    ),
    *(f"{weight}.trend" for weight in WEIGHTS),  # 1 rising, -1 falling, 0 level
    "links.followed",
    "links.share_of_followed",
    "links.backed",
    "share_forward",
    "share_backward",
    *(f"search.{name}" for name in SEARCH_COUNTS),
)

# Older steps are passed over, so that a call's time has a bound.
NEWEST_STEPS = 16
_LEVEL = 0.01
_COUNT, _IN_TITLE, _ONLY_IN_META, _ANCHORS = range(len(WEIGHTS), len(COLUMNS))


class WordFeatures(NamedTuple):
    """A search's candidate words, and the features of each."""

    # Sorted.
    terms: Ints
    # Terms by FEATURES.
    values: Floats


def word_features(trail: Trail, lexicon: Lexicon) -> WordFeatures:
    """Return the features of the trail's keywords, and of the words in its links and searches."""
    trail = trail[-NEWEST_STEPS:]
    pages, links = pages_in(trail), followed_links(trail, lexicon)
    followed = Counter(chain.from_iterable(link.terms for link in links))
    backed = Counter(chain.from_iterable(link.terms for link in links if link.backed))
    searched = search_counts(trail, lexicon)
    named = np.fromiter(chain(followed, *searched.values()), np.int32)
    terms = np.union1d(lexicon.keywords[pages], named)
    terms = terms[terms >= 0]

    def times(counts: Mapping[int, int]) -> Floats:
        values = np.zeros(len(terms), np.float32)
        if counts:
            values[terms.searchsorted(list(counts))] = list(counts.values())
        return values

    on_page = {page: lexicon.usage(page, terms).T for page in pages}
    # Pages by COLUMNS by terms.
    usage = np.array([on_page[page] for page in pages], np.float32)
    usage = usage.reshape(len(pages), len(COLUMNS), len(terms))
    forward = np.array([pages.index(page) == at for at, page in enumerate(pages)], np.float32)
    present = usage[:, _COUNT] + usage[:, _ONLY_IN_META] > 0
    its_pages = np.maximum(present.sum(axis=0), 1)
    totals = usage.sum(axis=0)
    in_followed = times(followed)
    recency = 1 / np.arange(len(pages), 0, -1)
    rows = [
        (present * recency[:, None]).max(axis=0, initial=0),
        totals[_COUNT] / max(lexicon.length[pages].sum(), 1),
        present.sum(axis=0) / max(len(pages), 1),
        # IDF grows with the site, so it is taken as a share of the highest that there can be.
        np.log1p(totals[_COUNT] * lexicon.rarity[terms] / math.log(lexicon.size + 1)),
        totals[_IN_TITLE] / its_pages,
        totals[_ONLY_IN_META] / its_pages,
        *_moments(usage[:, : len(WEIGHTS)], forward),
        in_followed / np.maximum(forward @ usage[:, _ANCHORS], 1),
        in_followed / max(len(links), 1),
        times(backed) / np.maximum(in_followed, 1),
        forward @ present / its_pages,
        (1 - forward) @ present / its_pages,
        *(times(searched.get(name, {})) for name in SEARCH_COUNTS),
    ]
    return WordFeatures(terms, np.vstack(rows, dtype=np.float32).T)


def _moments(weights: Floats, forward: Floats) -> list[Floats]:
    """Return the means, variances and trends of `weights`, which are pages by WEIGHTS by terms."""
    count, kinds, terms = weights.shape
    flat = weights.reshape(count, kinds * terms)
    among = np.array([np.ones(count), forward, 1 - forward], np.float32)
    among /= np.maximum(among.sum(axis=1, keepdims=True), 1)
    mean = among @ flat
    variance = np.maximum(among @ flat**2 - mean**2, 0)
    place = np.arange(count, dtype=np.float32) - (count - 1) / 2
    slope = place @ flat / max(place @ place, 1e-9)
    trend = np.sign(slope) * (np.abs(slope) > _LEVEL)
    by_direction = len(_DIRECTIONS) * kinds, terms
    return [mean.reshape(by_direction), variance.reshape(by_direction), trend.reshape(kinds, terms)]


class FollowedLink(NamedTuple):
    """The words of a link that the visitor followed."""

    terms: list[int]
    # Whether the visitor came back to the page that it is on.
    backed: bool


def followed_links(trail: Trail, lexicon: Lexicon) -> list[FollowedLink]:
    """Return the links that a trail followed. A return to a page counts as the Back button."""
    links = []
    for place, (source, target) in enumerate(pairwise(trail), 1):
        if isinstance(source, int) and isinstance(target, int) and trail.index(target) == place:
            terms = lexicon.anchor(source, target)
            if terms is not None:
                links.append(FollowedLink(terms, source in trail[place:]))
    return links


def search_counts(trail: Trail, lexicon: Lexicon) -> dict[str, Counter[int]]:
    """Return how often each term was in each part of a search, by the names in SEARCH_COUNTS."""
    found: dict[str, Counter[int]] = {}

    def note(name: str, stems: Stems) -> None:
        found.setdefault(name, Counter()).update(lexicon.find(stems))

    for search, later in _queries(trail):
        note("query", search.query)
        listed = [result.page for result in search.results]
        chosen = {page: later.index(page) for page in listed if page in later}
        lowest = max(map(listed.index, chosen), default=-1)
        # Back often reaches no server, but opening another result gives it away.
        returns = [at for at, step in enumerate(later) if isinstance(step, SiteSearch)]
        last_return = max([*returns, *chosen.values()], default=-1)
        for place, (page, title, snippet) in enumerate(search.results):
            outcomes = [
                "chosen" if page in chosen else "skipped" if place < lowest else "untouched"
            ]
            if page in chosen and chosen[page] < last_return:
                outcomes.append("backed")
            for outcome in outcomes:
                note(f"{outcome}_title", title)
                note(f"{outcome}_snippet", snippet)
        clicked = [later[at + 1] for at in (-1, *returns) if at + 1 < len(later)]
        for link in search.others:
            if link.page in clicked and link.page not in chosen:
                note("other_anchor", link.title)
    return found


def _queries(trail: Trail) -> list[tuple[SiteSearch, Trail]]:
    """Return each query with all of its results, and the steps up to the next other query."""
    queries: list[tuple[SiteSearch, Trail]] = []
    for step in trail:
        if isinstance(step, SiteSearch) and not (queries and queries[-1][0].query == step.query):
            queries.append((step, []))
        elif queries:
            search, later = queries[-1]
            later.append(step)
            if isinstance(step, SiteSearch):  # perhaps its second page of results
                more = [result for result in step.results if result not in search.results]
                queries[-1] = search._replace(results=[*search.results, *more]), later
    return queries
