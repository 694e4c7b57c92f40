"""`wsdm-adapt train`."""

import time
from contextlib import ExitStack

import click

from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.archive.source import ArchiveSource
from wsdm_adapt.archive.training import retrain
from wsdm_adapt.cli.common import config_option, json_option, print_json, print_table, progress
from wsdm_adapt.config import Config
from wsdm_adapt.engine.plugins import plugin_for
from wsdm_adapt.memory import return_freed_memory
from wsdm_adapt.recommend.training import MIN_SESSIONS, TrainingResult, ValidationScores
from wsdm_adapt.store import open_store


@click.command("train")
@config_option
@json_option
def command(config: Config, as_json: bool) -> None:
    """Fit blend's weights to this site's sessions, and goal's too if the site uses it.

    New weights are kept only if they beat those in use on the newest sessions, which are held
    out. A running site takes them up within seconds, and also trains by itself.
    """
    sitemap, plugin = load_model(config), plugin_for(config)
    # Without a store there is nothing to learn from, and so nothing to write.
    with open_store(config, create=False) as db, ExitStack() as turn:
        source = ArchiveSource(config, plugin)
        with progress("Reading"):
            archive = turn.enter_context(source.for_training(db, sitemap, time.time()))
        if advice := archive.limits.advice():
            click.echo(f"Warning: {advice}", err=True)
        with progress("Training", 1) as advance:
            training = retrain(db, archive, advance)
        goal = None
        if plugin:
            from wsdm_adapt.cli import for_goal

            return_freed_memory()
            goal = for_goal.train_goal(db, config, archive)
    if as_json:
        print_json(_as_json(training) | ({"goal": for_goal.training_as_json(goal)} if goal else {}))
        return
    _print(training)
    if plugin:
        for_goal.print_training(goal)


def _as_json(training: TrainingResult) -> dict[str, object]:
    aims = {
        aim: {
            "examples": scores.examples,
            "old_mrr": scores.old,
            "new_mrr": scores.new,
            "replaced": scores.is_better,
        }
        for aim, scores in training.validation.items()
    }
    return {"sessions": training.sessions, "held_out": training.held_out, "aims": aims}


def _print(training: TrainingResult) -> None:
    if not training.validation:
        click.echo(
            f"Training takes {MIN_SESSIONS} sessions of two or more pages, and the store has"
            f" {training.sessions}. The weights stay as they are."
            " Every session counts toward the links already."
        )
        return
    click.echo(
        f"Of {training.sessions:,} sessions, the newest {training.held_out:,} were held out."
    )
    print_table(
        ["Aim", "Examples", "Old MRR", "New MRR", "Weights"],
        ([aim, *score_cells(scores)] for aim, scores in training.validation.items()),
    )


def score_cells(scores: ValidationScores) -> list[str]:
    """Return a table's cells for how a newly trained model compared with the old."""
    outcome = "replaced" if scores.is_better else "kept"
    return [f"{scores.examples:,}", f"{scores.old:.4f}", f"{scores.new:.4f}", outcome]
