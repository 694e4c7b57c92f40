"""Each framework's recipe under each kind of server, from its start to its stop."""

import gzip
import os
import signal
import subprocess
from contextlib import suppress
from dataclasses import replace

import pytest

from tests.hosts.sites.content import DOWNLOAD, URLS, page
from tests.support.recipes import follow_recipe, serve
from tests.support.servers import PATIENCE_SECONDS
from tests.support.sites import make_site, stored_trails
from wsdm_adapt.config import load_config
from wsdm_adapt.store import open_store

RECIPES = {"flask": "Flask", "fastapi": "FastAPI", "starlette": "Starlette, or any ASGI app"}


def decoded(reply):
    assert reply.header("content-encoding") == "gzip"
    return replace(reply, chunks=[gzip.decompress(reply.body)])


def assert_only_gained_a_block(reply, url):
    assert reply.status == 200
    assert reply.links
    assert reply.body.replace(reply.block, b"").decode() == page(url.rpartition("/")[2])
    assert reply.block + b"</main>" in reply.body


def sigterm(server):
    server.process.terminate()


def ctrl_c(server):
    """A terminal signals every worker too."""
    os.killpg(server.process.pid, signal.SIGINT)


@pytest.mark.parametrize(
    ("framework", "command", "options", "stop"),
    [
        ("flask", "gunicorn, threads", [], sigterm),
        ("flask", "gunicorn, gevent", [], sigterm),
        ("flask", "waitress", [], sigterm),
        ("fastapi", "uvicorn", [], sigterm),
        ("starlette", "uvicorn", ["--lifespan=off"], sigterm),
        ("starlette", "uvicorn, workers", ["--lifespan=off"], ctrl_c),
    ],
)
def test_a_site_gains_blocks_and_a_graceful_stop_loses_no_view(
    tmp_path, framework, command, options, stop
):
    config = make_site(tmp_path, URLS)
    follow_recipe(RECIPES[framework], tmp_path, f"{framework}_site")
    with serve(command, tmp_path, *options) as server:
        visitor = server.browser()
        download = visitor.get("/download")
        assert download.body == DOWNLOAD
        assert not visitor.cookies
        assert visitor.get("/nowhere").status == 404

        # With the store locked, every view is still queued when the stop comes.
        with open_store(load_config(config)) as db, db.transaction():
            assert_only_gained_a_block(visitor.click(URLS[0]), URLS[0])
            compressed = visitor.click(URLS[1], {"accept-encoding": "gzip"})
            assert_only_gained_a_block(decoded(compressed), URLS[1])
            streamed = visitor.click(f"{URLS[2]}?streamed=1")
            assert_only_gained_a_block(streamed, URLS[2])
            assert set(streamed.links) == set(URLS[3:])

            stop(server)
            with suppress(subprocess.TimeoutExpired):
                server.process.wait(0.7)
        server.process.wait(PATIENCE_SECONDS)

    assert stored_trails(config) == [URLS[:3]]
    assert "Traceback" not in server.log
