"""What a plugin may add to a gateway besides URLs: forms in the block, and taps on responses."""

from collections.abc import Callable, Collection
from typing import NamedTuple, Protocol

from wsdm_adapt.engine.block.block import Block
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.http.headers import Headers
from wsdm_adapt.http.responses import ResponseHead
from wsdm_adapt.middleware.request import Request
from wsdm_adapt.model import Page

# Takes a response's whole body.
BodyReader = Callable[[bytes], None]


class FormsView(NamedTuple):
    """The page view that forms are for."""

    snapshot: Snapshot
    session: int
    page: Page
    # The visitor's previous page.
    before: Page | None
    referer: str


class BlockForms(Protocol):
    """Adds forms to personal blocks."""

    def added_to(self, view: FormsView, block: Block, origin: str) -> bytes:
        """Return the block's HTML with the forms."""

    def dismissed(self, snapshot: Snapshot, session: int) -> Collection[int]:
        """Return the nodes that the session has said it does not want to be offered."""


class SearchListener(Protocol):
    """Reads the responses of the site's own search."""

    def query_of(self, path: bytes, query: bytes) -> str:
        """Return what the visitor searched for, or "" if the request is no search."""

    def tap(self, snapshot: Snapshot, request: Request) -> "ResponseTap":
        """Return what to pass the search's response through."""


class ResponseTap:
    """Takes an adapter's calls as an `Exchange` does, but only copies the body as it passes.

    `choose_reader` returns None for a response that is of no interest. A body that is longer than
    `max_bytes`, or that is cut off, reaches no reader.
    """

    headers: Headers | None = None
    _read: BodyReader | None = None

    def __init__(
        self,
        choose_reader: Callable[[ResponseHead], BodyReader | None],
        max_bytes: int,
        report_failure: Callable[[Exception], None],
    ) -> None:
        self._choose_reader = choose_reader
        self._max_bytes = max_bytes
        self._report_failure = report_failure
        self._body = bytearray()

    def begin(self, status: int, headers: Headers, is_sealed: bool = False) -> bool:
        """Return whether the body should be fed to this tap."""
        self.step_aside()
        try:
            self._head = ResponseHead(status, headers)
            self._read = self._choose_reader(self._head)
        except Exception as error:
            self._report_failure(error)
        return self._read is not None

    def feed(self, chunk: bytes, last: bool) -> bytes:
        """Copy a chunk, and return it unchanged."""
        if self._read and len(self._body) + len(chunk) <= self._max_bytes:
            self._body += chunk
            if not (last or len(self._body) == self._head.length):
                return chunk
            try:
                self._read(bytes(self._body))
            except Exception as error:
                self._report_failure(error)
        self.step_aside()
        return chunk

    def step_aside(self) -> bytes:
        """Stop copying. Nothing was held back, so nothing is left to send."""
        self._read, self._body = None, bytearray()
        return b""

    def close(self) -> None:
        self.step_aside()
