"""For Django's templates, in which no variable can name the key "wsdm_adapt.request"."""

from typing import Any

from wsdm_adapt.middleware.adaptation import KEY


def adaptation(request: Any) -> dict[str, object]:
    """Give templates `wsdm_adapt`, which is None if the request did not pass the middleware."""
    return {"wsdm_adapt": getattr(request, "scope", request.META).get(KEY)}
