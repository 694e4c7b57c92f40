"""What a site or an app answers when asked for a page, and the HTML in it."""

from collections.abc import Iterable
from email.message import Message

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.http.codings import CorruptBodyError, Decoder, find_coding
from wsdm_adapt.http.responses import MAX_PAGE_BYTES, REFUSALS, ResponseHead
from wsdm_adapt.ingest.fetch import USER_AGENT, Fetched

REQUEST_HEADERS = {"User-Agent": USER_AGENT, "Accept": "text/html"}


class GoneError(AdaptError):
    """The answer says that the page is not there, or not for strangers."""


class MissingFileError(GoneError):
    """A folder has no file for the page."""


class NotHtmlError(AdaptError):
    """The answer is in order, but is some other kind of file."""


def fetched(url: str, status: int, headers: Iterable[tuple[str, str]], body: bytes) -> Fetched:
    """Return an answer that did not come over the network, in the form of one that did."""
    message = Message()
    for name, value in headers:
        message[name] = value
    return Fetched(url, status, message, body)


def extend_within_limit(
    body: bytearray, pieces: Iterable[bytes], limit: int = MAX_PAGE_BYTES
) -> None:
    for piece in pieces:
        body += piece
        if len(body) > limit:
            raise AdaptError(f"larger than the limit of {limit:,} bytes")


def html_of(answer: Fetched) -> bytes:
    """Return the decompressed body. Raises AdaptError, with the reason, if it is no page."""
    if answer.status != 200:
        raise (GoneError if answer.status in REFUSALS else AdaptError)(f"status {answer.status}")
    traits = ResponseHead(answer.status, answer.headers.items()).traits
    if traits.opts_out:
        raise GoneError("turned off by the WSDM-Adapt header")
    if answer.headers.get_content_type() not in ("text/html", "application/xhtml+xml"):
        raise (GoneError if traits.noindex else NotHtmlError)("not HTML")
    coding = find_coding(answer.headers.get("Content-Encoding", "").strip().lower())
    if coding is None:
        return answer.body
    body = bytearray()
    try:
        extend_within_limit(body, Decoder(coding).decode(answer.body, last=True))
    except CorruptBodyError as error:
        raise AdaptError(str(error)) from None
    return bytes(body)
