"""What `train` and `evaluate` print for goal. They import this only on a site that uses it."""

import time
from typing import Any

import click

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.cli.common import print_table, progress
from wsdm_adapt.cli.train import score_cells
from wsdm_adapt.config import Config
from wsdm_adapt.goal.rankers.classifier import FEWEST_LABELLED_SESSIONS
from wsdm_adapt.goal.rankers.training import FEWEST_EXAMPLES, GoalTraining, LabelledSessions
from wsdm_adapt.goal.training import retrain_goal
from wsdm_adapt.store import Database


def train_goal(db: Database, config: Config, archive: Archive) -> GoalTraining | None:
    """Train goal with a progress bar, and store the models that got better."""
    with progress("Training goal", 1) as advance:
        return retrain_goal(db, config, archive, time.time(), advance)


def labelling_as_json(labelling: LabelledSessions) -> dict[str, Any]:
    """Return what `--json` says of how the sessions' goal pages were found."""
    return {
        "sessions": len(labelling.visits),
        "labelled": labelling.labelled,
        "classifiers": {kind: each._asdict() for kind, each in labelling.classifiers.items()},
        "classifier": labelling.chosen or None,
    }


def training_as_json(training: GoalTraining) -> dict[str, Any]:
    """Return what `--json` says of goal's training."""
    models = [
        {"model": model, "audience": audience, **scores._asdict(), "replaced": scores.is_better}
        for (model, audience), scores in training.validation.items()
    ]
    return labelling_as_json(training.labelling) | {"models": models}


def print_labelling(labelling: LabelledSessions) -> None:
    """Print how many sessions have a known goal page, and each classifier's accuracy."""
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


def print_training(training: GoalTraining | None) -> None:
    """Print each model's old and new score."""
    if training is None:
        click.echo("\ngoal has no page's words to learn from. Run index or import pages.")
        return
    print_labelling(training.labelling)
    if not training.validation:
        click.echo(f"A model of goal's takes {FEWEST_EXAMPLES} examples, so all stay as they are.")
        return
    click.echo()
    print_table(
        ["Model", "Class", "Examples", "Old score", "New score", "Weights"],
        (
            [model, audience or "everyone", *score_cells(scores)]
            for (model, audience), scores in training.validation.items()
        ),
    )
