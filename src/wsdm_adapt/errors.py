"""Errors whose message is written for the site's owner, and shown without a traceback."""

import difflib
from collections.abc import Iterable


class AdaptError(Exception):
    """Raised for bad input or a missing resource.

    The message names the file, the place and the cause.
    """


class ConfigError(AdaptError):
    """Raised when the configuration file cannot be used."""


class StoreError(AdaptError):
    """Raised when the store cannot be read or written just now."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence to append to a message, or nothing if no known word is close."""
    by_lower_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""
