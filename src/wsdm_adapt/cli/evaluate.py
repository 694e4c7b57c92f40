"""`wsdm-adapt evaluate`."""

import re
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import click

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.archive.source import ArchiveSource
from wsdm_adapt.archive.training import WEIGHTS
from wsdm_adapt.cli.common import config_option, json_option, print_json, print_table, progress
from wsdm_adapt.cli.importing import CsvOptions, csv_options, report_unmatched
from wsdm_adapt.config import Config
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.engine.plugins import plugin_for
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.evaluate import report
from wsdm_adapt.evaluate.evaluation import Evaluation, evaluate
from wsdm_adapt.evaluate.plain import as_plain
from wsdm_adapt.evaluate.replay import may_use_blend, policy_config
from wsdm_adapt.evaluate.split import Split, as_segment, hold_out_given, hold_out_newest
from wsdm_adapt.model import Model
from wsdm_adapt.recommend import BASELINES
from wsdm_adapt.recommend.training import TrainingData, train
from wsdm_adapt.store import open_store, settings
from wsdm_adapt.store.traffic import Traffic, TrafficReader


@click.command("evaluate")
@click.argument("policies", metavar="[POLICY]...", nargs=-1)
@click.option(
    "--test", metavar="FILE", help="Replay these sessions: CSV, as for `import sessions`."
)
@click.option(
    "--hold-out",
    type=click.IntRange(1),
    metavar="N",
    help="Replay the newest N stored sessions.  [default: a fifth, at most 3,000]",
)
@click.option(
    "--html",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE",
    help="Also write a report with plots.",
)
@csv_options
@config_option
@json_option
def command(
    policies: Sequence[str],
    test: str | None,
    hold_out: int | None,
    html: Path | None,
    csv: CsvOptions,
    config: Config,
    as_json: bool,
) -> None:
    """Replay held-out sessions, and compare policies with simple baselines.

    A POLICY is a bundled policy's name or an .asl file, with any parameters after a colon, as in
    knn:k=20,threshold=0.2. The default is the site's own. The store is only read.
    """
    if test and hold_out:
        raise click.UsageError("Give either --test or --hold-out.")
    if html:
        _check_report_path(html)
    sitemap = load_model(config)
    configs = _policy_configs(config, sitemap, policies)
    plugin = next(filter(None, map(plugin_for, configs.values())), None)

    with open_store(config, create=False) as db, db.reading(), progress("Reading the store"):
        traffic = TrafficReader(sitemap).read_all(db, config)
        weights = settings.get(db, WEIGHTS)
        corpus = ArchiveSource(config, plugin).corpus(db, sitemap)
    if test:
        split = _split_by_file(traffic, sitemap, test, csv)
    else:
        split = hold_out_newest(traffic, sitemap, hold_out)

    with progress("Counting"):
        archive = Archive.of(sitemap, corpus, split.known, extension=plugin)
    if split.withheld:
        # The stored weights may have been fitted to the very sessions that are now held out.
        weights = _train(archive) if any(map(may_use_blend, configs.values())) else None
    goal_weights: dict[str, str | None] = {}
    labelling = None
    if plugin:
        from wsdm_adapt.cli.for_goal import labelling_as_json, print_labelling
        from wsdm_adapt.goal.training import weights_for_evaluation

        goal_weights, labelling = weights_for_evaluation(
            config, configs, archive, split, lambda: progress("Training goal", 1)
        )
    with progress("Replaying", 1) as advance:
        evaluation = evaluate(
            configs,
            archive,
            weights,
            split.trails,
            config.block.links,
            goal_weights=goal_weights,
            advance=advance,
        )

    if html:
        try:
            html.write_text(report.html_report(evaluation), encoding="utf-8")
        except OSError as error:
            raise AdaptError(f"{html}: {error.strerror}.") from None
    if as_json:
        for_goal = {"goal_pages": labelling_as_json(labelling)} if labelling else {}
        print_json(as_plain(evaluation) | for_goal)
    else:
        _print(evaluation)
        if labelling:
            print_labelling(labelling)


def _policy_configs(config: Config, sitemap: Model, policies: Sequence[str]) -> dict[str, Config]:
    """Return a configuration for each policy to evaluate.

    Each is loaded once here, so that a mistake shows before the long work, not after it.
    """
    configs = {name: policy_config(config, name) for name in policies if name not in BASELINES}
    configs = configs or {" + ".join(config.policy.use): config}
    blank = Archive.blank(sitemap)
    for each in configs.values():
        try:
            Engine.from_archive(each, blank)
        except AdaptError as error:
            if each is config:
                raise
            # The name and the parameters came from the command line, not from that file.
            place = rf"^{re.escape(str(config.path))}: \[policy[^:]*: "
            raise AdaptError(re.sub(place, "", str(error))) from None
    return configs


def _split_by_file(traffic: Traffic, sitemap: Model, path: str, csv: CsvOptions) -> Split:
    rows = csv.read(path, sitemap)
    with redirect_stdout(sys.stderr):
        report_unmatched(rows.unmatched, "row")
    split = hold_out_given(traffic, sitemap, as_segment(rows, sitemap))
    if not split.trails:
        raise AdaptError(f"{path}: no session has two or more of the sitemap's pages.")
    return split


def _train(archive: Archive) -> str | None:
    """Return blend's weights, trained on the known traffic alone, if they beat the bundled ones."""
    with progress("Training", 1) as advance:
        data = TrainingData.of(archive.goals().sessions, archive.steps, archive.structure)
        return train(data, None, advance).weights


def _check_report_path(path: Path) -> None:
    # The suffix keeps a slip from overwriting the store, the sessions or a policy.
    if path.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"{path} must end in .html.", param_hint="--html")
    if not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}.", param_hint="--html")


def _print(evaluation: Evaluation) -> None:
    click.echo(report.summary(evaluation))
    for table in *report.measure_tables(evaluation), report.comparison_table(evaluation):
        click.echo()
        print_table(*table)
