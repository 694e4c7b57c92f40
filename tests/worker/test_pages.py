import sys
from contextlib import nullcontext, suppress

import pytest

from tests.support.clients import Browser
from tests.support.corpora import stored_corpus
from tests.support.sites import Clock, eventually, make_site
from wsdm_adapt.archive.content import build_corpus
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.config import load_config
from wsdm_adapt.model import Rules, model_from_urls
from wsdm_adapt.store import open_store, pages, settings
from wsdm_adapt.worker.jobs import page_updates
from wsdm_adapt.worker.jobs.pages import PageIndexer
from wsdm_adapt.worker.pacing import WorkBudget

URLS = ["/", "/a", "/b", *(f"/more/{n}" for n in range(40))]


def html(title, body="", language="en"):
    return f"<html lang={language}><title>{title}</title><main>{body}</main>".encode()


class Site:
    def __init__(self, db, model):
        self.db, self.model, self.clock = db, model, Clock()
        self.parses = self.requests = 0
        self.indexer = self.new_indexer()

    def new_indexer(self):
        budget = WorkBudget(self.clock, lambda: self.requests, is_urgent=True)
        return PageIndexer(self.clock, budget)

    def connect(self):
        return nullcontext(self.db)

    def serve(self, url, *bodies, indexer=None, language=""):
        indexer = indexer or self.indexer
        for body in bodies:
            indexer.offer(self.model.match_url(url), body, None, language)
        indexer.run(self.connect, self.model)

    def title(self, url):
        return build_corpus(self.db, self.model).titles[self.model.node(url)]


@pytest.fixture
def site(tmp_path, monkeypatch):
    config = load_config(make_site(tmp_path, URLS))
    read_html = page_updates.read_html

    def counted(*arguments):
        site.parses += 1
        return read_html(*arguments)

    monkeypatch.setattr(page_updates, "read_html", counted)
    with open_store(config) as db:
        site = Site(db, load_model(config))
        yield site


def test_learns_title_language_and_links(site):
    site.serve("/a", html("Ay", '<a href="b">Bee</a> <a href="https://other.test/">Away</a>', "nl"))
    corpus = build_corpus(site.db, site.model)
    assert (corpus.titles[1], corpus.languages[1]) == ("Ay", "nl")
    assert [*zip(corpus.link_source, corpus.link_target, corpus.link_text, strict=True)] == [
        (1, 2, "Bee")
    ]


def test_an_unchanged_page_is_parsed_once_by_all_workers(site):
    for _ in range(5):
        site.serve("/a", html("Ay"), html("Ay"))
        site.serve("/a", html("Ay"), indexer=site.new_indexer())
        site.clock.advance(1000)
    assert (site.parses, settings.revision(site.db, pages.PAGES)) == (1, 1)


def test_a_changed_title_needs_two_sightings_in_a_row(site):
    for title in ["Real", "SPAM", "Real", "SPAM"]:
        site.serve("/a", html(title, title))
        assert site.title("/a") == "Real"
    assert pages.read(site.db, "/a").passages[0].text == "Real"
    site.serve("/a", html("SPAM"))
    assert site.title("/a") == "SPAM"


def test_two_sightings_may_come_at_once_or_from_two_workers(either_store, site):
    site.serve("/a", html("One"))
    site.serve("/a", html("Two"), html("Two"))
    assert site.title("/a") == "Two"
    site.serve("/a", html("Three"))
    site.serve("/a", html("Three"), indexer=site.new_indexer())
    assert site.title("/a") == "Three"


def test_a_change_deep_in_a_page_is_found_later(site):
    site.serve("/a", html("Ay", " " * 2000 + "old"))
    site.clock.advance(600)
    site.serve("/a", html("Ay", " " * 2000 + "new"))
    assert pages.read(site.db, "/a").passages[0].text == "new"


def test_a_page_with_a_token_is_seldom_parsed_and_still_follows_changes(site):
    def with_token(title, n):
        return html(title, f"<input type=hidden value={n}>")

    for n in range(600):
        site.serve("/a", with_token("Form", n))
        site.clock.advance(1)
    assert site.parses < 10
    assert settings.revision(site.db, pages.PAGES) == 1
    site.clock.advance(6 * 3600)
    site.serve("/a", with_token("New form", 1))
    site.serve("/a", with_token("New form", 2))
    assert site.title("/a") == "New form"


def test_a_title_that_differs_on_every_response_is_seldom_parsed(site):
    for n in range(100):
        site.serve("/a", html(f"Visitor {n}"))
    assert site.parses < 10


def test_a_url_that_answers_in_several_languages_keeps_a_title_for_each(site):
    for title, language in ("News", "en"), ("Nieuws", "nl"), ("Spam", "nl"):
        site.serve("/a", html(title, language=language), language=language)
    assert site.title("/a") == "News"
    editions = build_corpus(site.db, site.model).editions
    assert editions.titles_of(1) == {"en": "News", "nl": "Nieuws"}


@pytest.fixture
def a_second_passes(site):
    def with_requests(count):
        site.clock.advance(1)
        site.requests += count
        site.indexer.run(site.connect, site.model)

    return with_requests


def test_parsing_is_paced_by_the_requests_that_it_would_hold_up(site, a_second_passes):
    for page in site.model.pages:
        # With no title to read ahead, each parse is of a whole page.
        site.indexer.offer(page, f"<html><p>{page.url}{' ' * 50_000}".encode(), None)
    a_second_passes(200)
    at_first = site.parses
    assert 0 < at_first < 10
    for _ in range(20):
        a_second_passes(200)
    assert 5 < site.parses - at_first < 15
    a_second_passes(0)
    assert site.parses == len(URLS)


def test_a_busy_worker_learns_titles_first_and_never_at_the_cost_of_a_text(site, a_second_passes):
    def long_page(url):
        return f"<head><title>Page {url}</title></head><p>Text of {url}{' ' * 90_000}".encode()

    def texts():
        return [pages.read(site.db, url).passages for url in URLS]

    site.serve(URLS[-1], long_page(URLS[-1]), indexer=site.new_indexer())
    for page in site.model.pages:
        site.indexer.offer(page, long_page(page.url), None)
    for _ in range(5):
        a_second_passes(200)
    assert [site.title(url) for url in URLS] == [f"Page {url}" for url in URLS]
    assert texts()[-1]
    assert sum(map(bool, texts())) < 10
    a_second_passes(0)
    assert all(texts())


def test_one_quick_crawl_teaches_hundreds_of_titles_however_long_the_heads_are(site):
    urls = [f"/{n}" for n in range(400)]
    model, style = model_from_urls(urls, Rules()), "b{}" * 20_000
    for page in model.pages:
        head = f"<title>Café {page.url}</title><meta charset=latin-1><style>{style}</style>"
        site.indexer.offer(page, f"<head>{head}</head><p>Text".encode("latin-1"), None)
    for _ in range(20):
        site.indexer.run(site.connect, model, force=True)
    assert list(build_corpus(site.db, model).titles) == [f"Café {url}" for url in urls]


@pytest.mark.parametrize("body", [b"<title>Short</title>", b"<title>Short</title><p>Text</p>"])
def test_a_tiny_page_gives_its_title_when_there_is_no_room_for_bodies(site, body):
    site.indexer.offer(site.model.match_url("/b"), html("Large") + b" " * 5_000_000, None)
    site.indexer.offer(site.model.match_url("/a"), body, None)
    site.indexer.run(site.connect, site.model, force=True)
    assert site.title("/a") == "Short"


def test_a_page_that_breaks_the_parser_holds_up_no_other(site, monkeypatch):
    read_html = page_updates.read_html

    def choking(body, charset, url):
        if url == "/a":
            raise RecursionError
        return read_html(body, charset, url)

    monkeypatch.setattr(page_updates, "read_html", choking)
    for url in "/a", "/b":
        site.indexer.offer(site.model.match_url(url), html(f"Page {url}", "Text"), None)
    for _ in range(3):
        with suppress(RecursionError):
            site.indexer.run(site.connect, site.model)
    assert site.title("/b") == "Page /b"
    assert pages.read(site.db, "/b").passages


def test_waiting_bodies_are_bounded(site):
    body = html("Big", f"<!--{' ' * 2**20}-->")
    held_before = sys.getrefcount(body)
    for page in site.model.pages:
        site.indexer.offer(page, body, None)
    assert 0 < sys.getrefcount(body) - held_before <= 8


def test_content_outlasts_changes_to_the_sitemap(site):
    site.serve("/a", html("Ay", '<a href="/new">Soon</a>'))
    site.serve("/b", html("Bee"))
    model = model_from_urls(["/new", "/moved"], Rules(renamed={"/a": "/moved"}))
    corpus = build_corpus(site.db, model)
    assert list(corpus.titles) == ["", "Ay"]
    assert (corpus.link_source.tolist(), corpus.link_target.tolist()) == ([1], [0])
    site.indexer.offer(site.model.match_url("/"), html("Gone"), None)
    site.indexer.run(site.connect, model)
    assert set(pages.headings(site.db)[0]) == {"/a", "/b"}


def test_a_wrapped_site_learns_neither_its_block_nor_an_echoed_query(tmp_path, worker):
    def app(environ, start_response):
        start_response("200 OK", [("Content-Type", "text/html")])
        return [html(environ["QUERY_STRING"] or f"Page {environ['PATH_INFO']}", "Text")]

    config = make_site(tmp_path, ["/", "/a", "/b"])
    middleware = worker(config, app)
    browser = Browser(middleware)
    assert browser.get("/a").links
    browser.browse("/b?SPAM", "/b?SPAM")
    middleware.engine.sync()
    corpus = eventually(lambda: (found := stored_corpus(config)).titles[1] and found)
    assert list(corpus.titles) == ["", "Page /a", ""]
    assert not len(corpus.link_source)
