import gzip
import json
import sys
import threading
from contextlib import asynccontextmanager
from itertools import pairwise
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from flask import Flask, redirect, request
from starlette.applications import Starlette
from starlette.responses import HTMLResponse, StreamingResponse
from starlette.routing import Route
from werkzeug.serving import make_server

from tests.support.corpora import stored_corpus
from tests.support.sites import make_site, run
from wsdm_adapt import Engine
from wsdm_adapt.config import load_config
from wsdm_adapt.http.responses import MAX_PAGE_BYTES
from wsdm_adapt.store import nodes, open_store

URLS = ["/", "/guide", "/caf%C3%A9", "/members", "/broken", "/data", "/off", "/logout", "/gone"]
PYTHON_DOCS = Path("/usr/share/doc/python3.11/html")


def flask_site(asked):
    app = Flask("site")
    app.before_request(lambda: asked.append(request.path))
    views = {
        "/": lambda: "<title>Home</title>",
        "/guide/": lambda: '<title>Guide</title><a href="../café">Coffee</a>',
        "/café": lambda: (
            gzip.compress("<title>Café</title>".encode("latin-1")),
            {"Content-Encoding": "gzip", "Content-Type": "text/html; charset=latin-1"},
        ),
        "/members": lambda: redirect("/"),
        "/broken": lambda: 1 / 0,
        "/data": lambda: {"a": 1},
        "/off": lambda: ("<title>Private</title>", {"WSDM-Adapt": "off"}),
    }
    for path, view in views.items():
        app.add_url_rule(path, path, view)
    return app


@pytest.fixture
def module(monkeypatch):
    monkeypatch.setitem(sys.modules, "indexed_site", ModuleType("indexed_site"))
    return sys.modules["indexed_site"]


def test_a_maintenance_page_changes_nothing(tmp_path, module):
    config, down = make_site(tmp_path, ["/", "/a", "/b", "/c"]), set()
    module.app = app = Flask("site")
    app.before_request(lambda: f"<title>{'Back soon' if request.path in down else request.path}")
    run("index", "indexed_site:app", "-c", config)
    down |= {"/a", "/b", "/c"}
    assert "one and the same page" in run("index", "indexed_site:app", "-c", config).output
    assert list(stored_corpus(config).titles) == ["/", "/a", "/b", "/c"]


def test_where_the_site_reads_no_page_index_withdraws_and_restores(tmp_path, module):
    config, gone = make_site(tmp_path, ["/", "/a", "/b"], "read_pages = false"), {"/a"}
    module.app = app = Flask("site")
    app.before_request(lambda: (f"<title>{request.path}", 404 if request.path in gone else 200))
    for offered in {"/b"}, {"/a", "/b"}:
        run("index", "indexed_site:app", "-c", config)
        assert {link.url for link in Engine.open(config).recommend(["/"])} == offered
        gone.clear()


@pytest.fixture(params=["app", "factory", "server"])
def source(request, module):
    asked = []
    module.app = flask_site(asked)
    module.create = lambda: module.app
    if request.param == "server":
        server = make_server("127.0.0.1", 0, module.app)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        request.addfinalizer(server.shutdown)
        return f"http://127.0.0.1:{server.port}", asked
    return "indexed_site:app" if request.param == "app" else "indexed_site:create()", asked


def index(source, config):
    return json.loads(run("index", source, "-c", config, "--json").stdout)


def test_reads_what_an_anonymous_visitor_gets(tmp_path, source):
    name, asked = source
    config = make_site(tmp_path, URLS)
    report = index(name, config)
    assert (report["pages"], report["changed"], report["skipped"]) == (3, 3, 6)
    assert {reason["examples"][0]: reason["reason"] for reason in report["reasons"]} == {
        "/members": "redirects to another page",
        "/broken": "status 500",
        "/data": "not HTML",
        "/off": "turned off by the WSDM-Adapt header",
        "/logout": "excluded, or an action",
        "/gone": "status 404",
    }
    assert "/logout" not in asked
    corpus = stored_corpus(config)
    assert [title for title in corpus.titles if title] == ["Home", "Guide", "Café"]
    assert (corpus.link_source.tolist(), corpus.link_target.tolist()) == ([1], [2])
    assert index(name, config)["changed"] == 0


def test_a_sitemap_that_the_app_serves(tmp_path, module):
    config = make_site(tmp_path, ["/"])
    config.write_text('[site]\nsitemap = "app:/sitemap.xml"\n')
    module.app = flask_site([])
    module.app.add_url_rule("/sitemap.xml", "map", lambda: (tmp_path / "sitemap.xml").read_text())
    index("indexed_site:app", config)
    assert list(stored_corpus(config).titles) == ["Home"]


def test_an_index_that_fails_does_not_store_the_apps_sitemap(tmp_path, module):
    config = make_site(tmp_path, ["/missing"])
    config.write_text('[site]\nsitemap = "app:/sitemap.xml"\n')
    module.app = flask_site([])
    module.app.add_url_rule("/sitemap.xml", "map", lambda: (tmp_path / "sitemap.xml").read_text())
    assert "404" in run("index", "indexed_site:app", "-c", config, exit_code=1).stderr
    assert not list(tmp_path.glob("adapt.db*"))


def test_an_asgi_app_runs_inside_its_lifespan(tmp_path, module):
    events = []

    @asynccontextmanager
    async def lifespan(app):
        yield {"name": "Started"}
        events.append("stopped")

    routes = [
        Route("/", lambda request: HTMLResponse(f"<title>{request.state.name}</title>")),
        Route("/guide", lambda _: StreamingResponse(["<title>Gu", "ide"], media_type="text/html")),
        Route("/broken", lambda _: 1 / 0),
    ]
    module.app = Starlette(routes=routes, lifespan=lifespan)
    config = make_site(tmp_path, ["/broken", "/", "/guide"])
    assert "ZeroDivisionError" in index("indexed_site:app", config)["reasons"][0]["reason"]
    assert list(stored_corpus(config).titles) == ["", "Started", "Guide"]
    assert events == ["stopped"]


@pytest.mark.parametrize("prefix", ["", "/docs/v2"])
def test_a_folder(tmp_path, prefix):
    files = {"index.html": "Home", "guide/index.html": "Guide", "guide/café.html": "Café"}
    for name, title in (files | {"../outside.html": "Outside", "a.pdf": "Paper"}).items():
        path = tmp_path / "public" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(f'<title>{title}</title><a href="café">{title}</a>'.encode())
    urls = ["/", "/guide", "/guide/caf%C3%A9", "/%2E%2E/outside.html", "/a.pdf", "/?page=2"]
    config = make_site(tmp_path, [prefix + url for url in urls])
    index(tmp_path / "public", config)
    corpus = stored_corpus(config)
    assert [title for title in corpus.titles if title] == ["Home", "Guide", "Café"]
    assert list(corpus.link_text) == ["Guide"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("no-such-folder", "is not a folder"),
        ("localhost:8000", "http://localhost:8000"),
        ("no_such_module:app", "cannot be imported: ModuleNotFoundError"),
        ("math:pi", "is not a WSGI or ASGI app"),
        (Path(__file__).parent, "No page could be read"),
    ],
)
def test_a_source_that_gives_nothing_is_an_error(tmp_path, name, message):
    assert message in run("index", name, "-c", make_site(tmp_path, URLS), exit_code=1).output


@pytest.mark.skipif(not PYTHON_DOCS.is_dir(), reason="Debian's python3.11-doc is not installed")
def test_the_python_documentation(tmp_path):
    names = ["heapq", "bisect", "smtplib", "imaplib", "poplib", "cmath", "math"]
    config = make_site(tmp_path, [f"/library/{name}.html" for name in names])
    index(PYTHON_DOCS, config)
    corpus = stored_corpus(config)
    assert corpus.titles[0] == "heapq — Heap queue algorithm"
    assert max(range(6), key=lambda node: corpus.similarity(node, 6)) == 5
    links = set(zip(corpus.link_source.tolist(), corpus.link_target.tolist(), strict=True))
    assert (6, 5) in links
    assert (0, 1) not in links  # "Next topic", in the sidebar


def folder_of(tmp_path, names):
    (tmp_path / "public").mkdir(exist_ok=True)
    for name in names:
        (tmp_path / "public" / name).write_text(f"<title>{name}</title><p>About {name}")
    return tmp_path / "public"


def offered(config):
    with Engine.open(config) as engine:
        return {link.url for link in engine.recommend(["/"])}


def test_a_page_is_withdrawn_while_its_file_is_gone(tmp_path):
    config = make_site(tmp_path, ["/", "/a", "/b", "/members"])
    with open_store(load_config(config)) as db, db.transaction():
        nodes.set_withdrawn(db, {"/members": True})
    assert index(folder_of(tmp_path, ["index.html"]), config)["withdrawn"] == []
    assert index(folder_of(tmp_path, ["a.html"]), config)["withdrawn"] == ["/b", "/members"]
    assert offered(config) == {"/a"}
    index(folder_of(tmp_path, ["b.html", "members.html"]), config)
    assert offered(config) == {"/a", "/b"}


def test_unlisted_files_and_pages_over_the_limit_are_named(tmp_path):
    folder = folder_of(tmp_path, ["index.html", "new.html", "404.html", ".draft.html"])
    (folder / "big.html").write_bytes(b"<title>Big</title>".ljust(MAX_PAGE_BYTES + 1))
    output = run("index", folder, "-c", make_site(tmp_path, ["/", "/big"])).stdout
    assert "The sitemap lacks 1 HTML file: new.html\n" in output
    assert "(larger than the limit of 8,388,608 bytes), such as /big" in output


def test_a_folder_that_is_read_and_analysed_in_forks_gives_the_same_corpus(tmp_path):
    urls = [f"/page-{number}" for number in range(200)]
    config, public = make_site(tmp_path, urls), tmp_path / "public"
    public.mkdir()
    for url, following in pairwise(urls):
        html = f'<title>{url}</title><p>About word{url[6:]} <a href="{following}">and more</a>'
        (public / f"{url[1:]}.html").write_text(html)
    report = json.loads(run("index", public, "-c", config, "--json").stdout)
    assert (report["pages"], report["withdrawn"]) == (len(urls) - 1, urls[-1:])
    in_one_process = stored_corpus(config)
    assert list(in_one_process.titles) == [*urls[:-1], ""]
    with Engine.open(config) as engine:
        cached, expected = engine.snapshot.corpus.to_bundle(), in_one_process.to_bundle()
        assert all(np.asarray(cached[k]).tobytes() == expected[k].tobytes() for k in expected)
