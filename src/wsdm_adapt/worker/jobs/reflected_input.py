"""Telling a page's own title from one that repeats what a request said.

A request with `Host: spam.example` may get "Welcome to spam.example", and one from a search for
"cheap pills" may get "You searched for cheap pills". Neither may become a link's text.
"""

import re
from typing import NamedTuple
from urllib.parse import unquote

from wsdm_adapt.model import Model

# ASCII is kept apart, since a script without spaces would swallow an echo in its midst.
_WORD = re.compile(r"[a-z0-9]+|[^\W\x00-\x7f]+")
_PORT = re.compile(r":\d+\Z")
_SHORTEST_WORD = 3
# A long name may be cut short in a title.
_START_OF_A_HOST = 32


class ForgeableHeaders(NamedTuple):
    """The headers that anyone can forge and that pages are known to repeat."""

    host: str = ""
    forwarded_host: str = ""
    referer: str = ""

    def may_be_in(self, title: str, model: Model, vouched_for: str) -> bool:
        """Return whether the title may repeat them. The words of `vouched_for` are the page's."""
        words = _words(title)
        own_hosts = [*map(_host_words, model.hosts | model.served_hosts)]
        claimed_hosts = [*map(_host_words, [self.host, *self.forwarded_host.split(",")])]
        if any(_names(words, host) for host in claimed_hosts if host and host not in own_hosts):
            return True
        source = model.match_referer(self.referer, self.host)
        harmless = _words(f"http https www {vouched_for} {source.url if source else ''}")
        foreign = set(_words(self.referer)).difference(harmless, *claimed_hosts, *own_hosts)
        return any(len(word) >= _SHORTEST_WORD and word in foreign for word in words)


def _words(text: str) -> list[str]:
    return _WORD.findall(unquote(text).casefold())


def _names(title: list[str], host: list[str]) -> bool:
    """Return whether the title has the host's words in a row."""
    return f" {' '.join(host)} "[:_START_OF_A_HOST] in f" {' '.join(title)} "


def _host_words(host: str) -> list[str]:
    return _words(_PORT.sub("", host.lower().removeprefix("www.")))
