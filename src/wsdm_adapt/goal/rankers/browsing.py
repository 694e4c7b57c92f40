"""What a visitor did with the links and the search results that they were shown."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from wsdm_adapt.goal.feedback import SiteSearch, Stems
from wsdm_adapt.goal.rankers.searches import Trail
from wsdm_adapt.goal.text.lexicon import Lexicon

FATES = ("chosen", "skipped", "untouched", "backed")
SEARCH_COUNTS = (
    "query",
    *(f"{fate}_{part}" for part in ("title", "snippet") for fate in FATES),
    "other_anchor",
)


class FollowedLink(NamedTuple):
    terms: list[int]
    # Whether the visitor came back to the page that it is on.
    backed: bool


def followed_links(trail: Trail, lexicon: Lexicon) -> list[FollowedLink]:
    """A return to a page is taken to be by the Back button."""
    links = []
    for place, (source, target) in enumerate(pairwise(trail), 1):
        if isinstance(source, int) and isinstance(target, int) and trail.index(target) == place:
            terms = lexicon.anchor(source, target)
            if terms is not None:
                links.append(FollowedLink(terms, source in trail[place:]))
    return links


def search_counts(trail: Trail, lexicon: Lexicon) -> dict[str, Counter[int]]:
    """By the names in SEARCH_COUNTS, how often each term was there."""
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
            fates = ["chosen" if page in chosen else "skipped" if place < lowest else "untouched"]
            if page in chosen and chosen[page] < last_return:
                fates.append("backed")
            for fate in fates:
                note(f"{fate}_title", title)
                note(f"{fate}_snippet", snippet)
        clicked = [later[at + 1] for at in (-1, *returns) if at + 1 < len(later)]
        for link in search.others:
            if link.page in clicked and link.page not in chosen:
                note("other_anchor", link.title)
    return found


def _queries(trail: Trail) -> list[tuple[SiteSearch, Trail]]:
    """Each query with all of its results, and the steps from there to the next other query."""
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
