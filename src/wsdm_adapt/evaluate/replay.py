"""Walking a policy along held-out trails, and noting what it showed at each step."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints

# A trail so far, to the pages of its block, best first.
Advisor = Callable[[Sequence[int]], list[int]]


class Replay(NamedTuple):
    """One entry a step: the visitor has seen part of a trail, and more is to come."""

    session: Ints
    # How many clicks remain until the goal is first reached; 0 or less after that.
    clicks_left: Ints
    # Whether the next page is one that the visitor has not seen.
    moves_on: Bools
    # Places in the block from 1, or 0 for a page that is not in it.
    next_rank: Ints
    goal_rank: Ints
    # How many the block had.
    links: Ints
    seconds: Floats
    # The pages of all blocks, one block after another.
    shown: Ints


def replay(
    advise: Advisor, trails: Sequence[Sequence[int]], advance: Callable[[float], None]
) -> Replay:
    steps: list[tuple[int, ...]] = []
    seconds: list[float] = []
    shown: list[int] = []
    for number, trail in enumerate(trails):
        goal, goal_at = trail[-1], trail.index(trail[-1])
        for seen in range(1, len(trail)):
            started = time.perf_counter()
            block = advise(trail[:seen])
            seconds.append(time.perf_counter() - started)
            shown += block
            following = trail[seen]
            ranks = _rank(following, block), _rank(goal, block)
            is_new = following not in trail[:seen]
            steps.append((number, goal_at - seen + 1, is_new, *ranks, len(block)))
        advance(1 / len(trails))
    session, clicks_left, moves_on, next_rank, goal_rank, links = np.array(steps).T
    return Replay(
        session=session,
        clicks_left=clicks_left,
        moves_on=moves_on > 0,
        next_rank=next_rank,
        goal_rank=goal_rank,
        links=links,
        seconds=np.array(seconds),
        shown=np.array(shown, np.int64),
    )


def _rank(page: int, block: list[int]) -> int:
    return block.index(page) + 1 if page in block else 0
