"""The model that turns signals into scores, and its weights as readable text."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from wsdm_adapt.arrays import Floats
from wsdm_adapt.recommend.layout import SIGNALS
from wsdm_adapt.recommend.recommender import AIMS, Aim

BUNDLED_WEIGHTS = Path(__file__).with_name("weights.json")


# OpenBLAS shares a product of this many multiplications among threads. On a busy server, waiting
# for those takes milliseconds, and the host's thread settings are not ours to change.
_THREADING_THRESHOLD = 1 << 19


class Ranker(NamedTuple):
    """A scoring model: a linear term plus one small hidden layer of rectified linear units."""

    linear: Floats
    # SIGNALS by units.
    hidden: Floats
    bias: Floats
    output: Floats

    def units(self, signals: Floats) -> Floats:
        """Return the hidden layer's activations for each candidate."""
        units = multiply(signals, self.hidden, np.empty((len(signals), len(self.bias)), np.float32))
        units += self.bias
        np.maximum(units, 0, out=units)
        return units

    def softmax(self, signals: Floats) -> Floats:
        """Return each candidate's probability of being the one, given that one of them is."""
        logits = signals @ self.linear + self.units(signals) @ self.output
        odds: Floats = np.exp(logits - logits.max(initial=-np.inf), dtype=np.float64)
        odds /= odds.sum()
        return odds

    def as_rows(self, signals: Sequence[str]) -> dict[str, list[float]]:
        """Return, for each signal, its linear weight and then its weight in each unit."""
        rows = dict(zip(signals, np.column_stack([self.linear, self.hidden]), strict=True))
        rows |= {"bias": self.bias, "output": self.output}
        return {name: [float(f"{value:.4g}") for value in row] for name, row in rows.items()}

    @classmethod
    def from_rows(cls, rows: Mapping[str, list[float]], signals: Sequence[str]) -> Self | None:
        """Return the ranker that `as_rows` wrote, or None if that was for other signals."""
        if list(rows) != [*signals, "bias", "output"]:
            return None
        matrix = np.array([rows[name] for name in signals], np.float32)
        bias, output = (np.array(rows[name], np.float32) for name in ("bias", "output"))
        return cls(matrix[:, 0].copy(), matrix[:, 1:].copy(), bias, output)


Rankers = Mapping[Aim, Ranker]


def dump_rankers(rankers: Rankers) -> str:
    """Return the rankers as JSON, with a line for each signal."""

    def entry(aim: Aim) -> str:
        rows = rankers[aim].as_rows(SIGNALS)
        lines = ",\n".join(f'  "{name}": {row}' for name, row in rows.items())
        return f'"{aim}": {{\n{lines}\n}}'

    return "{" + ",\n".join(map(entry, AIMS)) + "}\n"


def load_rankers(text: str | None) -> Rankers:
    """Return the rankers that `dump_rankers` wrote.

    The bundled weights stand in for none, and for those of a release with other signals.
    """
    return (_parse(text) if text else None) or _bundled()


@cache
def _bundled() -> Rankers:
    return _parse(BUNDLED_WEIGHTS.read_text(encoding="utf-8"))


def _parse(text: str) -> Rankers:
    """Return the rankers in the JSON, or none at all if any was written for other signals."""
    rankers: dict[Aim, Ranker] = {}
    for aim, rows in json.loads(text).items():
        if (ranker := Ranker.from_rows(rows, SIGNALS)) is None:
            return {}
        rankers[aim] = ranker
    return rankers


def multiply(tall: Floats, small: Floats, out: Floats) -> Floats:
    """Write the matrix product into `out`, in slices small enough to stay on this thread."""
    rows = (_THREADING_THRESHOLD - 1) // small.size
    for start in range(0, len(tall), rows):
        np.matmul(tall[start : start + rows], small, out=out[start : start + rows])
    return out
