"""Adaptive navigation as a Flask extension."""

import time
from collections.abc import Callable
from typing import cast

from flask import Flask, request
from werkzeug.local import LocalProxy

from wsdm_adapt.config import ConfigSource
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.middleware import KEY, Adaptation, WSGIMiddleware

__all__ = ["Adapt", "adaptation"]

_NAME = "wsdm_adapt"


def _current() -> Adaptation:
    if KEY not in request.environ:
        # The proxy is false for as long as its target raises RuntimeError.
        raise RuntimeError("This request did not pass through wsdm-adapt's middleware.")
    return cast(Adaptation, request.environ[KEY])


# The current request's, for views. Templates know it as `wsdm_adapt`.
adaptation = cast(Adaptation, LocalProxy(_current))


class Adapt:
    """`Adapt(app, "adapt.toml")`, or `Adapt()` and then `init_app` in an application factory."""

    def __init__(
        self,
        app: Flask | None = None,
        config: ConfigSource | None = None,
        *,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._config = config
        self._clock = clock
        if app is not None:
            self.init_app(app)

    def init_app(self, app: Flask, config: ConfigSource | None = None) -> None:
        """Wrap the app, and keep the middleware as `app.extensions["wsdm_adapt"]`."""
        if _NAME in app.extensions:
            raise AdaptError(f"Adapt is already set up on the Flask app {app.name!r}.")
        source = config or self._config or app.config.get("WSDM_ADAPT_CONFIG", "adapt.toml")
        middleware = WSGIMiddleware(app.wsgi_app, source, clock=self._clock)
        app.extensions[_NAME] = middleware
        app.wsgi_app = middleware  # type: ignore[method-assign]
        app.jinja_env.globals[_NAME] = adaptation
