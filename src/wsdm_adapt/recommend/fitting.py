"""Fitting a ranker: a softmax over each step's candidates, by Adam."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from wsdm_adapt.arrays import Floats
from wsdm_adapt.recommend.ranker import Ranker

_BATCH = 64
_WARM_UP_BATCHES = 20
_FEWEST_EXAMPLES_SEEN = 8000
# Keeps a signal that hardly varies on this site from being given a huge weight.
_LEAST_SPREAD = 0.02


class Examples(NamedTuple):
    """One row a step. Its first candidate is the right one, and the rest a sample of the wrong."""

    # Steps by candidates by SIGNALS, as float16.
    signals: Floats
    # The logarithm of how many candidates each stands for; -inf for padding.
    offsets: Floats
    weights: Floats

    @classmethod
    def joined(cls, parts: Iterable["Examples"]) -> "Examples":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        return len(self.weights)

    def first(self, count: int) -> "Examples":
        return Examples._make(column[:count] for column in self)


def adapt(start: Ranker, examples: Examples) -> Ranker:
    """The fewer the examples, the closer the result stays to `start`."""
    if not examples.size:
        return start
    passes = max(8, _FEWEST_EXAMPLES_SEEN // examples.size)
    return fit(examples, start, passes=passes, rate=0.008, pull=3e-4 + (250 / examples.size) ** 2)


def fit(examples: Examples, start: Ranker, *, passes: int, rate: float, pull: float) -> Ranker:
    """`pull` draws the weights back to `start`, so that few examples change them little."""
    # Products this small are slower on several threads, and on a busy machine many times slower.
    with threadpool_limits(1):
        return _descend(examples, start, passes, rate, pull)


def _descend(examples: Examples, start: Ranker, passes: int, rate: float, pull: float) -> Ranker:
    stride = 1 + examples.size // 4000
    sample = examples.signals[::stride][np.isfinite(examples.offsets[::stride])].astype(np.float32)
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + _LEAST_SPREAD
    weights = examples.weights / examples.weights.mean()

    # The changes to `start`, for signals that are centred and scaled, where Adam works best.
    changes, momenta, squares = (Ranker._make(map(np.zeros_like, start)) for _ in range(3))

    def changed() -> Ranker:
        hidden = changes.hidden / spread[:, None]
        unscaled = changes.linear / spread, hidden, changes.bias - mean @ hidden, changes.output
        return Ranker._make(map(np.add, start, unscaled))

    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(examples.size) for _ in range(passes)])
    batches = np.array_split(order, max(1, len(order) // _BATCH))
    for done, batch in enumerate(batches):
        signals = examples.signals[batch].astype(np.float32)
        linear, hidden, bias, output = _slopes(
            changed(), signals, examples.offsets[batch], weights[batch]
        )
        slopes = linear / spread, (hidden - np.outer(mean, bias)) / spread[:, None], bias, output
        step = rate * min(1, (done + 1) / _WARM_UP_BATCHES) * (1 - done / len(batches))
        for change, momentum, square, slope in zip(changes, momenta, squares, slopes, strict=True):
            slope += pull * change
            momentum += 0.1 * (slope - momentum)
            square += 0.01 * (slope**2 - square)
            change -= step * momentum / (np.sqrt(square / (1 - 0.99 ** (done + 1))) + 1e-6)
    return changed()


def _slopes(ranker: Ranker, signals: Floats, offsets: Floats, weights: Floats) -> Ranker:
    """The gradient of the weighted mean cross-entropy."""
    flat = signals.reshape(-1, signals.shape[2])
    units = ranker.units(flat)
    logits = (flat @ ranker.linear + units @ ranker.output).reshape(offsets.shape) + offsets
    errors = np.exp(logits - logits.max(axis=1, keepdims=True))
    errors /= errors.sum(axis=1, keepdims=True)
    errors[:, 0] -= 1
    errors = (errors * weights[:, None] / len(weights)).ravel()
    unit_errors = (units > 0) * np.outer(errors, ranker.output)
    return Ranker(errors @ flat, flat.T @ unit_errors, unit_errors.sum(axis=0), errors @ units)
