"""One file of arrays, which all workers on a host map into the same memory.

It holds the length of a JSON header, that header, then the arrays' bytes. numpy's own `.npz`
cannot be mapped.
"""

import json
import math
import mmap
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from wsdm_adapt.arrays import Bundle
from wsdm_adapt.memory import mapped_files

_LENGTH_BYTES = 8
_ALIGNMENT = 64


class MappedArrays(Bundle):
    """The read-only arrays of a file."""

    def __init__(self, arrays: Bundle, path: Path) -> None:
        super().__init__(arrays)
        self.path = path


def _aligned(offset: int) -> int:
    return offset + -offset % _ALIGNMENT


def write_arrays(path: Path, label: dict[str, Any], bundle: Bundle) -> None:
    """Replace the file in one step, so that those who map the old one keep it whole."""
    places, end = {}, 0
    for name, array in bundle.items():
        places[name] = (array.dtype.str, array.shape, end)
        end = _aligned(end + array.nbytes)
    header = json.dumps([label, places]).encode()
    start = _aligned(_LENGTH_BYTES + len(header))
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(0o600)
        with draft.open("wb") as file:
            file.write(len(header).to_bytes(_LENGTH_BYTES) + header)
            for name, array in bundle.items():
                file.seek(start + places[name][2])
                file.write(np.ascontiguousarray(array).reshape(-1).data)
            file.truncate(start + end)
            os.fsync(file)
        draft.replace(path)


def map_arrays(path: Path) -> tuple[dict[str, Any], MappedArrays]:
    """Return the label and read-only arrays. Raises ValueError if the file is not whole."""
    with path.open("rb") as file:
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    header_end = _LENGTH_BYTES + int.from_bytes(memory[:_LENGTH_BYTES])
    if header_end > len(memory):
        raise ValueError("the header is cut short")
    label, places = json.loads(memory[_LENGTH_BYTES:header_end])
    start = _aligned(header_end)
    arrays = {
        name: np.frombuffer(memory, dtype, math.prod(shape), start + offset).reshape(shape)
        for name, (dtype, shape, offset) in places.items()
    }
    mapped_files.add(memory)
    return label, MappedArrays(arrays, path)
