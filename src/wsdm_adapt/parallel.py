"""Lets a command use a second core for work that holds the interpreter.

It takes `forks_allowed`: a server's process must not be forked, and its cores are the host's.
"""

import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import Any, TypeVar

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.memory import be_killed_first, spare_memory

_T = TypeVar("_T")
_R = TypeVar("_R")

# More would not fit the memory budget when each meets a page of the largest size.
_PROCESSES = 2
_LEAST_SPARE_BYTES = 300 * 2**20
# For fewer, starting the processes takes longer than they save.
FEWEST_ITEMS = 12
_BATCH = 8
# This bounds the results that wait in memory for a slow consumer.
_BATCHES_AHEAD = 16

_may_fork = ContextVar("may_fork", default=False)
# In a child, the function that it applies.
_function: Callable[[Any], Any]


@contextmanager
def forks_allowed() -> Iterator[None]:
    """Let `parallel_map` fork in this thread, if there are a core and memory for it."""
    # Elsewhere, system libraries may not survive a fork.
    has_cores = sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1
    token = _may_fork.set(has_cores and spare_memory() >= _LEAST_SPARE_BYTES)
    try:
        yield
    finally:
        _may_fork.reset(token)


def parallel_map(function: Callable[[_T], _R], items: Iterable[_T]) -> Iterator[_R]:
    """Yield the function's results in order, as `map` does, from forks if they are allowed.

    Items and results are pickled, but the function is not. It must not use a connection, a lock
    or a thread of this process, and whatever it changes is lost.
    """
    rest = iter(items)
    first = list(islice(rest, FEWEST_ITEMS))
    items = chain(first, rest)
    if len(first) < FEWEST_ITEMS or not _may_fork.get():
        yield from map(function, items)
        return
    # Workers never get this far, and need not load these.
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(_PROCESSES, get_context("fork"), _start_child, (function,))
    try:
        batches = iter(lambda: list(islice(items, _BATCH)), [])
        futures = (pool.submit(_apply, batch) for batch in batches)
        waiting = deque(islice(futures, _BATCHES_AHEAD))
        while waiting:
            waiting.extend(islice(futures, 1))
            yield from waiting.popleft().result()
    except BrokenProcessPool:
        raise AdaptError("A child process was killed, perhaps for lack of memory.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_child(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    be_killed_first()
    # The collector would otherwise write to every inherited object, and so copy its memory.
    gc.freeze()
    # Ctrl+C is for the parent to act on. Its progress bar may have held the streams' lock.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr = None
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Exit once the parent has. A pool's children would wait for a killed one for ever."""
    from multiprocessing import parent_process

    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _apply(batch: list[Any]) -> list[Any]:
    return list(map(_function, batch))
