"""The built-in recommenders, by the names that policies use."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from wsdm_adapt.arrays import Bundle
from wsdm_adapt.history import Segment, Steps
from wsdm_adapt.model import Model
from wsdm_adapt.recommend.baselines import Baseline, Popular, Related, Transitions, Trending
from wsdm_adapt.recommend.blend import Blend
from wsdm_adapt.recommend.ranker import load_blend_weights
from wsdm_adapt.recommend.recommender import Recommender
from wsdm_adapt.recommend.visits import PageSequences
from wsdm_adapt.text import Corpus

if TYPE_CHECKING:
    from wsdm_adapt.recommend.structure import Structure

BASELINES: dict[str, type[Baseline]] = {
    "popular": Popular,
    "transitions": Transitions,
    "related": Related,
}
NAMES = ("blend", "blend-next", "trending", *BASELINES)


def build_tables(sessions: Segment, steps: Steps, structure: "Structure") -> Bundle:
    """Compute all the tables that the built-in recommenders read."""
    # This imports scipy, which a worker that maps finished tables never needs.
    from wsdm_adapt.recommend.tables import assemble_tables

    visits = PageSequences.of(sessions, structure.page_of).at_human_pace()
    return assemble_tables(structure, visits, steps)


def built_in(
    tables: Bundle, model: Model, corpus: Corpus, weights: str | None
) -> Mapping[str, Recommender]:
    """Return the built-in recommenders by name.

    `weights` are a site's own, as training wrote them; None means the bundled ones.
    """
    by_aim = load_blend_weights(weights)
    return {
        "blend": Blend(tables, model.titles, by_aim["goal"], tables.get("conversion_lift")),
        "blend-next": Blend(tables, model.titles, by_aim["next"]),
        "trending": Trending(tables, model.titles, corpus),
        **{name: kind(tables, model.titles, corpus) for name, kind in BASELINES.items()},
    }
