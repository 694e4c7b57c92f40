"""HTTP and HTML as plain values and bytes, with no I/O and no knowledge of WSGI or ASGI."""

from wsdm_adapt.http.bots import is_bot

__all__ = ["is_bot"]
