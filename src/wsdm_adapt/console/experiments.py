"""Experiments: how each group of a running experiment fares against the first."""

from typing import NamedTuple

from werkzeug import Response

from wsdm_adapt.console.screen import Screen
from wsdm_adapt.evaluate.experiments import (
    GOAL_RATE,
    MEASURES,
    ExperimentReport,
    Measure,
    read_report,
)


class MeasureChart(NamedTuple):
    """One measure of all groups, with the scale on which its differences are drawn."""

    name: str
    # By group.
    measures: dict[str, Measure]
    # The end of the scale on which the differences are drawn, either way from 0.
    reach: float

    def show(self, value: float, sign: str = "") -> str:
        """Format a value of this measure."""
        return format(value, sign + (".1%" if self.name == GOAL_RATE else ",.2f"))

    def place(self, difference: float) -> str:
        """Return the horizontal position of a difference, as a percentage."""
        return f"{50 + 48 * difference / self.reach:.1f}%"


def show(screen: Screen) -> Response:
    report = read_report(screen.db, screen.engine.config)
    comparisons = [_compare(report, name) for name in MEASURES] if report else []
    return screen.render("experiments", {"report": report, "comparisons": comparisons})


def _compare(report: ExperimentReport, name: str) -> MeasureChart:
    measures = {
        group.name: group.measures[name] for group in report.groups if name in group.measures
    }
    ends = [abs(end) for each in measures.values() for end in each.difference or () if end]
    return MeasureChart(name, measures, max(ends, default=1))
