"""Fits a ranker to examples.

The loss is the cross-entropy of a softmax over each step's candidates, and Adam minimises it.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from wsdm_adapt.arrays import Floats
from wsdm_adapt.recommend.examples import Examples
from wsdm_adapt.recommend.ranker import Ranker

_BATCH_SIZE = 64
_WARM_UP_BATCHES = 20
_MIN_EPOCHS = 4
_MIN_EXAMPLES_SEEN = 8000
# Keeps a signal that hardly varies on this site from being given a huge weight.
_MIN_STD = 0.02
_SAMPLE_SIZE = 500


def fine_tune(start: Ranker, examples: Examples) -> Ranker:
    """Return `start` fitted to the examples. The fewer they are, the closer it stays to `start`."""
    if not examples.size:
        return start
    epochs = max(_MIN_EPOCHS, _MIN_EXAMPLES_SEEN // examples.size)
    weight_decay = 5e-5 + (250 / examples.size) ** 2
    return fit(examples, start, epochs=epochs, learning_rate=0.012, weight_decay=weight_decay)


def fit(
    examples: Examples, start: Ranker, *, epochs: int, learning_rate: float, weight_decay: float
) -> Ranker:
    """Return a ranker fitted to the examples.

    `weight_decay` shrinks the weights toward `start`, not zero, so that few examples change them
    little.
    """
    # Products this small are slower on several threads, and on a busy machine many times slower.
    with threadpool_limits(1):
        return _adam(examples, start, epochs, learning_rate, weight_decay)


def _adam(
    examples: Examples, start: Ranker, epochs: int, learning_rate: float, weight_decay: float
) -> Ranker:
    """Minimise the loss by Adam, with a learning rate that warms up and then decays linearly."""
    signals, offsets = examples.read(np.arange(0, examples.size, 1 + examples.size // _SAMPLE_SIZE))
    sample = signals[np.isfinite(offsets)]
    mean, std = sample.mean(axis=0), sample.std(axis=0) + _MIN_STD
    weights = np.array([step.weight for step in examples.steps], np.float32)
    weights /= weights.mean()

    # The changes to `start`, for signals that are centred and scaled, where Adam works best. They
    # are views of one array, so that a step of Adam is a few operations.
    ends = np.cumsum([part.size for part in start])
    all_changes, first_moment, second_moment = np.zeros((3, ends[-1]), np.float32)
    parts = zip(np.split(all_changes, ends[:-1]), start, strict=True)
    changes = Ranker._make(part.reshape(like.shape) for part, like in parts)

    def changed() -> Ranker:
        hidden = changes.hidden / std[:, None]
        unscaled = changes.linear / std, hidden, changes.bias - mean @ hidden, changes.output
        return Ranker._make(map(np.add, start, unscaled))

    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(examples.size) for _ in range(epochs)])
    batches = np.array_split(order, max(1, len(order) // _BATCH_SIZE))
    for done, batch in enumerate(batches):
        linear, hidden, bias, output = _gradients(changed(), *examples.read(batch), weights[batch])
        scaled = linear / std, (hidden - np.outer(mean, bias)) / std[:, None], bias, output
        gradient = np.concatenate(scaled, axis=None) + weight_decay * all_changes
        first_moment += 0.1 * (gradient - first_moment)
        second_moment += 0.01 * (gradient**2 - second_moment)
        step = learning_rate * min(1, (done + 1) / _WARM_UP_BATCHES) * (1 - done / len(batches))
        spread = np.sqrt(second_moment / (1 - 0.99 ** (done + 1)))
        all_changes -= step * first_moment / (spread + 1e-6)
    return changed()


def _gradients(ranker: Ranker, signals: Floats, offsets: Floats, weights: Floats) -> Ranker:
    """Return the gradients of the weighted mean cross-entropy, in the shape of a ranker."""
    flat = signals.reshape(-1, signals.shape[2])
    # The linear term is the last unit, so that the signals are read only once each way.
    units = np.vstack([ranker.hidden.T, ranker.linear]) @ flat.T
    hidden = units[:-1]
    hidden += ranker.bias[:, None]
    np.maximum(hidden, 0, out=hidden)
    logits = (units[-1] + ranker.output @ hidden).reshape(offsets.shape) + offsets
    errors = np.exp(logits - logits.max(axis=1, keepdims=True))
    errors /= errors.sum(axis=1, keepdims=True)
    errors[:, 0] -= 1
    errors = (errors * weights[:, None] / len(weights)).ravel()
    output = hidden @ errors
    unit_errors = np.vstack([(hidden > 0) * np.outer(ranker.output, errors), errors])
    by_unit = unit_errors @ flat
    return Ranker(by_unit[-1], by_unit[:-1].T, unit_errors[:-1].sum(axis=1), output)
