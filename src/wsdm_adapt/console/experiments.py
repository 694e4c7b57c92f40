"""Experiments: how each group of a running experiment fares against the first."""

from typing import NamedTuple

from werkzeug import Response

from wsdm_adapt.config.goal_patterns import GoalPattern
from wsdm_adapt.console.links import ClickableLinks
from wsdm_adapt.console.screen import Screen
from wsdm_adapt.console.traffic import TrafficStats
from wsdm_adapt.errors import did_you_mean
from wsdm_adapt.evaluate.experiments import (
    GOAL_RATE,
    MEASURES,
    MIN_SAMPLE_SIZE,
    ExperimentReport,
    Measure,
    read_report,
)
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.store import conversions

_URLS_FOR_A_HINT = 5000
_NO_ACTION = "Nobody has taken this action. Check its method and path."
_NOT_LISTED = (
    "It fits no page in the sitemap, and nobody has reached it."
    " It can count only if your app serves such a URL."
)
_NO_WAY_IN = (
    "No page that has been read links to it, and nobody has come to it from another page."
    " Landing on a goal does not count."
)


class GoalStatus(NamedTuple):
    """One of an experiment's goals."""

    pattern: str
    # What it stands for on this site.
    meaning: str
    # Why it may be out of visitors' reach, or "".
    warning: str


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
    goals = _goals(screen, report) if report else []
    values = {"report": report, "comparisons": comparisons, "goals": goals}
    return screen.render("experiments", values)


def _goals(screen: Screen, report: ExperimentReport) -> list[GoalStatus]:
    snapshot, pages = screen.snapshot, screen.snapshot.archive.sitemap.pages
    traffic = TrafficStats(screen.db, snapshot)
    links, reached = ClickableLinks(snapshot, traffic), conversions.patterns_reached(screen.db)
    has_way_in = (links.incoming > 0) | (traffic.arrivals > 0)

    def status(goal: str) -> GoalStatus:
        if GoalPattern.parse(goal).method:
            is_due = sum(group.visitors for group in report.groups) >= MIN_SAMPLE_SIZE
            warning = _NO_ACTION if is_due and goal not in reached else ""
            return GoalStatus(goal, "An action", warning)
        fits = compile_page_globs([goal])
        if not (nodes := [page.node for page in pages if fits(page.url)]):
            hint = did_you_mean(goal, [page.url for page in pages[:_URLS_FOR_A_HINT]])
            warning = "" if goal in reached else _NOT_LISTED + hint
            return GoalStatus(goal, "Outside the sitemap", warning)
        meaning = screen.named(nodes[0]).title if len(nodes) == 1 else f"{len(nodes):,} pages"
        # Where no page has been read, the lack of a link says nothing.
        is_cut_off = links.is_read.any() and not has_way_in[nodes].any()
        return GoalStatus(goal, meaning, _NO_WAY_IN if is_cut_off else "")

    return list(map(status, report.goals))


def _compare(report: ExperimentReport, name: str) -> MeasureChart:
    measures = {
        group.name: group.measures[name] for group in report.groups if name in group.measures
    }
    ends = [abs(end) for each in measures.values() for end in each.difference or () if end]
    return MeasureChart(name, measures, max(ends, default=1))
