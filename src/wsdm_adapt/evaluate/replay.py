"""Walks policies and baselines along held-out trails, and notes what each showed at each step."""

import time
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Floats, Ints
from wsdm_adapt.config import Config
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.engine.policy import read_source
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.errors import AdaptError

# A trail so far, to the pages of its block, best first.
Recommend = Callable[[Sequence[int]], list[int]]


class Replay(NamedTuple):
    """What a recommender showed, with an entry for each step that has more of its trail to come."""

    session: Ints
    # How many clicks remain until the goal is first reached; 0 or less after that.
    clicks_left: Ints
    # Whether the next page is one that the visitor has not seen.
    is_new_page: Bools
    # Places in the block from 1, or 0 for a page that is not in it.
    next_rank: Ints
    goal_rank: Ints
    # How many the block had.
    links: Ints
    seconds: Floats
    # The pages of all blocks, one block after another.
    shown: Ints


def replay(
    recommend: Recommend, trails: Sequence[Sequence[int]], advance: Callable[[float], None]
) -> Replay:
    """Ask for a block after each page of each trail but the last, and time each call."""
    steps: list[tuple[int, ...]] = []
    seconds: list[float] = []
    shown: list[int] = []
    for number, trail in enumerate(trails):
        goal, goal_at = trail[-1], trail.index(trail[-1])
        for seen in range(1, len(trail)):
            started = time.perf_counter()
            block = recommend(trail[:seen])
            seconds.append(time.perf_counter() - started)
            shown += block
            following = trail[seen]
            ranks = _rank(following, block), _rank(goal, block)
            is_new = following not in trail[:seen]
            steps.append((number, goal_at - seen + 1, is_new, *ranks, len(block)))
        advance(1 / len(trails))
    session, clicks_left, is_new_page, next_rank, goal_rank, links = np.array(steps).T
    return Replay(
        session=session,
        clicks_left=clicks_left,
        is_new_page=is_new_page > 0,
        next_rank=next_rank,
        goal_rank=goal_rank,
        links=links,
        seconds=np.array(seconds),
        shown=np.array(shown, np.int64),
    )


def _rank(page: int, block: list[int]) -> int:
    """Return the page's place in the block, from 1, or 0 if it is not there."""
    return block.index(page) + 1 if page in block else 0


def policy_config(config: Config, written: str) -> Config:
    """Return the configuration for a policy written as NAME or NAME:KEY=VALUE,KEY=VALUE.

    The site's own policy starts from its [policy.params]; any other starts from its defaults.
    """
    name, _, settings = written.partition(":")
    if Path(name).suffix == ".asl" and Path(name).exists():
        name = str(Path(name).resolve())
    in_use = {config.resolve(each).resolve() for each in config.policy.use}
    is_own = config.resolve(name).resolve() in in_use
    params = dict(config.policy.params) if is_own else {}
    for setting in filter(None, settings.split(",")):
        key, _, value = map(str.strip, setting.partition("="))
        if not (key and value):
            raise AdaptError(
                f"{written}: write a policy's parameters as in knn:k=20,threshold=0.2."
            )
        params[key] = _constant(value)
    return config.with_policy([name], params)


def may_use_blend(config: Config) -> bool:
    """Return whether the text or the parameters of its policy name that recommender."""
    texts = [read_source(config, name).text for name in config.policy.use]
    return any("blend" in str(text) for text in [*texts, *config.policy.params.values()])


def _constant(text: str) -> bool | float | str:
    """Return the value as [policy.params] would read it, but a bare word is a string too."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
    if isinstance(value, bool | str):
        return value
    return float(value) if isinstance(value, int | float) else text


def policy_recommender(engine: Engine, limit: int) -> Recommend:
    """Return a function that asks the policy as a program would, with the editorial rules."""
    model = engine.snapshot.model
    address = {page.node: page.origin + page.url for page in model.pages}
    node_at = {(page.origin, page.url): page.node for page in model.pages}
    origin = {page.node: page.origin for page in model.pages}

    def recommend(trail: Sequence[int]) -> list[int]:
        links = engine.recommend([address[page] for page in trail if page in address], limit)
        # A block stays on its page's host. A page that a policy added is nobody's next page.
        return [node_at.get((origin.get(trail[-1], ""), link.url), model.size) for link in links]

    return recommend


def baseline_recommender(snapshot: Snapshot, name: str, limit: int) -> Recommend:
    """Return a function that asks the named baseline for pages that may be offered."""
    recommender = snapshot.recommenders[name]

    def recommend(trail: Sequence[int]) -> list[int]:
        page = snapshot.model.page_of(trail[-1])
        picks = recommender.rank(trail, limit, snapshot.offerable(page)) if page else []
        return [pick.node for pick in picks]

    return recommend
