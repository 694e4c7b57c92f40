"""Whether a page's Content Security Policy allows our script and our stylesheet.

We never edit a policy. For the script, one in a <meta> tag is not seen.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

_NONCE = re.compile(r"'nonce-([\w+/=-]+)'", re.ASCII | re.IGNORECASE)
# Of each list, the first that a policy has decides.
_FOR_SCRIPTS = ("script-src-elem", "script-src", "default-src")
_FOR_STYLES = ("style-src-elem", "style-src", "default-src")
_FOR_REQUESTS = ("connect-src", "default-src")


@lru_cache(maxsize=64)
def script_nonce(policies: str, host: str) -> str | None:
    """The nonce that the script needs, "" if it needs none, and None if it would be blocked."""
    nonces: set[str] | None = None
    for policy in _parse(policies):
        scripts, requests = _sources(policy, _FOR_SCRIPTS), _sources(policy, _FOR_REQUESTS)
        if not _allows_own_origin(requests, host):
            return None
        if "'strict-dynamic'" in scripts.lower() or not _allows_own_origin(scripts, host):
            offered = set(_NONCE.findall(scripts))
            nonces = offered if nonces is None else nonces & offered
    return "" if nonces is None else min(nonces, default=None)


@lru_cache(maxsize=64)
def allows_own_stylesheet(policies: str) -> bool:
    """Return whether a stylesheet of the page's own origin may load, on any scheme and host."""
    allowed = (_sources(policy, _FOR_STYLES).lower().split() for policy in _parse(policies))
    return all("'self'" in sources or "*" in sources for sources in allowed)


def _parse(policies: str) -> Iterator[dict[str, str]]:
    for text in policies.split(","):
        # Werkzeug's parser drops an empty directive, and keeps the last of two. Browsers do not.
        directives = (each.split() for each in reversed(text.split(";")))
        yield {words[0].lower(): " ".join(words[1:]) for words in directives if words}


def _sources(policy: dict[str, str], names: tuple[str, ...]) -> str:
    return next((policy[name] for name in names if name in policy), "*")


def _allows_own_origin(sources: str, host: str) -> bool:
    listed = {source.rpartition("://")[2].removesuffix("/") for source in sources.lower().split()}
    return not listed.isdisjoint(("'self'", "*", "https:", "http:", host.lower()))
