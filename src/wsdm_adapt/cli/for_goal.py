"""What `train` and `evaluate` do and say for goal."""

import time
from collections.abc import Mapping
from typing import Any

import click

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.cli.common import print_table, progress
from wsdm_adapt.config import Config
from wsdm_adapt.engine.plugins import names_goal
from wsdm_adapt.evaluate.split import Split
from wsdm_adapt.goal.rankers.classifier import FEWEST_LABELLED_SESSIONS
from wsdm_adapt.goal.rankers.training import FEWEST_EXAMPLES, Labelling, Training
from wsdm_adapt.goal.state import GOAL_WEIGHTS
from wsdm_adapt.goal.training import classifier_of, fit_goal, label_sessions, retrain_goal
from wsdm_adapt.history import Segment
from wsdm_adapt.model import Model
from wsdm_adapt.recommend.training import ValidationScores
from wsdm_adapt.store import Database, open_store, settings
from wsdm_adapt.store.traffic import Traffic
from wsdm_adapt.text import Corpus


def train_goal(
    db: Database, config: Config, sitemap: Model, corpus: Corpus, sessions: Segment
) -> Training | None:
    with progress("Training goal", 1) as advance:
        archive = Archive.of(sitemap, corpus, Traffic.empty())
        return retrain_goal(db, config, archive, sessions, time.time(), advance)


def prepare_goal(
    config: Config, rivals: Mapping[str, Config], archive: Archive, split: Split
) -> tuple[dict[str, str | None], Labelling | None]:
    """Each rival's weights, which know nothing of the held-out sessions, and labels to report.

    Rivals that use the same goal-page classifier share both.
    """
    kinds = {classifier_of(rival): rival for rival in rivals.values() if names_goal(rival)}
    if not kinds:
        return {}, None
    known = Segment.build(split.known.paths, archive.sitemap.size, indexed=False)
    with open_store(config, create=False) as db, db.reading():
        weights: dict[str, str | None] = dict.fromkeys(kinds, settings.get(db, GOAL_WEIGHTS))
        labellings = {
            kind: label_sessions(db, rival, archive.sitemap, known, time.time())
            for kind, rival in kinds.items()
        }
    # The stored weights serve only if they have not seen these sessions, and had this classifier.
    if split.withheld or [*kinds] != [classifier_of(config)]:
        for kind, labelling in labellings.items():
            with progress("Training goal", 1) as advance:
                training = fit_goal(archive, labelling, None, advance)
            weights[kind] = training.weights if training else None
    by_rival = {name: weights.get(classifier_of(rival)) for name, rival in rivals.items()}
    return by_rival, next(iter(labellings.values()))


def labelling_as_json(labelling: Labelling) -> dict[str, Any]:
    return {
        "sessions": len(labelling.visits),
        "labelled": labelling.labelled,
        "classifiers": {kind: each._asdict() for kind, each in labelling.classifiers.items()},
        "classifier": labelling.chosen or None,
    }


def training_as_json(training: Training) -> dict[str, Any]:
    models = [
        {"model": model, "audience": audience, **verdict._asdict(), "replaced": verdict.is_better}
        for (model, audience), verdict in training.verdicts.items()
    ]
    return labelling_as_json(training.labelling) | {"models": models}


def print_labelling(labelling: Labelling) -> None:
    click.echo(
        f"\ngoal: {labelling.labelled:,} of {len(labelling.visits):,} sessions have a known goal"
        f" page. The others are given {'a predicted one' if labelling.chosen else 'their last'}."
    )
    if not labelling.classifiers:
        click.echo(f"The goal-page classifier takes {FEWEST_LABELLED_SESSIONS} with a known one.")
        return
    print_table(
        ["Goal-page classifier", "Precision", "Recall", "F"],
        (
            [f"{kind} (in use)" if kind == labelling.chosen else kind]
            + [f"{value:.3f}" for value in accuracy]
            for kind, accuracy in labelling.classifiers.items()
        ),
    )


def print_training(training: Training | None) -> None:
    if training is None:
        click.echo("\ngoal has no page's words to learn from. Run index or import pages.")
        return
    print_labelling(training.labelling)
    if not training.verdicts:
        click.echo(f"A model of goal's takes {FEWEST_EXAMPLES} examples, so all stay as they are.")
        return
    click.echo()
    print_table(
        ["Model", "Class", "Examples", "Old score", "New score", "Weights"],
        (
            [model, audience or "everyone", *verdict_cells(verdict)]
            for (model, audience), verdict in training.verdicts.items()
        ),
    )


def verdict_cells(verdict: ValidationScores) -> list[str]:
    outcome = "replaced" if verdict.is_better else "kept"
    return [f"{verdict.examples:,}", f"{verdict.old:.4f}", f"{verdict.new:.4f}", outcome]
