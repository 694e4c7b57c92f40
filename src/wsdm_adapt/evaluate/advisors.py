"""Policies and baselines in the one form that a replay takes."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

from wsdm_adapt.config import Config
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.engine.policy import read_source
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.evaluate.replay import Advisor


def configured(config: Config, written: str) -> Config:
    """The configuration for a policy written as NAME or NAME:KEY=VALUE,KEY=VALUE.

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
    """Whether the text or the parameters of its policy name that recommender."""
    texts = [read_source(config, name).text for name in config.policy.use]
    return any("blend" in str(text) for text in [*texts, *config.policy.params.values()])


def _constant(text: str) -> bool | float | str:
    """As it would be read in [policy.params], where a bare word is a string too."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
    if isinstance(value, bool | str):
        return value
    return float(value) if isinstance(value, int | float) else text


def through_engine(engine: Engine, limit: int) -> Advisor:
    """A policy as a program would ask it, with the site's editorial rules."""
    model = engine.snapshot.model
    address = {page.node: page.origin + page.url for page in model.pages}
    node_at = {(page.origin, page.url): page.node for page in model.pages}
    origin = {page.node: page.origin for page in model.pages}

    def advise(trail: Sequence[int]) -> list[int]:
        links = engine.recommend([address[page] for page in trail if page in address], limit)
        # A block stays on its page's host. A page that a policy added is nobody's next page.
        return [node_at.get((origin.get(trail[-1], ""), link.url), model.size) for link in links]

    return advise


def baseline(snapshot: Snapshot, name: str, limit: int) -> Advisor:
    recommender = snapshot.recommenders[name]

    def advise(trail: Sequence[int]) -> list[int]:
        page = snapshot.model.page_of(trail[-1])
        picks = recommender.rank(trail, limit, snapshot.offerable(page)) if page else []
        return [pick.node for pick in picks]

    return advise
