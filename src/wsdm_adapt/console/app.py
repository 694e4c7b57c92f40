"""Takes a request to its screen, past the checks that every one of them needs."""

from werkzeug import Request, Response
from werkzeug.exceptions import NotFound

from wsdm_adapt.engine import LiveEngine, Snapshot


def answer(request: Request, engine: LiveEngine, snapshot: Snapshot) -> Response:
    raise NotFound
