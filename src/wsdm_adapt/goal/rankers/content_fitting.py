"""Replaying searches into questions for the content model, which blend's code then fits."""

from collections.abc import Iterable, Iterator

import numpy as np

from wsdm_adapt.goal.feedback import Preference, Rating
from wsdm_adapt.goal.rankers.searches import Trail, Visit, pages_in
from wsdm_adapt.recommend.fitting import STEPS_PER_SESSION, RankingQuery
from wsdm_adapt.recommend.signals import SignalReader
from wsdm_adapt.recommend.visits import OFFERED_WEIGHT

# A link saves nothing one click before the goal. More weight there shows more linked pages.
_LAST_STEP_WEIGHT = 0.1


def content_questions(visits: Iterable[Visit], reader: SignalReader) -> Iterator[RankingQuery]:
    """The tables count no session, so any session may be asked about."""
    for visit in visits:
        for trail, goal in visit.searches():
            pages = pages_in(trail)
            # Otherwise the block would teach itself to offer what it offers.
            worth = OFFERED_WEIGHT if goal in visit.offered else 1
            for seen in range(1, len(pages) + 1)[-STEPS_PER_SESSION:]:
                candidates = reader.read(pages[:seen])
                weight = 1 if seen < len(pages) else _LAST_STEP_WEIGHT
                yield RankingQuery("goal", candidates, candidates.place_of(goal), worth * weight)
        for trail, choice in _preferences(visit):
            yield from _between_two(pages_in(trail), choice, reader)


def _preferences(visit: Visit) -> Iterator[tuple[Trail, Preference]]:
    """Two ratings in a row with different grades say as much as a comparison does."""
    last = None
    for trail, remark in visit.remarks_with_trails():
        if isinstance(remark, Preference):
            yield trail, remark
        elif isinstance(remark, Rating):
            if last and last.grade != remark.grade:
                worse, better = sorted([last, remark], key=lambda rating: rating.grade)
                yield trail, Preference(better.page, worse.page)
            last = remark


def _between_two(
    pages: list[int], choice: Preference, reader: SignalReader
) -> Iterator[RankingQuery]:
    """Asked of the trail as it was before the visitor opened either page."""
    before = pages[: min((pages.index(page) for page in choice if page in pages), default=None)]
    if before:
        candidates = reader.read(before)
        better, worse = map(candidates.place_of, choice)
        if better != worse and min(better, worse) >= 0:
            yield RankingQuery(
                "goal", candidates.only(np.array([better, worse])), answer=0, weight=1
            )
