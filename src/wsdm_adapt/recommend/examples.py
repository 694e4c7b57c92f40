"""Training examples: sampled from queries, and kept in a temporary file to spare memory."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Floats, Ints
from wsdm_adapt.recommend.queries import RankingQuery, thinned
from wsdm_adapt.recommend.recommender import Aim

CANDIDATES_PER_EXAMPLE = 32
_LARGEST_BYTE = 127
_EXAMPLES_PER_WRITE = 32


class ExampleFile:
    """Holds each example's signals as bytes, with a scale for each signal."""

    def __init__(self, width: int) -> None:
        self.record = np.dtype(
            [
                ("scales", np.float32, (1, width)),
                ("offsets", np.float32, CANDIDATES_PER_EXAMPLE),
                ("signals", np.int8, (CANDIDATES_PER_EXAMPLE, width)),
            ]
        )
        # A mapped file would count as this process's memory.
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._count = 0
        # Examples wait here, since turning many into bytes takes hardly longer than one.
        self._signals = np.zeros((_EXAMPLES_PER_WRITE, CANDIDATES_PER_EXAMPLE, width), np.float32)
        self._records = np.zeros(_EXAMPLES_PER_WRITE, self.record)
        self._waiting = 0

    def append(self, signals: Floats, offsets: Floats) -> int:
        """Take an example, and return its number."""
        place, count = self._waiting, len(signals)
        self._signals[place, :count], self._records["offsets"][place, :count] = signals, offsets
        if count < CANDIDATES_PER_EXAMPLE:
            self._signals[place, count:], self._records["offsets"][place, count:] = 0, -np.inf
        self._count, self._waiting = self._count + 1, place + 1
        if self._waiting == _EXAMPLES_PER_WRITE:
            self._write()
        return self._count - 1

    def read(self, number: int) -> bytes:
        if self._waiting:
            self._write()
        size = self.record.itemsize
        return os.pread(self._file.fileno(), size, number * size)

    def _write(self) -> None:
        signals, records = self._signals[: self._waiting], self._records[: self._waiting]
        records["scales"] = np.abs(signals).max(1, keepdims=True, initial=1e-9) / _LARGEST_BYTE
        signals /= records["scales"]
        records["signals"] = np.rint(signals, out=signals)
        self._file.write(records.tobytes())
        self._file.flush()
        self._waiting = 0


class Example(NamedTuple):
    """One step: the right candidate, and after it a sample of the wrong ones."""

    file: ExampleFile
    number: int
    weight: float


class Examples(NamedTuple):
    """The examples that a ranker is fitted to."""

    steps: list[Example]
    # A factor for each signal, by which a benchmark can leave some out.
    mask: Floats | None = None

    @classmethod
    def joined(cls, parts: Iterable["Examples"]) -> "Examples":
        parts = list(parts)
        return cls([step for part in parts for step in part.steps], parts[0].mask)

    @property
    def size(self) -> int:
        return len(self.steps)

    def read(self, rows: Ints) -> tuple[Floats, Floats]:
        """Return these examples' signals, as steps by candidates by signals, and their offsets.

        An offset is minus the logarithm of a candidate's chance of being kept; -inf for padding.
        """
        steps = [self.steps[row] for row in rows.tolist()]
        data = b"".join([step.file.read(step.number) for step in steps])
        records = np.frombuffer(data, steps[0].file.record)
        signals = records["signals"].astype(np.float32)
        signals *= records["scales"] if self.mask is None else records["scales"] * self.mask
        return signals, records["offsets"]


def sample_examples(
    queries: Iterable[RankingQuery], limits: Mapping[Aim, int]
) -> dict[Aim, Examples]:
    """Return examples for each aim, up to its limit, from the queries that have an answer."""
    random = np.random.default_rng(0)
    file_for = cache(ExampleFile)
    found: dict[Aim, list[Example]] = {aim: [] for aim in limits}
    for aim, reader, trail, pages, answer, weight in thinned(queries, limits):
        if answer < 0 or len(pages) < 2:
            continue
        kept, offsets = _sample(len(pages), answer, random)
        signals = reader.describe(trail, pages[kept]).signals
        file = file_for(signals.shape[1])
        found[aim].append(Example(file, file.append(signals, offsets), weight))
    return {aim: Examples(steps) for aim, steps in found.items()}


def _sample(count: int, answer: int, random: np.random.Generator) -> tuple[Ints, Floats]:
    """Return the places of the answer and of some wrong candidates, and their offsets.

    Candidates come strongest first, and strong ones are the mistakes worth learning from. This is
    priority sampling: they are kept more often, and the offsets undo that bias. The answer needs
    its offset too, or the ranker would learn that the answer is a weak candidate.
    """
    rarity = _rarity(count)
    keys = rarity * random.random(count)
    keys[answer] = -1
    order = keys.argsort()
    kept = order[:CANDIDATES_PER_EXAMPLE]
    if count == len(kept):
        return kept, np.zeros(count)
    return kept, np.log(np.maximum(rarity[kept] / keys[order[len(kept)]], 1))


@cache
def _rarity(count: int) -> Floats:
    """Return, by a candidate's place, the inverse of its sampling weight."""
    return (np.arange(count) + 5.0) ** 0.6
