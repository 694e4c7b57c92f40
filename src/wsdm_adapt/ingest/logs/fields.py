"""The fields of a logged request: the names that servers give them, and their roles."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import TypeVar

from wsdm_adapt.ingest.logs.addresses import visitor_address

# What a parser finds on a line, by role.
Fields = dict[str, str]
Client = tuple[str, str]  # address and user agent
T = TypeVar("T")

# Patterns for a field between quotes, and for one without spaces but after commas.
QUOTED = r'[^"\\]*+(?:\\.[^"\\]*+)*+'
WORD_OR_LIST = r"\S*+(?:(?<=,) \S++)*+"

# Variables, JSON keys and column headings, without case or punctuation. Where a line has several
# names for a role, the earliest counts.
_NAMES = {
    "client": "clientip clienthost remoteaddr remoteip remotehost clientaddr cip fwd"
    " clientaddress clientipaddress remoteaddress ipaddress client remote ip",
    "user": "remoteuser clientusername csusername userid user",
    "time": "timeiso8601 timelocal startutc edgestarttimestamp timestamp ts time msec datetime"
    " timegenerated timemicros",
    "date": "date",
    "request": "request requestline",
    "method": "requestmethod clientrequestmethod httpmethod csmethod method verb",
    "target": "originalrequesturiwithargs requesturi clientrequesturi requestpath requesturl"
    " csuri csuristem clientrequestpath uri url path",
    "query": "args querystring requestquery csuriquery query",
    "status": "status statuscode downstreamstatus edgeresponsestatus responsestatus"
    " httpstatus httpstatuscode scstatus responsecode code response",
    "agent": "httpuseragent useragent requestuseragent clientrequestuseragent csuseragent agent ua",
    "referer": "httpreferer httpreferrer referer referrer requestreferer clientrequestreferer"
    " csreferer",
    "host": "xhostheader originalhost httphost requesthost clientrequesthost cshost host vhost"
    " servername",
    # It is false where one of a CDN's servers asked another, which logs the view a second time.
    "from_visitor": "fastlyisedge isreceivedfromclient",
}
_ROLES = {
    name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())
}
_FORWARDING_HEADERS = ("CF-Connecting-IP", "True-Client-IP", "Fastly-Client-IP", "X-Forwarded-For")
# A note such as " (UTC)", and the type that Azure's Log Analytics puts after a column's name.
_NAME_SUFFIX = re.compile(r" [(\[].*|_[sdb]$")


def _normalized(name: str) -> str:
    last_part = _NAME_SUFFIX.sub("", name[:200].strip()).rpartition(".")[2]
    return re.sub(r"[^a-z0-9]", "", last_part.lower())


class Roles:
    """Maps the names that servers give their fields to roles.

    `forwarded_for` names a proxy's header, in place of the usual ones.
    """

    def __init__(self, forwarded_for: str | None) -> None:
        roles = dict(_ROLES)
        for rank, header in enumerate([forwarded_for] if forwarded_for else _FORWARDING_HEADERS):
            name = _normalized(header).removeprefix("http")
            roles |= {start + name: ("forwarded", rank) for start in ("", "http", "request", "cs")}
        self._role_and_rank = lru_cache(maxsize=4096)(lambda name: roles.get(_normalized(name)))

    def choose(self, named: Iterable[tuple[str, T]]) -> dict[str, T]:
        """Return, by role, the value whose name ranks first."""
        chosen: dict[str, T] = {}
        ranks: dict[str, int] = {}
        for name, value in named:
            if known := self._role_and_rank(name):
                role, rank = known
                if role not in ranks or rank < ranks[role]:
                    chosen[role], ranks[role] = value, rank
        return chosen

    def positions(self, names: Iterable[str]) -> dict[str, int]:
        """Return, by role, the position of the name that ranks first."""
        return self.choose((name, position) for position, name in enumerate(names))


def missing_field(roles: Collection[str]) -> str | None:
    """Describe the first thing that a page view needs and that these roles do not give."""
    if "time" not in roles and "date" not in roles:
        return "the time (%t or $time_local)"
    if "client" not in roles and "forwarded" not in roles:
        return "the visitor's address (%h or $remote_addr)"
    if "request" not in roles and "target" not in roles:
        return "the request (%r or $request)"
    return None


def time_of(fields: Fields) -> str:
    """Return the time with its date, which may be a field of its own. A bare date gives ""."""
    time = fields.get("time") or ""
    if "date" not in fields:
        return time
    date = fields["date"]
    if ":" in time[1:3]:
        return f"{date} {time}"
    return time or (date if ":" in date else "")


def method_and_target(fields: Fields) -> tuple[str, str]:
    """Return the request's method, and its path with the query."""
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
    """Return the visitor's address, without a port, and their user agent."""
    get = fields.get
    return visitor_address(get("client"), get("forwarded"), get("extra")), get("agent") or ""
