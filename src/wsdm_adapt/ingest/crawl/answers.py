"""What a site or an app answers when asked for a page, and the HTML in it."""

from collections.abc import Iterable
from email.message import Message

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.http.codings import CorruptBodyError, Decoder, find_coding
from wsdm_adapt.http.responses import MAX_PAGE_BYTES, ResponseHead
from wsdm_adapt.ingest.fetch import USER_AGENT, Fetched

REQUEST_HEADERS = {"User-Agent": USER_AGENT, "Accept": "text/html"}


def fetched(url: str, status: int, headers: Iterable[tuple[str, str]], body: bytes) -> Fetched:
    """An answer that did not come over the network, in the form of one that did."""
    message = Message()
    for name, value in headers:
        message[name] = value
    return Fetched(url, status, message, body)


def extend_within_limit(body: bytearray, pieces: Iterable[bytes]) -> None:
    for piece in pieces:
        body += piece
        if len(body) > MAX_PAGE_BYTES:
            raise AdaptError(f"larger than the limit of {MAX_PAGE_BYTES:,} bytes")


def html_of(answer: Fetched) -> bytes:
    """The decompressed body. Raises AdaptError, with the reason, if it is no page to read."""
    if answer.status != 200:
        raise AdaptError(f"status {answer.status}")
    if answer.headers.get_content_type() not in ("text/html", "application/xhtml+xml"):
        raise AdaptError("not HTML")
    if ResponseHead(answer.status, answer.headers.items()).traits.opts_out:
        raise AdaptError("turned off by the WSDM-Adapt header")
    coding = find_coding(answer.headers.get("Content-Encoding", "").strip().lower())
    if coding is None:
        return answer.body
    body = bytearray()
    try:
        extend_within_limit(body, Decoder(coding).decode(answer.body, last=True))
    except CorruptBodyError as error:
        raise AdaptError(str(error)) from None
    return bytes(body)
