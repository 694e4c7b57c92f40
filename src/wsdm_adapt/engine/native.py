"""The standard library as it was before gevent patched it."""

import importlib
import sys
from typing import Any


def unpatched(module: str, name: str) -> Any:
    """gevent makes threads into greenlets, where one wait in SQLite would stall every request."""
    if monkey := sys.modules.get("gevent.monkey"):
        return monkey.get_original(module, name)
    return getattr(importlib.import_module(module), name)
