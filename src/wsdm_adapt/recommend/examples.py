"""Training examples, kept in a temporary file so that their number costs no memory."""

import tempfile
import weakref
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Floats, Ints

CANDIDATES_PER_EXAMPLE = 32
_LARGEST_BYTE = 127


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
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, signals: Floats, offsets: Floats) -> int:
        """Store an example, and return its position."""
        record = np.zeros((), self.record)
        record["scales"] = scales = np.abs(signals).max(axis=0) / _LARGEST_BYTE
        record["signals"][: len(signals)] = np.rint(signals / np.maximum(scales, 1e-12))
        record["offsets"] = -np.inf
        record["offsets"][: len(offsets)] = offsets
        position = self._file.seek(0, 2)
        self._file.write(record.tobytes())
        return position

    def read(self, position: int) -> bytes:
        self._file.seek(position)
        return self._file.read(self.record.itemsize)


class Example(NamedTuple):
    """One step: the right candidate, and after it a sample of the wrong ones."""

    file: ExampleFile
    position: int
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

    def first(self, count: int) -> "Examples":
        return self._replace(steps=self.steps[:count])

    def read(self, rows: Ints) -> tuple[Floats, Floats]:
        """Return these examples' signals, as steps by candidates by signals, and their offsets.

        An offset is the logarithm of how many candidates one stands for; -inf for padding.
        """
        steps = [self.steps[row] for row in rows.tolist()]
        data = b"".join([step.file.read(step.position) for step in steps])
        records = np.frombuffer(data, steps[0].file.record)
        signals = records["signals"].astype(np.float32)
        signals *= records["scales"] if self.mask is None else records["scales"] * self.mask
        return signals, records["offsets"]
