"""Our own requests beside visitors', on real servers and frameworks."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.responses import HTMLResponse
from starlette.routing import Route
from uvicorn import Config
from uvicorn.lifespan.on import LifespanOn

from tests.support.servers import PATIENCE_SECONDS, gunicorn, uvicorn
from tests.support.sites import eventually, make_site
from wsdm_adapt_asgi import ASGIMiddleware

URLS = ["/", "/a", "/b", "/slow"]
SITE = """
import os, sqlite3
from wsdm_adapt import WSGIMiddleware

{setup}
inside = []

def site(environ, start_response):
    path = environ["PATH_INFO"]
    inside.append(path)
    if path == "/slow" and not os.path.exists("released"):
        open("pipe").read()
    title = f"Page {{path}}" if inside == [path] else "Overlap"
    inside.remove(path)
    with open("processes", "a") as log:
        print(os.getpid(), file=log)
    start_response("200 OK", [("Content-Type", "text/html")])
    yield f"<!doctype html><title>{{title}}</title><main><p>Words</p></main>".encode()

app = WSGIMiddleware(site, "adapt.toml")
"""


@pytest.mark.parametrize("holds_a_database", [False, True])
def test_a_sync_worker_learns_and_is_never_entered_twice(tmp_path, holds_a_database):
    make_site(tmp_path, URLS)
    setup = 'db = sqlite3.connect("own.db"); db.execute("CREATE TABLE t (a)")'
    (tmp_path / "shop.py").write_text(SITE.format(setup=setup if holds_a_database else ""))
    os.mkfifo(tmp_path / "pipe")
    with gunicorn(tmp_path, "shop:app") as server, ThreadPoolExecutor(1) as pool:
        server.browser().get("/nowhere")
        # This opens once our own request is inside the slow page, which it then keeps there.
        with (tmp_path / "pipe").open("w"):
            (tmp_path / "released").touch()
            visit = pool.submit(server.browser().get, "/a")
            if not holds_a_database:
                assert visit.result().status == 200
        assert b"<title>Page /a" in visit.result().body
        titles = {"Page /a", "Page /b", "Page /slow"}
        eventually(lambda: set(server.browser().get("/").titles) == titles, PATIENCE_SECONDS)
        assert server.stop() == 0
    assert "Traceback" not in server.log
    processes = set((tmp_path / "processes").read_text().split())
    assert (len(processes) == 1) == holds_a_database


DJANGO = """
from django.conf import settings
settings.configure(
    ROOT_URLCONF=__name__, SECRET_KEY="test", ALLOWED_HOSTS=["127.0.0.1"], SECURE_SSL_REDIRECT=True,
    SECURE_PROXY_SSL_HEADER=("HTTP_X_FORWARDED_PROTO", "https"),
    MIDDLEWARE=["django.middleware.security.SecurityMiddleware"],
    DATABASES={{"default": {{"ENGINE": "django.db.backends.sqlite3", "NAME": "django.db"}}}},
)
from django.core.{protocol} import get_{protocol}_application
from django.db import connection
from django.http import HttpResponse
from django.urls import path
from {package} import {middleware}

def view(request, name):
    state = "Fresh" if connection.connection is None else "Left open"
    connection.cursor().execute("SELECT 1")
    return HttpResponse(f"<!doctype html><title>{{state}}{{request.path}}</title>Words")

urlpatterns = [path("<name>", view)]
app = {middleware}(get_{protocol}_application(), "adapt.toml")
"""


@pytest.mark.parametrize("protocol", ["wsgi", "asgi"])
def test_django_behind_a_proxy_under_a_prefix_and_another_name(tmp_path, protocol):
    urls = ["/shop/a", "/shop/b", "/shop/c"]
    make_site(tmp_path, urls)
    if protocol == "wsgi":
        names = {"package": "wsdm_adapt", "middleware": "WSGIMiddleware"}
        server, url = gunicorn(tmp_path, "shop:app", "--env=SCRIPT_NAME=/shop"), "/shop/a"
    else:
        names = {"package": "wsdm_adapt_asgi", "middleware": "ASGIMiddleware"}
        server, url = uvicorn(tmp_path, "shop:app", "--root-path=/shop"), "/a"
    (tmp_path / "shop.py").write_text(DJANGO.format(protocol=protocol, **names))
    with server:
        browser = server.browser({"x-forwarded-proto": "https"})
        titles = {f"Fresh{each}" for each in urls[1:]}
        eventually(lambda: set(browser.get(url).titles) == titles, PATIENCE_SECONDS)


GEVENT = """
import gevent
from wsdm_adapt import WSGIMiddleware

hub = gevent.get_hub()

def site(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/html")])
    title = f"{gevent.get_hub() is hub}{environ['PATH_INFO']}"
    return [f"<!doctype html><title>{title}</title><main>Words</main>".encode()]

app = WSGIMiddleware(site, "adapt.toml")
"""


def test_under_gevent_the_app_is_called_on_the_servers_hub(tmp_path):
    make_site(tmp_path, URLS[:3])
    (tmp_path / "shop.py").write_text(GEVENT)
    with gunicorn(tmp_path, "shop:app", "--worker-class=gevent") as server:
        titles = {"True/a", "True/b"}
        eventually(lambda: set(server.browser().get("/").titles) == titles, PATIENCE_SECONDS)


def test_starlettes_other_middleware_guards_its_pages_from_us_too(tmp_path):
    async def guard(request, call_next):
        return HTMLResponse("", 401) if request.url.path == "/b" else await call_next(request)

    async def view(request):
        return HTMLResponse(f"<title>{request.app.state.name}{request.url.path}</title>")

    ours = Middleware(ASGIMiddleware, config=make_site(tmp_path, URLS))
    middleware = [Middleware(BaseHTTPMiddleware, dispatch=guard), ours]
    app = Starlette(routes=[Route("/{name:path}", view)], middleware=middleware)
    app.state.name = "Shop"

    async def learned_titles():
        lifespan = LifespanOn(Config(app, log_config=None))
        await lifespan.startup()
        engine = app.middleware_stack.app.app.engine
        await asyncio.to_thread(engine.sync)
        await lifespan.shutdown()
        return list(engine.snapshot.corpus.titles)

    assert asyncio.run(learned_titles()) == ["Shop/", "Shop/a", "", "Shop/slow"]
