import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.apps import page
from tests.support.canned import canned_server
from tests.support.sites import make_site, run
from wsdm_adapt.ingest.crawl import spider
from wsdm_adapt.ingest.fetch import FetchError


def linking(title, links=None):
    anchors = "".join(f'<a href="{url}">{text}</a> ' for url, text in (links or {}).items())
    return 200, {"Content-Type": "text/html"}, page(title, f"<p>{anchors}</p>")


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with canned_server() as server:
        yield server


def init(site, **options):
    return run("init", site, "--consent", "none", **options)


def listed():
    text = Path("sitemap.xml").read_text().replace("&amp;", "&")
    return set(re.findall(r"<loc>(?:http://[^/]+)?(.*?)<", text))


def test_the_owner_does_not_wait_for_a_crawl_delay(server):
    server.answers |= {
        "/robots.txt": "User-agent: *\nCrawl-delay: 20\nDisallow: /edit/",
        "/": linking("Home", {"/hats": "Hats", "/edit/hats": "Edit"}),
        "/hats": linking("Hats"),
    }
    init(server.origin)
    assert listed() == {"/", "/hats"}


def test_a_site_that_yields_no_page_is_told_why(server):
    server.answers["/robots.txt"] = "User-agent: *\nDisallow: /"
    assert "disallowed by robots.txt" in init(server.origin, exit_code=1).stderr
    assert not list(Path().iterdir())


def test_views_of_a_list_are_followed_while_they_lead_to_pages_but_are_not_listed(server):
    server.answers |= {
        "/": linking("Hats", {"/?page=2": "2", "/?sort=price": "Sort by price", "/cap": "Cap"}),
        "/?page=2": linking("Hats, page 2", {"/?page=3": "3", "/beret": "Beret"}),
        "/?page=3": linking("Hats, page 3", {"/fez": "Fez"}),
        "/?sort=price": linking("Hats", {"/?sort=price&colour=red": "Red", "/cap": "Cap"}),
        **{f"/{name}": linking(name) for name in ["cap", "beret", "fez"]},
    }
    assert "only a view of another page" in init(server.origin).stdout
    assert listed() == {"/", "/cap", "/beret", "/fez"}
    assert "/?sort=price&colour=red" not in server.asked
    server.answers["/?page=3"] = linking("Hats, page 3", {"/fez": "Fez", "/turban": "Turban"})
    server.answers["/turban"] = linking("turban")
    assert "1 new, 0 removed" in run("sitemap", server.origin).stdout


@pytest.mark.parametrize("tool", ["/+history/{}/", "/{}/_source/", "/{}/_plugin/images/"])
def test_the_tools_that_a_wiki_has_for_every_page_are_not_asked_for(server, tool):
    names = ["hats", "coats", "boots", "_thread"]
    server.answers["/"] = linking("Home", {f"/{name}/": name for name in names})
    for name in names:
        server.answers[f"/{name}/"] = linking(name, {tool.format(name): "History"})
        server.answers[tool.format(name)] = linking(f"History of {name}")
    init(server.origin)
    assert listed() == {"/", *(f"/{name}/" for name in names)}
    assert tool.format("hats") not in server.asked


def test_pages_in_a_marked_folder_of_every_section_are_listed(server):
    posts = {f"/{name}/": f"/{name}/_posts/new-{name}" for name in ["hats", "coats", "boots"]}
    server.answers["/"] = linking("Home", {section: section for section in posts})
    for section, post in posts.items():
        server.answers |= {section: linking(section, {post: "News"}), post: linking(post)}
    init(server.origin)
    assert listed() == {"/", *posts, *posts.values()}


@pytest.mark.parametrize("back", ["next=/{1}", "to=%2F{1}%3Fa%3D1", "from={0}/{1}"])
def test_links_and_redirects_are_followed_without_their_way_back(server, back):
    hats, staff = (back.format(server.origin, name) for name in ["hats", "staff"])
    server.answers |= {
        "/": linking("Home", {"/hats": "Hats", "/staff": "Staff"}),
        "/hats": linking("Hats", {f"/login?{hats}": "Log in", f"/item?id=1&{hats}": "Fez"}),
        "/staff": (302, {"Location": f"/login?{staff}"}, ""),
        "/login": linking("Log in"),
        "/item?id=1": linking("Fez"),
    }
    init(server.origin)
    assert listed() == {"/", "/hats", "/login", "/item?id=1"}
    assert {url for url in server.asked if "?" in url} == {"/item?id=1"}


def test_a_page_that_many_queries_leave_unchanged_is_listed_once(server):
    names = ["hats", "coats", "boots"]
    server.answers["/"] = linking("Home", {f"/ask?about={name}": "Ask us" for name in names})
    server.answers |= {f"/ask?about={name}": linking("Ask us") for name in names}
    init(server.origin)
    assert listed() == {"/", "/ask?about=hats"}


def test_a_page_that_the_time_limit_cut_short_is_listed(server, monkeypatch):
    clock, fetch = SimpleNamespace(now=0, sleep=lambda seconds: None), spider.fetch
    clock.monotonic = lambda: clock.now

    def fetch_until_hats(url, **options):
        if url.endswith("/hats"):
            clock.now += options["seconds"]
            raise FetchError(f"{url}: took too long.")
        return fetch(url, **options)

    monkeypatch.setattr(spider, "time", clock)
    monkeypatch.setattr(spider, "fetch", fetch_until_hats)
    server.answers |= {"/": linking("Home", {"/hats": "Hats"}), "/hats": linking("Hats")}
    output = init(server.origin).stdout
    assert "limit of time" in output and "took too long" not in output
    assert listed() == {"/", "/hats"}


def test_a_script_that_does_not_answer_about_consent_is_told_the_option(server):
    server.answers["/"] = linking("Home")
    assert "--consent none" in run("init", server.origin, exit_code=1).stderr
    assert not list(Path().iterdir())


def test_a_query_that_names_a_page_is_listed(server):
    links = {"/?p=1": "Read more", "/?p=2": "Blue mugs", "/item?id=1": "Buy"}
    server.answers |= {
        "/": linking("Pottery", links),
        "/?p=1": linking("Our kiln - Pottery", {"/?p=1&action=history": "History"}),
        "/?p=1&action=history": linking("Changes to Our kiln - Pottery"),
        "/?p=2": linking("Blue mugs - Pottery"),
        "/item?id=1": linking("Teapot - Pottery"),
    }
    init(server.origin)
    assert listed() == {"/", *links}


def test_it_adds_new_pages_and_removes_only_those_that_are_gone(server):
    names = ["orphan", "failing", "excluded", "deleted", "private", "moved"]
    server.answers["/"] = linking("Home", {f"/{name}": name for name in names})
    server.answers |= {f"/{name}": linking(name) for name in names}
    init(server.origin)
    config = Path("adapt.toml")
    config.write_text(config.read_text().replace("exclude = []", 'exclude = ["/excluded"]'))
    server.asked.clear()
    server.answers |= {
        "/": linking("Home", {"/new": "New"}),
        "/new": linking("New"),
        "/failing": (500, {}, ""),
        "/deleted": (404, {}, ""),
        "/private": (403, {}, ""),
        "/moved": (301, {"Location": "/target"}, ""),
        "/target": linking("Target"),
    }
    assert "lists 6 pages: 2 new, 3 removed" in run("sitemap", server.origin).stdout
    assert listed() == {"/", "/orphan", "/failing", "/excluded", "/new", "/target"}
    assert "/excluded" not in server.asked
    server.answers.clear()
    run("sitemap", server.origin, exit_code=1)
    assert len(listed()) == 6


def test_it_keeps_the_host_that_the_file_names(server):
    server.answers |= {"/": linking("Home", {"/new": "New"}), "/new": linking("New")}
    sitemap = make_site(Path(), ["/"]).with_name("sitemap.xml")
    run("sitemap", server.origin)
    assert re.findall("<loc>(.*?)<", sitemap.read_text()) == [
        "https://example.com/",
        "https://example.com/new",
    ]


def test_it_follows_a_folder(server):
    for name in ["index.html", "old.html"]:
        Path(name).write_text(name)
    init(".")
    Path("old.html").rename("new.html")
    run("sitemap", ".")
    assert listed() == {"/", "/new.html"}


@pytest.mark.parametrize(
    "text",
    [
        "<urlset><url><loc>/</loc><lastmod>2024-01-01</lastmod></url></urlset>",
        '<graph><node label="Home" url="/"/></graph>',
        "https://example.com/",
        "<urlset><url><loc>http://a.test/</loc></url><url><loc>http://b.test/</loc></url></urlset>",
    ],
)
def test_a_sitemap_that_the_site_made_is_never_rewritten(server, text):
    server.answers["/"] = linking("Home")
    Path("sitemap.xml").write_text(text)
    Path("adapt.toml").write_text('[site]\nsitemap = "sitemap.xml"')
    assert "never rewritten" in run("sitemap", server.origin, exit_code=1).stderr
    assert Path("sitemap.xml").read_text() == text
