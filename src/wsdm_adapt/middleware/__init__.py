"""The exchange that WSGI and ASGI share, our own URLs, and the WSGI wrapper."""

from wsdm_adapt.middleware.adaptation import KEY, Adaptation
from wsdm_adapt.middleware.wsgi import WSGIMiddleware

__all__ = ["KEY", "Adaptation", "WSGIMiddleware"]
