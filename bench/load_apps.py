"""The sites that `bench.load` serves. `ADAPT` in the environment names our configuration."""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable
from typing import Any

from bench.timing import html_page

_PAGE = html_page()
_BEFORE_TITLE, _AFTER_TITLE = _PAGE.split("<title>Page")
# A view that waits for its database: mostly a little, and on one page in fifty a lot.
_QUERY_SECONDS, _SLOW_QUERY_SECONDS, _SLOW_SHARE = 0.001, 0.1, 50


def _page_at(path: str) -> str:
    """Pages that were all alike would be taken for an outage, and no more of them be read."""
    return f"{_BEFORE_TITLE}<title>About {path}{_AFTER_TITLE}"


def _flask(view: Callable[[str], str]) -> Any:
    from flask import Flask

    app = Flask("site")
    app.add_url_rule("/", "home", view, defaults={"path": ""})
    app.add_url_rule("/<path:path>", "page", view)
    if config := os.environ.get("ADAPT"):
        from wsdm_adapt_flask import Adapt

        Adapt(app, config)
    return app


def flask_constant() -> Any:
    return _flask(lambda path: _PAGE)


def flask() -> Any:
    return _flask(_page_at)


def flask_with_database() -> Any:
    """It keeps a connection, so it cannot be forked, and our requests take turns with visitors."""
    from flask import request

    database = sqlite3.connect("site.db", check_same_thread=False)
    database.execute("CREATE TABLE IF NOT EXISTS pages (path)")

    def view(path: str) -> str:
        # Nobody visits the slow pages, which would otherwise be the 99th percentile by themselves.
        is_ours = "HTTP_SEC_FETCH_MODE" not in request.environ
        is_slow = is_ours and zlib.crc32(path.encode()) % _SLOW_SHARE == 0
        database.execute("SELECT count(*) FROM pages")
        time.sleep(_SLOW_QUERY_SECONDS if is_slow else _QUERY_SECONDS)
        return _page_at(path)

    return _flask(view)


def _starlette(page_at: Callable[[str], str]) -> Any:
    from starlette.applications import Starlette
    from starlette.responses import HTMLResponse
    from starlette.routing import Route

    async def view(request: Any) -> HTMLResponse:
        return HTMLResponse(page_at(request.path_params["path"]))

    app = Starlette(routes=[Route("/{path:path}", view)])
    if config := os.environ.get("ADAPT"):
        from wsdm_adapt_asgi import ASGIMiddleware

        return ASGIMiddleware(app, config)
    return app


def starlette_constant() -> Any:
    return _starlette(lambda path: _PAGE)


def starlette() -> Any:
    return _starlette(_page_at)
