"""Turns searches and comparisons into ranking queries, to which the content model is fitted."""

from collections.abc import Iterable, Iterator

import numpy as np

from wsdm_adapt.goal.feedback import PairwiseChoice, Rating
from wsdm_adapt.goal.rankers.searches import SessionSteps, Trail, pages_in
from wsdm_adapt.recommend.queries import STEPS_PER_SESSION, RankingQuery
from wsdm_adapt.recommend.signals import SignalReader, place_of, read_trail
from wsdm_adapt.recommend.visits import OFFERED_WEIGHT

# A link saves nothing one click before the goal. More weight there shows more linked pages.
_LAST_STEP_WEIGHT = 0.1


def content_queries(visits: Iterable[SessionSteps], reader: SignalReader) -> Iterator[RankingQuery]:
    """Yield a query for each step of each search, and for each preference between two pages.

    The tables count no session, so no session has to be left out of them.
    """
    for visit in visits:
        for trail, goal in visit.searches():
            pages = pages_in(trail)
            # Otherwise the block would teach itself to offer what it offers.
            worth = OFFERED_WEIGHT if goal in visit.offered else 1
            for seen in range(1, len(pages) + 1)[-STEPS_PER_SESSION:]:
                so_far = read_trail(pages[:seen])
                found = reader.retrieve(so_far, pages[:seen])
                weight = worth * (1 if seen < len(pages) else _LAST_STEP_WEIGHT)
                yield RankingQuery("goal", reader, so_far, found, place_of(goal, found), weight)
        for trail, choice in _preferences(visit):
            yield from _between_two(pages_in(trail), choice, reader)


def _preferences(visit: SessionSteps) -> Iterator[tuple[Trail, PairwiseChoice]]:
    """Yield each comparison, and one for each two ratings in a row with different grades."""
    last = None
    for trail, item in visit.feedback_with_trails():
        if isinstance(item, PairwiseChoice):
            yield trail, item
        elif isinstance(item, Rating):
            if last and last.grade != item.grade:
                worse, better = sorted([last, item], key=lambda rating: rating.grade)
                yield trail, PairwiseChoice(better.page, worse.page)
            last = item


def _between_two(
    pages: list[int], choice: PairwiseChoice, reader: SignalReader
) -> Iterator[RankingQuery]:
    """Yield the query for a preference, on the trail as it was before either page was opened."""
    before = pages[: min((pages.index(page) for page in choice if page in pages), default=None)]
    if before and choice.better != choice.worse:
        trail, both = read_trail(before), np.array(choice)
        if np.isin(both, reader.retrieve(trail, before)).all():
            yield RankingQuery("goal", reader, trail, both, answer=0, weight=1)
