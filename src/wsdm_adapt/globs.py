"""URL patterns, as the configuration and ASL's `matches?` spell them."""

import fnmatch
import re
import unicodedata
from collections.abc import Callable, Iterable
from urllib.parse import unquote


def compile_globs(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Return a test for whether a whole URL fits one of the patterns.

    `*` stands for any characters, slashes included. All else is literal, because `?` and `[`
    are common in URLs. Either side may be percent-encoded, or have its accents decomposed.
    """
    choices = [fnmatch.translate(re.sub(r"[?[]", r"[\g<0>]", _plain(p))) for p in patterns]
    if not choices:
        return lambda url: False
    match = re.compile("|".join(choices)).match
    return lambda url: match(_plain(url)) is not None


def _plain(url: str) -> str:
    return unicodedata.normalize("NFC", unquote(url))


def compile_page_globs(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Return the same test for the owner's page names, where `/done` and `/done/` are one page."""
    spellings = []
    for pattern in patterns:
        bare = pattern.removesuffix("/")
        spellings += [pattern] if bare.endswith("*") else [bare, f"{bare}/"]
    return compile_globs(spellings)
