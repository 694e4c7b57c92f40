"""Imports the owner's functions that the configuration names.

This is apart from loading the file, because the commands and the training process load it too,
and a module that uses Django's models can be imported only inside the running site.
"""

import pkgutil
from collections.abc import Callable, Mapping
from typing import NamedTuple

from wsdm_adapt.config.sections import Config
from wsdm_adapt.errors import ConfigError


class Functions(NamedTuple):
    """The owner's functions that the configuration names."""

    has_consent: Callable[[dict[str, str]], object] | None
    is_private: Callable[[str, Mapping[str, str]], object] | None


def import_functions(config: Config) -> Functions:
    """Import the owner's functions. A wrong name is a ConfigError; other errors are passed on."""
    return Functions(
        _import(config.consent.function, f"{config.path}: [consent] function"),
        _import(config.privacy.is_private, f"{config.path}: [privacy] is_private"),
    )


def _import(name: str | None, place: str) -> Callable[..., object] | None:
    if name is None:
        return None
    try:
        function: object = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ConfigError(f"{place}: cannot import {name!r}: {error}.") from None
    if not callable(function):
        raise ConfigError(f"{place}: {name!r} is not a function.")
    return function
