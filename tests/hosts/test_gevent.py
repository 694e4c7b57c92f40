"""gevent replaces threads, sleeping and child processes, and --preload forks after our start."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.hosts.sites.content import URLS
from tests.support.recipes import follow_recipe, serve
from tests.support.servers import PATIENCE_SECONDS
from tests.support.sites import eventually, make_site, stored_trails
from wsdm_adapt.config import load_config
from wsdm_adapt.store import open_store

# So many that a worker leaves rebuilding to a child process.
LARGE_SITE = [*URLS, *(f"/archive/{number // 100}/{number}" for number in range(20_000))]


@pytest.fixture(scope="module", params=["gunicorn, gevent", "gunicorn, gevent, preloaded"])
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gevent")
    make_site(folder, LARGE_SITE)
    follow_recipe("Flask", folder, "flask_site")
    with serve(request.param, folder) as server:
        yield server
        assert server.stop() == 0
    assert "Traceback" not in server.log
    assert "Could not" not in server.log


def test_views_are_written_while_no_greenlet_can_run(server):
    config, pipe = server.folder / "adapt.toml", server.folder / "pipe"
    os.mkfifo(pipe)
    # Once this is answered, the worker has started.
    server.browser().get("/nowhere")
    with ThreadPoolExecutor(1) as pool:
        with open_store(load_config(config)) as db, db.transaction():
            server.browser().browse(*URLS[1:4])
            hog = pool.submit(server.browser().get, "/hog")
            # Returns when the view has opened the other end.
            holder = pipe.open("w")
        with holder:
            eventually(lambda: URLS[1:4] in stored_trails(config))
        assert hog.result().status == 200


def test_a_child_process_rebuilds_a_large_site(server):
    first, then = URLS[0], URLS[-1]
    browsers = [server.browser() for _ in range(10)]
    for browser in browsers:
        browser.get(first)
    time.sleep(0.6)  # Visits at no human pace teach nothing.
    for browser in browsers:
        browser.click(then)

    def block_has_learned():
        browser = server.browser()
        reply = browser.get(first)
        # A reason is shown only on a later page, and a prefetch of one adds no history.
        later = browser.click(URLS[-2], {"sec-purpose": "prefetch"})
        return reply.links[:1] == [then] and b"Often read after" in later.block

    eventually(block_has_learned, PATIENCE_SECONDS)
    assert list(server.folder.glob("adapt.db.cache/*.arrays"))
