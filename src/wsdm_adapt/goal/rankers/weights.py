"""Reads and writes goal's weights, as JSON that names signals and features but no word or page."""

import json
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from wsdm_adapt.goal.rankers.features import FEATURES
from wsdm_adapt.goal.rankers.word_models import WordModel
from wsdm_adapt.recommend.layout import Layout
from wsdm_adapt.recommend.ranker import Ranker

BUNDLED_WEIGHTS = Path(__file__).with_name("weights.json")

# `search` is the BM25 score for the page's best words. The others are as for blend.
CONTENT = Layout(
    pairs=("link", "link_place", "below", "backlink", "two_links", "words", "search"),
    subjects_of_page=("text", "links"),
    facts=("links_in", "links_out", "words"),
    facts_of_last=("links_in",),
)
WORDS_A_PAGE = 8
EVERYONE = ""

TrainedModel = Ranker | WordModel
# By a model's name, and then by the audience class that it is for.
Weights = Mapping[str, Mapping[str, TrainedModel]]


@lru_cache(maxsize=2)
def load_weights(text: str | None) -> Weights:
    """Return a site's own models, with the bundled ones for any that it lacks."""
    own = parse_weights(text)
    return {name: {**models, **own.get(name, {})} for name, models in _bundled().items()}


def parse_weights(text: str | None) -> dict[str, dict[str, TrainedModel]]:
    """Return the models in this JSON, but for those of a release with other signals or features."""
    return {
        name: {group: model for group, each in groups.items() if (model := _parse(each))}
        for name, groups in json.loads(text or "{}").items()
    }


def dump_weights(weights: Weights) -> str:
    """Return the JSON for these models."""

    def to_json(model: TrainedModel) -> object:
        return model.as_rows(CONTENT.signals) if isinstance(model, Ranker) else model.as_json

    plain = {
        name: {group: to_json(model) for group, model in groups.items()}
        for name, groups in weights.items()
    }
    return _indented(plain, "") + "\n"


@cache
def _bundled() -> Weights:
    return parse_weights(BUNDLED_WEIGHTS.read_text(encoding="utf-8"))


def _parse(as_json: dict[str, Any]) -> TrainedModel | None:
    if "tree" not in as_json:
        return Ranker.from_rows(as_json, CONTENT.signals)
    return WordModel(as_json) if tuple(as_json["linear"]) == FEATURES else None


def _indented(value: object, margin: str) -> str:
    """Return JSON with a line for each key, and for each split of a tree."""
    inner = f"\n{margin}  "
    if isinstance(value, dict):
        lines = (f"{json.dumps(k)}: {_indented(v, margin + '  ')}" for k, v in value.items())
        return f"{{{inner}{f',{inner}'.join(lines)}\n{margin}}}"
    if isinstance(value, list) and any(isinstance(each, list) for each in value):
        branches = (_indented(branch, margin + "  ") for branch in value[2:])
        return f"{json.dumps(value[:2])[:-1]},{inner}{f',{inner}'.join(branches)}]"
    return json.dumps(value)
