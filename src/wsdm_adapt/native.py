"""The standard library as it was before gevent patched it."""

import importlib
import sys
from collections.abc import Callable
from typing import Any, TypeVar

_T = TypeVar("_T")


def unpatched(module: str, name: str) -> Any:
    """gevent makes threads into greenlets, where one wait in SQLite would stall every request."""
    if monkey := sys.modules.get("gevent.monkey"):
        return monkey.get_original(module, name)
    return getattr(importlib.import_module(module), name)


def run_blocking(job: Callable[..., _T], *arguments: object) -> _T:
    """Runs a request's blocking job: under gevent on a real thread, and otherwise right here."""
    if (monkey := sys.modules.get("gevent.monkey")) and monkey.is_module_patched("socket"):
        result: _T = sys.modules["gevent"].get_hub().threadpool.apply(job, arguments)
        return result
    return job(*arguments)
