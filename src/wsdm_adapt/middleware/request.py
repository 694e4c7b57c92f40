"""A request in plain values, which is all that the code behind the two adapters knows of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from wsdm_adapt.http.headers import Fields


@dataclass(slots=True)
class Request:
    """As it arrived: the host may rewrite its own copy."""

    method: str
    path: bytes
    query: bytes
    is_secure: bool
    # The values of our cookie, which has been taken out of the headers.
    tokens: Sequence[str]
    # Called only if the response turns out to matter.
    read_fields: Callable[[], Fields]
