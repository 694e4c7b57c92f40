"""Tells crawlers, link previews and probes from browsers."""

import json
import re
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

_LONGEST_AGENT = 512
# Health checks that the crawler list lacks, and ourselves.
_PROBES = (
    "(?i:kube-probe|GoogleHC|health|Envoy/HC|Consul|Blackbox|Prometheus|Zabbix|check_http"
    "|wsdm-adapt)"
)
# The regex engine skips ahead by first letters, which one huge alternation would defeat.
_PATTERNS_PER_REGEX = 25


@cache
def _regexes() -> list[re.Pattern[str]]:
    # Importing the package would read its list in the locale's encoding, which can fail.
    package = find_spec("crawleruseragents")
    assert package and package.origin
    listed = json.loads(Path(package.origin).with_name("crawler-user-agents.json").read_bytes())
    patterns = sorted(entry["pattern"] for entry in listed)
    starts = range(0, len(patterns), _PATTERNS_PER_REGEX)
    groups = ["|".join(patterns[start : start + _PATTERNS_PER_REGEX]) for start in starts]
    return [re.compile(group) for group in (_PROBES, *groups)]


@lru_cache(maxsize=4096)
def _is_listed(user_agent: str) -> bool:
    return any(regex.search(user_agent) for regex in _regexes())


def is_bot(user_agent: str) -> bool:
    """Return whether this is a crawler's user agent. An empty one counts as such."""
    return not user_agent or _is_listed(user_agent[:_LONGEST_AGENT])
