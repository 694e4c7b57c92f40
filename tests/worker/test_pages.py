"""When pages are read, by workers whose clocks the tests move."""

from collections import Counter
from urllib.parse import urlsplit

import pytest

from tests.support.sites import make_site, write_sitemap
from wsdm_adapt.ingest.crawl.answers import fetched

URLS = ["/", *(f"/p{n}" for n in range(5))]

pytestmark = pytest.mark.usefixtures("background_reading")


class App:
    def __init__(self):
        self.asked, self.statuses, self.titles = Counter(), {}, {}

    def body(self, path):
        return f"<html><title>{self.titles.get(path, 'Page ' + path)}</title><p>Words".encode()

    def get(self, url, language):
        path = urlsplit(url).path
        self.asked[path] += 1
        headers = [("Content-Type", "text/html")]
        return fetched(url, self.statuses.get(path, 200), headers, self.body(path))


@pytest.fixture
def app():
    return App()


@pytest.fixture
def site(tmp_path, stepped, app):
    site = stepped(make_site(tmp_path, URLS, "[block]\nlinks = 10"), get_page=app.get)
    site.run()
    return site


def title(site, url):
    model = site.engine.snapshot.model
    return model.titles[model.node(url)]


def test_a_page_new_in_the_sitemap_is_read_with_no_visit(either_store, site, app, tmp_path):
    assert app.asked == Counter(URLS)
    write_sitemap(tmp_path / "sitemap.xml", [*URLS, "/new"])
    site.run(3)
    assert (title(site, "/new"), app.asked["/new"]) == ("Page /new", 1)


def test_a_new_page_waits_for_no_backlog_of_changed_pages(tmp_path, stepped, app):
    old = [f"/p{n}" for n in range(40)]
    site = stepped(make_site(tmp_path, old), get_page=app.get)
    site.run(10)
    write_sitemap(tmp_path / "sitemap.xml", [*old, "/new"])
    site.engine.sync(read_pages=False)
    app.asked.clear()
    for url in old:
        site.engine.hints.note_page(url, b"Another text", "")
    site.run(10)
    assert app.asked.keys() == {*old, "/new"} and "/new" in list(app.asked)[:2]


def test_a_page_is_withdrawn_soon_after_a_hint_and_returns_without_one(site, app):
    app.statuses["/p1"] = 404
    site.engine.hints.note_status("/p1", is_gone=True)
    site.run(2)
    assert site.offered() == [url for url in URLS[1:] if url != "/p1"]
    app.statuses.clear()
    site.run(35)
    assert site.offered() == URLS[1:]


def test_endless_hints_make_few_requests(site, app):
    for second in range(0, 200, 2):
        site.engine.hints.note_page("/p1", b"token %d" % second, "")
        site.engine.hints.note_status("/p2", is_gone=True)
        site.engine.hints.note_page("/p3", app.body("/p3"), "")
        site.stall(1.55)
        site.run(0.1)
    assert 1 < app.asked["/p1"] < 8 and 1 < app.asked["/p2"] < 16 and app.asked["/p3"] == 1


def test_a_change_that_keeps_a_pages_start_and_length_is_found_later(site, app):
    for word in "old", "new":
        app.titles["/p1"] = f"{' ' * 2000}{word}"
        site.engine.hints.note_page("/p1", app.body("/p1"), "")
        site.stall(300)
        site.run()
        assert title(site, "/p1") == word


def test_a_page_that_seems_gone_is_read_alone_before_any_backlog(site, app, tmp_path):
    write_sitemap(tmp_path / "sitemap.xml", [*URLS, *(f"/new{n}" for n in range(200))])
    site.run(1.5)
    before = app.asked.total()
    app.statuses["/p1"] = 404
    site.engine.hints.note_status("/p1", is_gone=True)
    site.run(0.4)
    # One other page shows that the site is up.
    assert before < 200 and app.asked["/p1"] == 2 and app.asked.total() <= before + 4
    site.run(0.9)
    assert "/p1" not in site.offered("/p2")
