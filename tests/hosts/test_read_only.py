"""The recipe for containers: nothing can be written but one temporary folder."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.servers import Server
from tests.support.sites import eventually, make_site, stored_trails

URLS = ["/", "/a", "/b", "/c", "/d"]
APP = """
from wsdm_adapt import WSGIMiddleware

def site(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/html")])
    return [b"<!doctype html><title>Page</title><body><main></main></body>"]

application = WSGIMiddleware(site, "adapt.toml")
"""
# Run in a mount namespace of its own, so only the server sees these mounts.
CONTAINER = """
set -e
mount --bind "$PWD" "$PWD" && mount -o remount,bind,ro "$PWD" && cd "$PWD"
mount -o remount,bind,ro /
mount -t tmpfs tmpfs scratch
! touch proof 2>/dev/null || exit 1
TMPDIR="$PWD/scratch" exec gunicorn --bind=127.0.0.1:{port} --no-control-socket app:application
"""
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def test_a_site_runs_on_a_read_only_file_system(tmp_path, postgres, monkeypatch):
    if not shutil.which("unshare") or subprocess.run([*OWN_MOUNTS, "true"]).returncode:
        pytest.skip("this user cannot make a mount namespace")
    monkeypatch.setenv("WSDM_ADAPT_STORE_URL", postgres.new_database())
    # Enough views that the arrays come from a child process, through the cache folder.
    history = [["/a", "/c"] * 120] * 90
    (tmp_path / "scratch").mkdir()
    toml = '[store]\ncache = "scratch/wsdm-adapt"\n[policy]\nuse = "bayes"'
    config = make_site(tmp_path, URLS, toml, sessions=history)
    (tmp_path / "app.py").write_text(APP)
    with Server(tmp_path, *OWN_MOUNTS, "sh", "-c", CONTAINER) as server:
        assert server.browser().get("/a").links == ["/c"]
        server.browser().browse("/b", "/d")
        cache = Path(f"/proc/{server.process.pid}/root{tmp_path}/scratch/wsdm-adapt")
        eventually(lambda: list(cache.glob("*.arrays")), 60)
        # The child may have finished before the worker has read these two views back.
        eventually(lambda: server.browser().get("/b").links == ["/d"], 60)
        server.stop()
    assert stored_trails(config)[-1] == ["/b", "/d"]
    assert "WARNING" not in server.log
    assert "Read-only" not in server.log
