import json

import pytest

from tests.support.apps import page
from tests.support.canned import canned_server
from tests.support.sites import make_site, run
from wsdm_adapt.config import load_config
from wsdm_adapt.goal.other_sites.site_index import SiteIndex
from wsdm_adapt.goal.store import other_sites
from wsdm_adapt.store import open_store


def linking(*hrefs, title="A page", head="", headers=None):
    menu = "".join(f'<a href="{href}">link</a>' for href in hrefs)
    body = page(title, f"<nav>{menu}</nav><p>{title} swim.</p>", head)
    return 200, {"Content-Type": "text/html", **(headers or {})}, body


@pytest.fixture
def server():
    with canned_server() as server:
        yield server


@pytest.fixture
def crawl(tmp_path, server):
    def crawl(toml="", start="/", exit_code=0):
        toml = f'[other_sites]\n{toml}\n[other_sites.crawl]\nSea = "{server.origin}{start}"'
        config = make_site(tmp_path, ["/"], toml)
        return json.loads(run("crawl", "--json", "-c", config, exit_code=exit_code).stdout)[0]

    return crawl


def found(folder, url, *stems):
    with open_store(load_config(folder / "adapt.toml")) as db:
        packed = other_sites.read_index(db, url)
    return packed and [page.title for page in SiteIndex(packed).search(stems)]


def test_it_obeys_robots_txt_and_what_pages_ask(crawl, server):
    rules = "\ufeffUser-agent: wsdm-adapt\nDisallow: /private\nAllow: /private/open$\n\n"
    server.answers |= {
        "/robots.txt": rules + "User-agent: *\nDisallow: /\n",
        "/": linking("private/a", "private/open", "moved", "hidden", "end", "x/%2e%2e/private/b"),
        "/private/open": linking("/logout", "/a.zip", "/#top", "mailto:a@example.org"),
        "/moved": (301, {"Location": "/private/c"}, ""),
        "/hidden": linking("/behind", head='<meta name="ROBOTS" content="NOINDEX">'),
        "/behind": linking(),
        "/end": linking("/never", headers={"X-Robots-Tag": "nofollow"}),
    }
    report = crawl()
    asked = ["/robots.txt", "/", "/private/open", "/moved", "/hidden", "/end", "/behind"]
    assert server.asked == asked
    assert report["pages"] == 4
    reasons = {each["reason"]: each["pages"] for each in report["reasons"]}
    assert reasons == {"disallowed by robots.txt": 2, "noindex": 1}


def test_it_stays_in_the_named_folder_of_the_named_origin(crawl, server):
    with canned_server() as other:
        server.answers |= {
            "/docs": (301, {"Location": "/docs/"}, ""),
            "/docs/": linking(f"{other.origin}/docs/", "/docs-old/", "../", "away", "caf%C3%A9"),
            "/docs/away": (302, {"Location": f"{other.origin}/docs/"}, ""),
            "/docs/caf%C3%A9": linking("x", "café", head=f'<base href="{other.origin}/docs/">'),
        }
        report = crawl(start="/docs")
        assert server.asked == ["/robots.txt", "/docs", "/docs/", "/docs/away", "/docs/caf%C3%A9"]
        assert report["reasons"][0]["reason"].startswith("redirects out of the site")
        server.answers["/robots.txt"] = 302, {"Location": f"{other.origin}/robots.txt"}, ""
        assert "another origin" in crawl(start="/docs", exit_code=1)["error"]
        assert other.asked == []


def test_it_stops_at_its_limits(crawl, server):
    server.answers |= {f"/{n or ''}": linking(f"/{n + 1}") for n in range(20)}
    assert crawl("max_pages = 3").items() >= {"pages": 3, "stopped_by": "pages"}.items()
    server.answers |= {f"/{n}": (302, {"Location": f"/{n + 1}"}, "") for n in range(1, 20)}
    assert crawl("max_pages = 3").items() >= {"pages": 1, "stopped_by": "requests"}.items()
    server.answers["/robots.txt"] = "User-agent: *\nCrawl-delay: 86400"
    assert "limit of time" in crawl(exit_code=1)["error"]


def test_a_page_that_is_too_large_is_skipped(crawl, server):
    server.answers["/"] = linking("/large")
    server.answers["/large"] = linking(headers={"Content-Length": "99000000"})
    assert "larger than the limit" in crawl()["reasons"][0]["reason"]


def test_a_site_in_trouble_is_left_alone_and_keeps_its_index(crawl, server, tmp_path):
    server.answers["/"] = linking(*(f"/{n}" for n in range(30)), title="Whales")
    crawl()
    server.answers |= {f"/{n}": (503, {}, "") for n in range(30)}
    assert "10 requests in a row" in crawl(exit_code=1)["error"]
    server.answers["/robots.txt"], server.asked[:] = (503, {}, ""), []
    assert "status 503" in crawl(exit_code=1)["error"]
    assert server.asked == ["/robots.txt"]
    assert found(tmp_path, f"{server.origin}/", "whale", "swim") == ["Whales"]


def test_a_site_that_is_no_longer_named_loses_its_index(crawl, server, tmp_path):
    server.answers |= {"/": linking(), "/new/": linking(title="")}
    crawl()
    crawl(start="/new/")
    assert found(tmp_path, f"{server.origin}/") is None


def test_a_crawl_that_fails_changes_nothing(crawl, server, tmp_path):
    crawl(exit_code=1)
    assert not list(tmp_path.glob("adapt.db*"))
    server.answers["/"] = linking(title="Whales")
    crawl()
    crawl(start="/mistyped/", exit_code=1)
    assert found(tmp_path, f"{server.origin}/", "whale", "swim") == ["Whales"]


def test_it_says_what_to_name(tmp_path):
    config = make_site(tmp_path, ["/"])
    assert "[other_sites.crawl]" in run("crawl", "-c", config, exit_code=1).stderr
    config = make_site(tmp_path, ["/"], '[other_sites.crawl]\nSea = "http://127.0.0.1/"')
    assert "Did you mean 'Sea'" in run("crawl", "seas", "-c", config, exit_code=1).stderr
