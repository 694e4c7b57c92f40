"""A cache of arrays, bounded in bytes, that threads share without ever waiting."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import LRUCache
from numpy.typing import NDArray

MAX_CACHED_BYTES = 8_000_000

_Array = TypeVar("_Array", bound=NDArray[Any])


class ArrayCache:
    """Keeps the most recently used arrays. One that exceeds the bound is kept alone.

    A thread that finds the cache in use does without it. So threads that race compute a value
    twice and nothing worse, and a lock that was held during a fork cannot hang the child.
    """

    def __init__(self) -> None:
        limit = MAX_CACHED_BYTES
        self._arrays: LRUCache[Hashable, Any] = LRUCache(limit, lambda x: min(x.nbytes, limit))
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], _Array]) -> _Array:
        """Return the array under this key, computing it if it is not there."""
        array: _Array | None = None
        if self._lock.acquire(blocking=False):
            try:
                array = self._arrays.get(key)
            finally:
                self._lock.release()
        if array is None:
            array = compute()
            if self._lock.acquire(blocking=False):
                try:
                    self._arrays[key] = array
                finally:
                    self._lock.release()
        return array
