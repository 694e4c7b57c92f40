"""A cache of arrays that threads share without a lock."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from numpy.typing import NDArray

_MAX_BYTES = 8_000_000

_Array = TypeVar("_Array", bound=NDArray[Any])


class Memo:
    """Starts afresh when full. Threads that race compute a value twice, and nothing worse."""

    def __init__(self) -> None:
        self._arrays: dict[Hashable, Any] = {}
        self._bytes = 0

    def get(self, key: Hashable, compute: Callable[[], _Array]) -> _Array:
        array: _Array | None = self._arrays.get(key)
        if array is None:
            array = compute()
            self._bytes += array.nbytes
            if self._bytes > _MAX_BYTES:
                self._arrays, self._bytes = {}, array.nbytes
            self._arrays[key] = array
        return array
