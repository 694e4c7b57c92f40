"""The fields of an access log that matter, under the names that servers give them."""

import re
from collections.abc import Callable
from functools import lru_cache

# What a parser finds on a line, by role; None for a line that it cannot read.
Fields = dict[str, str]
Parser = Callable[[str], Fields | None]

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


def role_finder(forwarded_for: str | None) -> Callable[[str], tuple[str, int] | None]:
    """Gives a field's role and its rank among that role's names."""
    roles = dict(_ROLES)
    if forwarded_for:
        header = _plain(forwarded_for.rpartition(".")[2]).removeprefix("http")
        roles |= {prefix + header: ("forwarded", 0) for prefix in ("", "http", "request")}
    return lru_cache(maxsize=4096)(lambda name: roles.get(_plain(name)))
