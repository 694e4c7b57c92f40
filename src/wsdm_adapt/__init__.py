"""Adaptive navigation for an existing WSGI or ASGI site."""

import importlib
from typing import TYPE_CHECKING

from wsdm_adapt.errors import AdaptError

if TYPE_CHECKING:
    from wsdm_adapt.engine.block.link import Link
    from wsdm_adapt.engine.engine import Engine
    from wsdm_adapt.middleware import WSGIMiddleware
    from wsdm_adapt.worker.overriding import set_attributes

__all__ = ["AdaptError", "Engine", "Link", "WSGIMiddleware", "set_attributes"]

_HOMES = {
    "Engine": "engine.engine",
    "Link": "engine.block.link",
    "WSGIMiddleware": "middleware",
    "set_attributes": "worker.overriding",
}


def __getattr__(name: str) -> object:
    # Every module of the package passes through this file, and a command needs few of them.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
