"""A request in plain values, which is all that the code behind the two adapters knows of it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from wsdm_adapt.http.clients import Client
from wsdm_adapt.http.headers import Fields


class Request(ABC):
    """As it arrived: the host may rewrite its own copy. Headers are read only when asked for."""

    method: str
    # Percent-decoded, and with the prefix that the app is mounted under.
    path: bytes
    query: bytes
    is_secure: bool
    # The values of our cookie, which has been taken out of the headers.
    tokens: Sequence[str]

    @abstractmethod
    def client(self) -> Client: ...

    @abstractmethod
    def referer(self) -> str: ...

    @abstractmethod
    def fields(self) -> Fields:
        """Every header. Most page views need only the two above."""

    def close(self) -> None:  # noqa: B027
        """Lets go of whatever refers back to us, or the garbage collector would have to."""
