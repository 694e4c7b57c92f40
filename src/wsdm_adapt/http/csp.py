"""Whether a page's Content Security Policy lets a script of its own origin run and call home.

We never edit a policy. One in a <meta> tag is not seen here.
"""

import re
from functools import lru_cache

_NONCE = re.compile(r"'nonce-([\w+/=-]+)'", re.ASCII | re.IGNORECASE)
# Of each list, the first that a policy has decides.
_FOR_SCRIPTS = ("script-src-elem", "script-src", "default-src")
_FOR_REQUESTS = ("connect-src", "default-src")


@lru_cache(maxsize=64)
def script_nonce(policies: str, host: str) -> str | None:
    """The nonce that the script needs, "" if it needs none, and None if it would be blocked."""
    nonces: set[str] | None = None
    for text in policies.split(","):
        # Werkzeug's parser drops an empty directive, and keeps the last of two. Browsers do not.
        directives = (each.strip().partition(" ") for each in reversed(text.split(";")))
        policy = {name.lower(): sources for name, _, sources in directives}
        scripts, requests = (
            next((policy[name] for name in names if name in policy), "*")
            for names in (_FOR_SCRIPTS, _FOR_REQUESTS)
        )
        if not _allows_own_origin(requests, host):
            return None
        if "'strict-dynamic'" in scripts.lower() or not _allows_own_origin(scripts, host):
            offered = set(_NONCE.findall(scripts))
            nonces = offered if nonces is None else nonces & offered
    return "" if nonces is None else min(nonces, default=None)


def _allows_own_origin(sources: str, host: str) -> bool:
    listed = {source.rpartition("://")[2].removesuffix("/") for source in sources.lower().split()}
    return not listed.isdisjoint(("'self'", "*", "https:", "http:", host.lower()))
