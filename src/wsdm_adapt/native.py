"""The standard library as it was before gevent patched it."""

import importlib
import sys
from _thread import LockType
from collections.abc import Callable
from typing import Any, TypeVar

_T = TypeVar("_T")


def unpatched(module: str, name: str) -> Any:
    """Return the original of something that gevent may have replaced.

    gevent makes threads into greenlets, where one wait in SQLite would stall every request.
    """
    if monkey := sys.modules.get("gevent.monkey"):
        return monkey.get_original(module, name)
    return getattr(importlib.import_module(module), name)


def new_lock() -> LockType:
    """Return a lock for real threads."""
    lock: LockType = unpatched("_thread", "allocate_lock")()
    return lock


def start_thread(function: Callable[..., object], *arguments: object) -> None:
    """Call the function on a real thread, which does not keep the process from exiting."""
    unpatched("_thread", "start_new_thread")(function, arguments)


def sleep(seconds: float) -> None:
    """Block this real thread, and let the others run."""
    unpatched("time", "sleep")(seconds)


def gevent_hub() -> Any:
    """Return the calling thread's hub if gevent has patched sockets, and otherwise None."""
    if (monkey := sys.modules.get("gevent.monkey")) and monkey.is_module_patched("socket"):
        return sys.modules["gevent"].get_hub()
    return None


def run_blocking(job: Callable[..., _T], *arguments: object) -> _T:
    """Run a request's blocking job: under gevent on a real thread, and otherwise right here."""
    if (hub := gevent_hub()) is not None:
        result: _T = hub.threadpool.apply(job, arguments)
        return result
    return job(*arguments)
