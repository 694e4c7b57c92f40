"""What `report` prints of visitors' ratings."""

import click

from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.cli.common import print_table
from wsdm_adapt.config import Config
from wsdm_adapt.goal.ratings import FEWEST_SESSIONS, RatingReport, rating_report
from wsdm_adapt.goal.store import feedback
from wsdm_adapt.goal.text.lexicon import Lexicon, lexicon_of
from wsdm_adapt.store import open_store


def read_ratings(config: Config) -> RatingReport | None:
    """Return the report on all stored ratings, or None if there are none."""

    def get_lexicon() -> Lexicon | None:
        from wsdm_adapt.engine.engine import Engine

        with Engine.open(config) as engine:
            return lexicon_of(engine.snapshot.corpus)

    with open_store(config, create=False) as db:
        if not feedback.has_ratings(db):
            return None
        sessions = feedback.read_ratings(db, load_model(config))
    return rating_report(sessions, get_lexicon)


def print_ratings(report: RatingReport) -> None:
    """Print each model's share in each grade, and the tests of the likeness measures."""
    click.echo("\nAll stored ratings. Related is any grade but irrelevant.")
    print_table(
        ["Model", "Ratings", "Sessions", *report.models[0].shares, "Related"],
        (
            [model, f"{ratings:,}", f"{sessions:,}"]
            + [f"{share:.0%}" for share in (*shares.values(), related)]
            for model, ratings, sessions, shares, related in report.models
        ),
    )
    if not report.likeness:
        click.echo(
            f"\nTesting the likeness measures takes {FEWEST_SESSIONS} sessions with each of the"
            " best and the worst grade, in which another page was marked as what was needed."
        )
        return
    click.echo("\nLikeness to the page that was needed: medians over sessions, and their number.")
    print_table(
        ["Measure", "Fully answered", "Irrelevant", "p (Mann-Whitney)", "Verdict"],
        (
            [
                measure,
                *map(_median, (best, worst), sessions),
                "" if p is None else f"{p:.2g}",
                verdict,
            ]
            for measure, best, worst, sessions, p, verdict in report.likeness
        ),
    )


def _median(value: float | None, sessions: int) -> str:
    return "" if value is None else f"{value:.3g} ({sessions:,})"
