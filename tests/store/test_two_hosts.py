"""A WSGI server and an ASGI server that share nothing but a PostgreSQL database."""

import itertools
import re
from contextlib import ExitStack

import pytest

from bench.faults import TRAIL_LENGTH, URLS, VISITORS, Site
from tests.support.clients import Browser
from tests.support.postgres import Postgres
from tests.support.servers import gunicorn, uvicorn
from tests.support.sites import eventually, make_site, stored_trails

APPS = """
import logging, os
from wsdm_adapt import WSGIMiddleware
from wsdm_adapt_asgi import ASGIMiddleware

def page(path):
    return f"<!doctype html><title>{path}</title><body><main>{path}</main></body>".encode()

def wsgi_site(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/html"), ("Worker", str(os.getpid()))])
    return [page(environ["PATH_INFO"])]

async def asgi_site(scope, receive, send):
    headers = [(b"content-type", b"text/html"), (b"worker", str(os.getpid()).encode())]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": page(scope["path"])})

logging.basicConfig(format="told %(process)d: %(message)s")
wsgi = lambda: WSGIMiddleware(wsgi_site, "adapt.toml")
asgi = lambda: ASGIMiddleware(asgi_site, "adapt.toml")
"""
COUNT_SECONDS = """
when initialization do begin addTrackingVariable website.turns; alert("activated") end
when every 1 seconds do begin website.turns := website.turns + 1; alert("turn", website.turns) end
"""


class Alternating:
    """Sends each of a visitor's clicks to the other server."""

    def __init__(self, servers):
        self.servers = servers

    @property
    def log(self):
        return "".join(server.log for server in self.servers)

    def browser(self):
        apps = itertools.cycle([server.browser().app for server in self.servers])
        return Browser(lambda environ, start_response: next(apps)(environ, start_response))


@pytest.fixture
def database():
    """A server of this test's own, since it is stopped."""
    with Postgres() as server:
        yield server


def test_trails_and_triggers_survive_two_hosts_and_a_database_restart(tmp_path, database):
    toml = f'[store]\nurl = "{database.new_database()}"\n[policy]\nuse = ["blend", "count.asl"]'
    for host in ("one", "two"):
        config = make_site(tmp_path / host, URLS, toml)
        (tmp_path / host / "app.py").write_text(APPS)
        (tmp_path / host / "count.asl").write_text(COUNT_SECONDS)

    def turns():
        return sorted(map(int, re.findall(r"turn (\d+)", site.server.log)))

    with ExitStack() as running:
        servers = [
            running.enter_context(gunicorn(tmp_path / "one", "app:wsgi()", "--preload", "-w2")),
            running.enter_context(
                uvicorn(tmp_path / "two", "app:asgi", "--factory", "--lifespan=off")
            ),
        ]
        site = Site(Alternating(servers), config)
        with site.under_load(pause=0.05):
            site.wait_until_recording()
            eventually(lambda: len(turns()) >= 2)
            # As in a crash: whatever has not reached its log is lost.
            database.stop("immediate")
            # Were any request to wait for the database, this would never end.
            site.wait_for_requests(3 * VISITORS * TRAIL_LENGTH)
            before = len(turns())
            database.start()
            site.wait_until_recording()
            eventually(lambda: len(turns()) > before)
        for server in servers:
            server.stop()

    traffic = site.traffic
    assert traffic.failures == traffic.offered_again == []
    assert sorted(stored_trails(config)) == sorted(traffic.trails)
    assert site.server.log.count("activated") == 1
    assert turns() == list(range(1, len(turns()) + 1))
