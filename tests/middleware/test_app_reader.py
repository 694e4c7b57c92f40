import pytest

from tests.support.apps import Answer
from tests.support.clients import Browser
from tests.support.sites import eventually
from wsdm_adapt.store import open_store, settings


def sitemap(*urls):
    entries = "".join(f"<url><loc>https://example.com{url}</loc></url>" for url in urls)
    return Answer(f"<urlset>{entries}</urlset>".encode(), {"Content-Type": "application/xml"})


@pytest.fixture
def app(site):
    site.config.write_text(site.config.read_text().replace('"sitemap.xml"', '"app:/sitemap.xml"'))
    site.app.close()
    return site.start_worker()


def test_the_sitemap_is_read_after_the_first_request_and_from_its_address(site, app):
    def answer(seen):
        assert seen.adaptation.page is None
        if seen.headers["host"] != "example.com":
            return Answer(status=400)
        if seen.headers["x-forwarded-proto"] != "https":
            return Answer(b"", {"Location": "https://example.com/docs/sitemap.xml"}, 301)
        return sitemap("/docs/a", "/docs/b")

    site.answers["/docs/sitemap.xml"] = answer
    assert site.host.seen == []
    browser = Browser(app, mount="/docs")
    assert browser.get("/docs/a").status == 200
    assert eventually(lambda: browser.get("/docs/a").links) == ["/docs/b"]


def test_the_files_that_init_stored_serve_from_the_first_request(site, app):
    with open_store(app.engine.config) as db:
        settings.save_documents(db, {"/sitemap.xml": sitemap("/a", "/b").body})
    assert Browser(site.start_worker()).get("/a").links == ["/b"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(Answer(status=404), "answered 404"), (lambda seen: 1 / 0, "raised ZeroDivisionError")],
)
def test_a_sitemap_that_the_app_cannot_give_is_reported_and_pages_pass(
    site, app, answer, cause, caplog
):
    site.answers["/sitemap.xml"] = answer
    assert Browser(app).get("/a") == Browser(site.bare).get("/a")
    eventually(lambda: cause in caplog.text)


def test_a_restarted_worker_begins_with_the_sitemap_that_was_last_served(site, app):
    site.answers["/sitemap.xml"] = sitemap("/a", "/b")
    eventually(lambda: Browser(app).get("/a").links)
    app.engine.sync()
    site.answers["/sitemap.xml"] = sitemap("/a", "/c")
    restarted = site.start_worker()
    assert [page.url for page in restarted.engine.snapshot.model.pages] == ["/a", "/b"]
    eventually(lambda: Browser(restarted).get("/a").links == ["/c"])
