"""Entity tags that cover the block, and the host's own validators that they carry.

Invariants:
- A page that could have a block never leaves with the host's ETag or Last-Modified, since
  neither changes when the block does.
- Our tag holds all that is needed to revalidate it, so any worker can.
"""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Hashable, Iterator
from threading import Lock
from typing import NamedTuple

from cachetools import FIFOCache

from wsdm_adapt.http.caching import Sharing
from wsdm_adapt.http.headers import Fields

IF_NONE_MATCH, IF_MODIFIED_SINCE = CONDITIONS = "if-none-match", "if-modified-since"

# It ends at a dot, not at the quote, because compressing proxies append to a tag.
_OUR_TAG = re.compile(
    rf'"adapt\.([{"".join(Sharing)}])([01])\.([0-9a-f]{{16}})\.([\w=-]*+)\.', re.ASCII
)
_HOST_VALIDATORS = re.compile(r"([ -~\x80-\xff]*)\n([ -~]*)")
_MOST_TAGS = 8
_VALIDATORS_REMEMBERED = 20_000


class PageTag(NamedTuple):
    """Names one copy of a page: the host's version of it, and what we added."""

    sharing: Sharing
    has_script: bool
    # Of the page-level block, and of all that decides how it is put into the page.
    digest: str
    # The host's. Either may be empty.
    etag: str
    last_modified: str

    def header(self) -> tuple[str, str]:
        """Return the ETag line. It is weak, since workers may compress a page differently."""
        hosts = urlsafe_b64encode(f"{self.etag}\n{self.last_modified}".encode("latin-1")).decode()
        return "ETag", f'W/"adapt.{self.sharing}{self.has_script:d}.{self.digest}.{hosts}."'

    def conditions(self) -> dict[str, str]:
        """Return the request headers that a browser would have sent to the host alone."""
        pairs = zip(CONDITIONS, (self.etag, self.last_modified), strict=True)
        return {name: value for name, value in pairs if value}


def our_tags(if_none_match: str) -> Iterator[PageTag]:
    """Yield the tags of ours that a request names. A damaged one is passed over."""
    for sharing, has_script, digest, encoded in _OUR_TAG.findall(if_none_match)[:_MOST_TAGS]:
        try:
            hosts = _HOST_VALIDATORS.fullmatch(urlsafe_b64decode(encoded).decode("latin-1"))
        except ValueError:
            continue
        if hosts:
            yield PageTag(Sharing(sharing), has_script == "1", digest, hosts[1], hosts[2])


class UntouchedCopies:
    """The host's validators on responses that can take no block, such as a listed PDF.

    Any other validator of the host's comes from a copy that lacks its block, as one from while
    we were switched off does. Only these may be answered with a 304.
    """

    def __init__(self) -> None:
        self._known: FIFOCache[Hashable, None] = FIFOCache(_VALIDATORS_REMEMBERED)
        self._lock = Lock()

    def add(self, resource: Hashable, response: Fields) -> None:
        """Remember the ETag and Last-Modified of a response that was sent unchanged."""
        for name in "etag", "last-modified":
            key = resource, response.get(name, "").removeprefix("W/")
            if key[1] and key not in self._known:
                with self._lock:
                    self._known[key] = None

    def holds(self, resource: Hashable, request: Fields) -> bool:
        """Return whether every copy that a conditional request names is one of these."""
        if IF_NONE_MATCH in request:
            named = [tag.strip().removeprefix("W/") for tag in request[IF_NONE_MATCH].split(",")]
        else:
            named = [request.get(IF_MODIFIED_SINCE, "")]
        return all((resource, validator) in self._known for validator in named)
