"""Learning a site's own weights, and keeping them only where they prove better."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bundle
from wsdm_adapt.history import Segment, Steps
from wsdm_adapt.model import Model
from wsdm_adapt.recommend.examples import Question, collect, merit, questions
from wsdm_adapt.recommend.fitting import Examples, fit
from wsdm_adapt.recommend.ranker import Ranker, Rankers, dump_rankers, load_rankers
from wsdm_adapt.recommend.recommender import AIMS, Aim
from wsdm_adapt.recommend.structure import Structure, read_structure
from wsdm_adapt.recommend.tables import assemble_tables
from wsdm_adapt.recommend.visits import Visits, steps_before
from wsdm_adapt.text import Corpus

FEWEST_SESSIONS = 100
_MOST_HELD_OUT = 1500
_MOST_EXAMPLES = 40_000
_FEWEST_EXAMPLES_SEEN = 8000
_MOST_SESSIONS = 16_000
# Each slice of sessions is judged on tables of the four fifths of history before it.
_SLICE_SHARE = 0.2
_MOST_SLICES = 6

Progress = Callable[[float], None]


class Verdict(NamedTuple):
    """For one aim. The scores are mean reciprocal ranks on the held-out sessions."""

    aim: Aim
    examples: int
    old: float
    new: float

    @property
    def is_better(self) -> bool:
        return self.new > self.old


class Training(NamedTuple):
    sessions: int
    held_out: int
    # Empty if too few sessions have more than one page.
    verdicts: list[Verdict]
    # None unless some aim got better.
    weights: str | None


class Past(NamedTuple):
    """A site's history, from which tables can be built as they stood at any session."""

    structure: Structure
    visits: Visits
    steps: Steps

    @classmethod
    def of(cls, sessions: Segment, steps: Steps, model: Model, corpus: Corpus) -> "Past":
        structure = read_structure(model, corpus)
        return cls(structure, Visits.of(sessions, structure.page_of), steps)

    def tables_before(self, row: int) -> Bundle:
        steps = steps_before(self.steps, int(self.visits.starts[row]))
        return assemble_tables(self.structure, self.visits.oldest(row), steps)

    def questions(self, rows: list[int], advance: Progress) -> Iterator[Question]:
        """From the newest of these sessions back, a slice at a time."""
        rows = rows[-_MOST_SESSIONS:]
        total = len(rows)
        for _ in range(_MOST_SLICES):
            if not rows:
                break
            start = int(np.searchsorted(rows, rows[-1] * (1 - _SLICE_SHARE)))
            tables = self.tables_before(rows[start])
            for row in rows[start:]:
                yield from questions(tables, self.visits, [row])
                advance(1 / total)
            rows = rows[:start]


def train(past: Past, weights: str | None, advance: Progress = lambda share: None) -> Training:
    """`weights` are those in use. `advance` is told each share of the work as it is done.

    The newest sessions are held out. Weights are never fitted to them, not even afterwards,
    so the next training too can compare old and new on sessions that neither has seen.
    """
    rows = past.visits.moving().tolist()
    held_out = min(len(rows) // 5, _MOST_HELD_OUT)
    if len(rows) < FEWEST_SESSIONS:
        return Training(len(rows), 0, [], None)
    bundled, old = load_rankers(None), load_rankers(weights)
    asked = past.questions(rows[:-held_out], lambda share: advance(0.7 * share))
    examples = collect(asked, bundled, _MOST_EXAMPLES, floor=0.1)
    new = {aim: adapt(bundled[aim], examples[aim]) for aim in AIMS}
    advance(0.2)
    scores = _compare(past, rows[-held_out:], old, new)
    advance(0.1)
    verdicts = [Verdict(aim, len(examples[aim].weights), *scores[aim]) for aim in AIMS]
    better = {verdict.aim: new[verdict.aim] for verdict in verdicts if verdict.is_better}
    return Training(
        len(rows), held_out, verdicts, dump_rankers({**old, **better}) if better else None
    )


def adapt(start: Ranker, examples: Examples) -> Ranker:
    """The fewer the examples, the closer the result stays to `start`."""
    if not (count := len(examples.weights)):
        return start
    passes = max(8, _FEWEST_EXAMPLES_SEEN // count)
    return fit(examples, start, passes=passes, rate=0.008, pull=3e-4 + (250 / count) ** 2)


def _compare(past: Past, rows: list[int], *rivals: Rankers) -> dict[Aim, list[float]]:
    totals = {aim: np.zeros(len(rivals)) for aim in AIMS}
    weights = dict.fromkeys(AIMS, 1e-9)
    for question in questions(past.tables_before(rows[0]), past.visits, rows):
        merits = [merit(question, rankers[question.aim]) for rankers in rivals]
        totals[question.aim] += question.weight * np.array(merits)
        weights[question.aim] += question.weight
    return {aim: (totals[aim] / weights[aim]).tolist() for aim in AIMS}
