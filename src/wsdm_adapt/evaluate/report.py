"""Presents an evaluation as tables for the terminal, and as one HTML file.

The file's plots are small SVG images, which need no script and follow the page's text colour.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from wsdm_adapt.evaluate.evaluation import Evaluation
from wsdm_adapt.evaluate.measures import (
    HEADLINES,
    MAX_DISTANCE,
    MEASURES,
    Estimate,
    PairedDifference,
)

_NO_VALUE = "n/a"
# By measure, where three decimals will not do.
_FORMATS = {"microseconds": ",.0f"}


# Okabe and Ito's colours, which most colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#888888")
_DASHES = ("none", "7 3", "2 3")
_LONGEST_NAME = 24


class Table(NamedTuple):
    """The headings and cells of a table, as text."""

    headers: list[str]
    rows: list[list[str]]


def summary(evaluation: Evaluation) -> str:
    """Return the lines that introduce the tables."""
    lines = [
        f"Held-out sessions: {evaluation.test_sessions:,}. Steps: {evaluation.steps:,}."
        f" Sessions known to the policies: {evaluation.known_sessions:,}.",
        "Brackets hold 95% intervals. Verdicts allow for the number of comparisons.",
    ]
    if any(result.name.partition(":")[0] in ("blend", "goal") for result in evaluation.results):
        lines += [
            "By default, blend and goal pass over the next click, which the page links to already.",
            f"Judge them by {evaluation.label('goal')} and clicks saved.",
        ]
    return "\n".join(lines)


def measure_tables(evaluation: Evaluation) -> list[Table]:
    """Return the measures as tables of three each, which fit a terminal."""
    keys = list(MEASURES)
    tables = [_measure_table(evaluation, keys[i : i + 3]) for i in range(0, len(keys), 3)]
    more = evaluation.words.tables() if evaluation.words else []
    return tables + [Table(*each) for each in more]


def _measure_table(evaluation: Evaluation, keys: Sequence[str]) -> Table:
    rows = [
        _row(result.name + " (baseline)" * result.is_baseline, result.measures, keys)
        for result in evaluation.results
    ]
    return Table(["Policy", *map(evaluation.label, keys)], rows)


def _row(name: str, measures: Mapping[str, Estimate | None], keys: Iterable[str]) -> list[str]:
    return [name, *(format_estimate(measures[key], _FORMATS.get(key, ".3f")) for key in keys)]


def comparison_table(evaluation: Evaluation) -> Table:
    """Return a row for each pair that was compared, with a verdict on each headline measure."""
    return Table(
        ["Policy", "Against", *map(evaluation.label, HEADLINES)],
        [
            [policy, other, *map(format_difference, differences.values())]
            for policy, other, differences in evaluation.comparisons
        ],
    )


def format_estimate(estimate: Estimate | None, form: str) -> str:
    if estimate is None:
        return _NO_VALUE
    return f"{estimate.value:{form}} [{estimate.low:{form}}, {estimate.high:{form}}]"


def format_p(p: float | None) -> str:
    if p is None:
        return _NO_VALUE
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def format_difference(difference: PairedDifference | None, form: str = "+.3f") -> str:
    return (
        f"{difference.verdict} {format_estimate(difference.estimate, form)}"
        if difference
        else _NO_VALUE
    )


def html_report(evaluation: Evaluation) -> str:
    results = evaluation.results
    plots = [
        interval_plot(evaluation.label(key), {each.name: each.measures[key] for each in results})
        for key in (*HEADLINES, "last_step")
    ]
    by_distance = line_plot(
        "How often the block held the goal",
        "clicks from the goal",
        [*map(str, range(1, MAX_DISTANCE)), f"{MAX_DISTANCE}+"],
        {each.name: each.goal_by_distance for each in results},
    )
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(source).render(
        summary=summary(evaluation),
        plots=plots,
        by_distance=by_distance,
        comparisons=comparison_table(evaluation),
        friedman={evaluation.label(key): format_p(p) for key, p in evaluation.friedman_p.items()},
        measures=measure_tables(evaluation),
        meanings={evaluation.label(key): meaning for key, (_, meaning) in MEASURES.items()},
    )


def interval_plot(title: str, estimates: Mapping[str, Estimate | None]) -> Markup:
    """Plot a row for each name, with a dot at its value and a bar over its interval."""
    left, right, top = 170, 400, 44
    bottom = top + 24 * len(estimates) - 8
    ticks = _ticks(max((each.high for each in estimates.values() if each), default=0))
    scale = (right - left) / ticks[-1]
    parts = []
    for tick in ticks:
        x = left + tick * scale
        parts += [_grid(x, top - 14, x, bottom), _text(x, bottom + 16, f"{tick:g}", "middle")]
    for row, (name, estimate) in enumerate(estimates.items()):
        y = top + 24 * row
        parts.append(_text(left - 12, y + 4, _shortened(name), "end"))
        if estimate:
            value, low, high = (left + each * scale for each in estimate)
            parts += [_line([(low, y), (high, y)], row, "none"), _dot(value, y, row)]
    return _svg(title, right + 20, bottom + 26, parts)


def line_plot(
    title: str, x_title: str, x_labels: Sequence[str], lines: Mapping[str, Sequence[float | None]]
) -> Markup:
    """Plot lines through evenly spaced points, over a legend. None leaves a point out."""
    left, right, top, bottom = 46, 396, 36, 226
    ticks = _ticks(max((y for line in lines.values() for y in line if y), default=0))
    scale = (bottom - top) / ticks[-1]
    xs = [left + (right - left) * i / (len(x_labels) - 1) for i in range(len(x_labels))]
    parts = [_text(x, bottom + 18, label, "middle") for x, label in zip(xs, x_labels, strict=True)]
    parts.append(_text((left + right) / 2, bottom + 38, x_title, "middle"))
    for tick in ticks:
        y = bottom - tick * scale
        parts += [_grid(left, y, right, y), _text(left - 8, y + 4, f"{tick:g}", "end")]
    for row, (name, line) in enumerate(lines.items()):
        points = [(x, bottom - y * scale) for x, y in zip(xs, line, strict=True) if y is not None]
        dash = _DASHES[row % len(_DASHES)]
        parts += [_line(points, row, dash), *(_dot(x, y, row) for x, y in points)]
        x, y = 8 + 210 * (row % 2), bottom + 62 + 20 * (row // 2)
        parts.append(_line([(x, y - 4), (x + 24, y - 4)], row, dash))
        parts.append(_text(x + 30, y, _shortened(name), "start"))
    return _svg(title, right + 24, bottom + 54 + 20 * math.ceil(len(lines) / 2), parts)


def _ticks(highest: float) -> list[float]:
    """Return round numbers from 0 to at least `highest`."""
    highest = highest or 1
    unit = 10 ** math.floor(math.log10(highest / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * 5 >= highest)
    return [step * i for i in range(math.ceil(highest / step) + 1)]


def _shortened(name: str) -> str:
    """Shorten a long name to its end, where two settings of one policy differ."""
    return name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :]


def _svg(title: str, width: int, height: int, parts: list[Markup]) -> Markup:
    return Markup(
        '<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{0}" width="{1}"'
        ' height="{2}" viewBox="0 0 {1} {2}" font-family="system-ui, sans-serif" font-size="12"'
        ' fill="currentColor"><text x="4" y="16" font-size="14" font-weight="600">{0}</text>'
        "{3}</svg>"
    ).format(title, width, height, Markup("\n").join(parts))


def _text(x: float, y: float, text: str, anchor: str) -> Markup:
    return Markup('<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>').format(
        x, y, anchor, text
    )


def _grid(x1: float, y1: float, x2: float, y2: float) -> Markup:
    path = '<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="currentColor" opacity=".15"/>'
    return Markup(path).format(x1, y1, x2, y2)


def _line(points: Sequence[tuple[float, float]], row: int, dash: str) -> Markup:
    line = '<polyline points="{}" fill="none" stroke="{}" stroke-width="2" stroke-dasharray="{}"/>'
    spelled = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return Markup(line).format(spelled, _COLOURS[row % len(_COLOURS)], dash)


def _dot(x: float, y: float, row: int) -> Markup:
    dot = '<circle cx="{:.1f}" cy="{:.1f}" r="3.5" fill="{}"/>'
    return Markup(dot).format(x, y, _COLOURS[row % len(_COLOURS)])
