"""The fields of an access log that matter, under the names that servers give them."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from typing import TypeVar

# What a parser finds on a line, by role; None for a line that it cannot read.
Fields = dict[str, str]
Parser = Callable[[str], Fields | None]
Client = tuple[str, str]  # address and user agent
T = TypeVar("T")

# Patterns for a field between quotes, and for one without spaces but after commas.
QUOTED = r'[^"\\]*+(?:\\.[^"\\]*+)*+'
WORD_OR_LIST = r"\S*+(?:(?<=,) \S++)*+"
_PORT = re.compile(r"^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$")

# nginx variables and the JSON keys of nginx, Caddy, Traefik, Cloudflare and Google Cloud,
# without case or punctuation. Where a line has several names for a role, the earliest counts.
_NAMES = {
    "client": "clientip clienthost remoteaddr remoteip remotehost clientaddr client remote ip",
    "user": "remoteuser clientusername userid user",
    "time": "timeiso8601 timelocal startutc edgestarttimestamp timestamp ts time msec datetime",
    "request": "request requestline",
    "method": "requestmethod clientrequestmethod method verb",
    "target": "requesturi clientrequesturi requestpath requesturl uri url path",
    "query": "args querystring query",
    "status": "status statuscode downstreamstatus edgeresponsestatus responsestatus"
    " httpstatus responsecode code response",
    "agent": "httpuseragent useragent requestuseragent clientrequestuseragent agent ua",
    "referer": "httpreferer httpreferrer referer referrer requestreferer clientrequestreferer",
    "host": "httphost requesthost clientrequesthost host vhost servername",
}
_ROLES = {
    name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())
}


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


class Roles:
    """Tells what each named field is for. `forwarded_for` names a proxy's header."""

    def __init__(self, forwarded_for: str | None) -> None:
        roles = dict(_ROLES)
        if forwarded_for:
            header = _plain(forwarded_for.rpartition(".")[2]).removeprefix("http")
            roles |= {prefix + header: ("forwarded", 0) for prefix in ("", "http", "request")}
        self._role_and_rank = lru_cache(maxsize=4096)(lambda name: roles.get(_plain(name)))

    def choose(self, named: Iterable[tuple[str, T]]) -> dict[str, T]:
        """By role, the value whose name ranks first."""
        chosen: dict[str, T] = {}
        ranks: dict[str, int] = {}
        for name, value in named:
            if known := self._role_and_rank(name):
                role, rank = known
                if role not in ranks or rank < ranks[role]:
                    chosen[role], ranks[role] = value, rank
        return chosen


def lacking(roles: Collection[str]) -> str | None:
    """In words, the first thing that a page view needs and that these roles do not give."""
    if "time" not in roles:
        return "the time (%t or $time_local)"
    if "client" not in roles and "forwarded" not in roles:
        return "the visitor's address (%h or $remote_addr)"
    if "request" not in roles and "target" not in roles:
        return "the request (%r or $request)"
    return None


def method_and_target(fields: Fields) -> tuple[str, str]:
    request = fields.get("request") or ""
    if request and not request.startswith("/"):
        method, _, rest = request.partition(" ")
        return method, rest.rpartition(" HTTP/")[0] or rest
    target = fields.get("target") or request
    query = fields.get("query", "").removeprefix("?")
    if query not in ("", "-") and "?" not in target:
        target += "?" + query
    return fields.get("method", "GET").upper(), target


def client_of(fields: Fields) -> Client:
    forwarded = fields.get("forwarded")
    addresses = forwarded if forwarded and forwarded != "-" else fields.get("client", "")
    # Each proxy appends the address that it saw, so the visitor's comes first.
    address = addresses.partition(",")[0].strip()
    if ":" in address and (with_port := _PORT.match(address)):
        address = with_port[1] or with_port[2]
    return address, fields.get("agent") or ""
