"""An evaluation in words and tables, for the terminal and as one HTML file."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from wsdm_adapt.evaluate.evaluation import Evaluation
from wsdm_adapt.evaluate.measures import FARTHEST, HEADLINES, MEASURES, Estimate
from wsdm_adapt.evaluate.plots import interval_plot, line_plot
from wsdm_adapt.evaluate.significance import Difference
from wsdm_adapt.evaluate.words import OF_PAGE, OF_WORDS, PAIRED, WordEvaluation

_NO_VALUE = "n/a"
# By measure, where three decimals will not do.
_FORMATS = dict.fromkeys([*OF_WORDS, *OF_PAGE], ".4f") | {
    "tf_idf_rank": ".0f",
    "microseconds": ",.0f",
}


class Table(NamedTuple):
    headers: list[str]
    rows: list[list[str]]


def summary(evaluation: Evaluation) -> str:
    lines = [
        f"Held-out sessions: {evaluation.test_sessions:,}. Steps: {evaluation.steps:,}."
        f" Sessions known to the policies: {evaluation.known_sessions:,}.",
        "Brackets hold 95% intervals.",
    ]
    if any(result.name.partition(":")[0] in ("blend", "goal") for result in evaluation.results):
        lines += [
            "By default, blend and goal pass over the next click, which the page links to already.",
            f"Judge them by {evaluation.label('goal')} and clicks saved.",
        ]
    return "\n".join(lines)


def measure_tables(evaluation: Evaluation) -> list[Table]:
    """Three measures a table, which fits a terminal."""
    keys = list(MEASURES)
    tables = [_measure_table(evaluation, keys[i : i + 3]) for i in range(0, len(keys), 3)]
    return tables + (_word_tables(evaluation.words) if evaluation.words else [])


def _word_tables(words: WordEvaluation) -> list[Table]:
    tables = [
        Table(
            ["Policy", *labels.values()],
            [_row(name, measures, labels) for name, measures in words.measures.items()],
        )
        for labels in (OF_WORDS, OF_PAGE)
    ]
    tests = [
        [a, b, *(_verdict(each, "+.4f") for each in differences.values()), _spell_p(p)]
        for a, b, differences, p in words.comparisons
    ]
    if words.friedman_p:
        tests.append(["all (Friedman)", "", *map(_spell_p, words.friedman_p.values()), ""])
    headers = ["Policy", "Against", *(OF_WORDS[key] for key in PAIRED), "overlap (Mann-Whitney)"]
    return [*tables, Table(headers, tests)] if tests else tables


def _measure_table(evaluation: Evaluation, keys: Sequence[str]) -> Table:
    rows = [
        _row(result.name + " (baseline)" * result.is_baseline, result.measures, keys)
        for result in evaluation.results
    ]
    return Table(["Policy", *map(evaluation.label, keys)], rows)


def _row(name: str, measures: Mapping[str, Estimate | None], keys: Iterable[str]) -> list[str]:
    return [name, *(_spell(measures[key], _FORMATS.get(key, ".3f")) for key in keys)]


def comparison_table(evaluation: Evaluation) -> Table:
    return Table(
        ["Policy", "Against", *map(evaluation.label, HEADLINES)],
        [
            [policy, other, *map(_verdict, differences.values())]
            for policy, other, differences in evaluation.comparisons
        ],
    )


def _spell(estimate: Estimate | None, form: str) -> str:
    if estimate is None:
        return _NO_VALUE
    return f"{estimate.value:{form}} [{estimate.low:{form}}, {estimate.high:{form}}]"


def _spell_p(p: float | None) -> str:
    if p is None:
        return _NO_VALUE
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _verdict(difference: Difference | None, form: str = "+.3f") -> str:
    return f"{difference.verdict} {_spell(difference.estimate, form)}" if difference else _NO_VALUE


def html_report(evaluation: Evaluation) -> str:
    results = evaluation.results
    plots = [
        interval_plot(evaluation.label(key), {each.name: each.measures[key] for each in results})
        for key in (*HEADLINES, "last_step")
    ]
    by_distance = line_plot(
        "How often the block held the goal",
        "clicks from the goal",
        [*map(str, range(1, FARTHEST)), f"{FARTHEST}+"],
        {each.name: each.goal_by_distance for each in results},
    )
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(source).render(
        summary=summary(evaluation),
        plots=plots,
        by_distance=by_distance,
        comparisons=comparison_table(evaluation),
        friedman={evaluation.label(key): _spell_p(p) for key, p in evaluation.friedman_p.items()},
        measures=measure_tables(evaluation),
        meanings={evaluation.label(key): meaning for key, (_, meaning) in MEASURES.items()},
    )
