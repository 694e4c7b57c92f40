"""The model that turns signals into scores, and its weights as readable text."""

import json
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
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


class _Weights(NamedTuple):
    linear: Floats
    # SIGNALS by units.
    hidden: Floats
    bias: Floats
    output: Floats


class Ranker(_Weights):
    """A scoring model: a linear term plus one small hidden layer of rectified linear units."""

    def units(self, signals: Floats) -> Floats:
        """Return the hidden layer's activations for each candidate."""
        units = multiply(signals, self.hidden, np.empty((len(signals), len(self.bias)), np.float32))
        units += self.bias
        np.maximum(units, 0, out=units)
        return units

    def softmax(self, signals: Floats) -> Floats:
        """Return each candidate's probability of being the one, given that one of them is."""
        if not len(signals):
            return np.zeros(0)
        weights, floors, output = self._folded
        units = np.empty((len(weights), len(signals)), np.float32)
        multiply(signals, weights.T, units.T)
        np.maximum(units, floors.repeat(len(signals)).reshape(units.shape), out=units)
        logits = output.dot(units).astype(np.float64)
        logits -= logits.item(logits.argmax())
        odds: Floats = np.exp(logits)
        odds /= np.add.reduce(odds)
        return odds

    @cached_property
    def _folded(self) -> tuple[Floats, Floats, Floats]:
        """Return the weights, floors and outputs of one layer that does the whole model's work.

        The linear term is a unit with no floor. max(x + bias, 0) is max(x, -bias) plus a constant,
        which a softmax ignores.
        """
        weights = np.vstack([self.hidden.T, self.linear], dtype=np.float32)
        floors = np.hstack([-self.bias, -np.inf], dtype=np.float32)
        return np.ascontiguousarray(weights), floors, np.hstack([self.output, 1], dtype=np.float32)

    def as_rows(self, signals: Sequence[str]) -> dict[str, list[float]]:
        """Return, for each signal, its linear weight and then its weight in each unit."""
        rows = dict(zip(signals, np.column_stack([self.linear, self.hidden]), strict=True))
        rows |= {"bias": self.bias, "output": self.output}
        return {name: [float(f"{value:.4g}") for value in row] for name, row in rows.items()}

    def as_stored(self) -> Self:
        """Return the ranker as it is read back, so that it cannot beat its own stored copy."""
        names = [str(row) for row in range(len(self.linear))]
        return self.from_rows(self.as_rows(names), names)

    @classmethod
    def from_rows(cls, rows: Mapping[str, list[float]], signals: Sequence[str]) -> Self:
        """Return the ranker that `as_rows` wrote. A signal that it did not have gets no weight."""
        zeros = [0.0] * (1 + len(rows["bias"]))
        matrix = np.array([rows.get(name, zeros) for name in signals], np.float32)
        bias, output = (np.array(rows[name], np.float32) for name in ("bias", "output"))
        return cls(matrix[:, 0].copy(), matrix[:, 1:].copy(), bias, output)


Rankers = Mapping[Aim, Ranker]


class AimWeights(NamedTuple):
    """All that is learned for one aim."""

    ranker: Ranker
    # How many visits to a page its content is worth. See `scoring`.
    prior_visits: float


BlendWeights = Mapping[Aim, AimWeights]


def dump_blend_weights(weights: BlendWeights) -> str:
    """Return the weights as JSON, with a line for each signal."""

    def entry(aim: Aim) -> str:
        ranker, prior_visits = weights[aim]
        rows = ranker.as_rows(SIGNALS) | {"prior_visits": [prior_visits]}
        lines = ",\n".join(f'  "{name}": {row}' for name, row in rows.items())
        return f'"{aim}": {{\n{lines}\n}}'

    return "{" + ",\n".join(map(entry, AIMS)) + "}\n"


def load_blend_weights(text: str | None) -> BlendWeights:
    """Return the weights that `dump_blend_weights` wrote, in any release, or the bundled ones."""
    return {**_bundled(), **_parse(text or "{}")}


def bundled_rankers() -> Rankers:
    return {aim: weights.ranker for aim, weights in _bundled().items()}


@cache
def _bundled() -> BlendWeights:
    return _parse(BUNDLED_WEIGHTS.read_text(encoding="utf-8"))


def _parse(text: str) -> BlendWeights:
    return {
        aim: AimWeights(Ranker.from_rows(rows, SIGNALS), *rows.get("prior_visits", [0]))
        for aim, rows in json.loads(text).items()
        if not rows.keys().isdisjoint(SIGNALS)
    }


def multiply(tall: Floats, small: Floats, out: Floats) -> Floats:
    """Write the matrix product into `out`, in slices small enough to stay on this thread."""
    rows = (_THREADING_THRESHOLD - 1) // small.size
    for start in range(0, len(tall), rows):
        np.matmul(tall[start : start + rows], small, out=out[start : start + rows])
    return out
