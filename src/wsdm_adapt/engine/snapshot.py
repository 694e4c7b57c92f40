"""What one request sees. The background thread replaces a snapshot and never changes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from wsdm_adapt.config import Config
from wsdm_adapt.engine.archive.archive import Archive
from wsdm_adapt.engine.block.editorial import Editorial
from wsdm_adapt.engine.block.offerable import Offerable
from wsdm_adapt.engine.goal.goals import GoalState, recommenders_for_goal
from wsdm_adapt.history import History
from wsdm_adapt.model import Model, Page
from wsdm_adapt.recommend import Recommender, built_in
from wsdm_adapt.text import Corpus

if TYPE_CHECKING:
    from wsdm_adapt.engine.block.maker import Block
    from wsdm_adapt.engine.experiment import Group


@dataclass(frozen=True, eq=False, slots=True)
class Snapshot:
    # With what its pages revealed, and what policies changed.
    model: Model
    history: History
    corpus: Corpus
    withdrawn: frozenset[int]
    recommenders: Mapping[str, Recommender]
    offerable: Offerable
    editorial: Editorial
    archive: Archive
    weights: str | None
    # None on a site that does not use goal.
    goals: GoalState | None
    page_blocks: "dict[tuple[Page, Group | None], Block]" = field(default_factory=dict, init=False)

    @classmethod
    def assemble(
        cls,
        config: Config,
        archive: Archive,
        model: Model,
        history: History,
        withdrawn: frozenset[int] = frozenset(),
        weights: str | None = None,
        goals: GoalState | None = None,
        previous: "Snapshot | None" = None,
    ) -> "Snapshot":
        """Always a new one, which shares with `previous` whatever has not changed."""
        if (
            previous
            and previous.archive is archive
            and previous.weights == weights
            and (previous.goals and previous.goals.weights) == (goals and goals.weights)
        ):
            recommenders = previous.recommenders
        else:
            recommenders = built_in(archive.tables, archive.model, archive.corpus, weights)
            if goals:
                recommenders = {**recommenders, **recommenders_for_goal(config, archive, goals)}
        if previous and previous.model is model and previous.withdrawn == withdrawn:
            offerable, editorial = previous.offerable, previous.editorial
        else:
            offerable = Offerable(config, model, withdrawn)
            editorial = Editorial(config, model, archive.corpus)
        return cls(
            model,
            history,
            archive.corpus,
            withdrawn,
            recommenders,
            offerable,
            editorial,
            archive,
            weights,
            goals,
        )
