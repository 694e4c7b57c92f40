"""Adaptive navigation for Starlette, FastAPI, Django and any other ASGI app."""

from wsdm_adapt_asgi.middleware import ASGIMiddleware

__all__ = ["ASGIMiddleware"]
