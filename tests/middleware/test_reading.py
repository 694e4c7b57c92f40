"""Pages are learned, withdrawn and moved by our own requests, whatever visitors are sent."""

import ipaddress
from collections import Counter

import pytest

from tests.support.apps import URLS, Answer, page
from tests.support.clients import BOT, Browser
from tests.support.sites import import_trails, run, stored_trails, write_sitemap
from wsdm_adapt import Engine

TITLES = {url: f"Title of {url}" for url in URLS[:-1]}


def answer_all(site, answer, urls=URLS):
    site.answers |= dict.fromkeys(urls, answer)


def ordinary(seen):
    return Answer(page(f"Title of {seen.path}"))


def stored_titles(site):
    site.sync()
    with Engine.open(site.config) as engine:
        return dict(zip(URLS[:-1], engine.snapshot.corpus.titles, strict=False))


def test_each_page_is_asked_for_once_by_a_stranger_and_is_no_view(open_site):
    site = open_site("[editorial]\nexclude = ['/staff']", urls=[*URLS, "/logout", "/staff"])
    other = site.start_worker()
    for worker in site.app, other:
        Browser(worker, {"x-secret": "1", "cookie": "a=1", "user-agent": BOT}).get("/a")
    assert site.outcomes()["bot"] == 2 and not site.steps() and not site.trails()
    assert sorted(seen.path for seen in site.host.asked) == URLS
    for seen in site.host.asked:
        sent = {"host", "user-agent", "accept", "x-forwarded-for", "x-forwarded-proto"}
        assert seen.headers.keys() == sent and seen.headers["host"] == "example.com"
        assert not ipaddress.ip_address(seen.address).is_private
        assert seen.adaptation.page and not (seen.adaptation.links or seen.adaptation.page_links)
    site.browser(*URLS)
    assert site.offered() == TITLES and len(site.host.asked) == len(URLS)


def test_a_challenge_for_crawlers_and_a_banned_address_change_nothing(site):
    def answer(seen):
        if seen.headers.get("user-agent") == BOT:
            return Answer(page("Access denied"))
        is_banned = seen.headers.get("x-forwarded-for") == "192.0.2.66"
        return Answer(status=403) if is_banned else ordinary(seen)

    answer_all(site, answer)
    for headers in [{"user-agent": BOT}, {"x-forwarded-for": "192.0.2.66"}] * 2:
        site.browser(*URLS, *URLS, headers=headers)
        assert site.offered() == TITLES


@pytest.mark.parametrize("down", [URLS, URLS[1:4]])
def test_a_maintenance_page_changes_no_title(site, down):
    site.sync()
    answer_all(site, lambda seen: Answer(page("Back soon", f"<p>Sorry about {seen.path}")), down)
    for visited in ["/a"], URLS:
        site.browser(*visited)
        assert site.offered() == TITLES
    site.answers.clear()
    site.answers["/a"] = Answer(page("Renamed"))
    site.browser("/a")
    assert site.offered() == TITLES | {"/a": "Renamed"}


@pytest.mark.parametrize("is_outage", [False, True])
def test_pages_that_turn_into_a_soft_404_are_not_offered_unless_all_do(open_site, is_outage):
    deleted = ["/x", "/y", "/z"]
    site = open_site("[block]\nlinks = 10", urls=[*URLS, *deleted])
    before = site.offered()
    assert before.keys() > {*deleted}
    answer_all(site, Answer(page("Page not found")), deleted + URLS[1:] * is_outage)
    site.browser(*deleted)
    assert site.offered() == (before if is_outage else TITLES)


def test_an_app_that_refuses_us_withdraws_nothing_and_the_owner_is_told(site, caplog):
    site.sync()
    answer_all(site, lambda seen: Answer(status=403) if seen.is_ours else Answer(), URLS[1:])
    site.browser(*URLS[1:])
    assert site.offered() == TITLES
    for told in caplog.text, run("check", "-c", site.config).output:
        assert "gives our own requests no page" in told and "status 403" in told
    site.answers.clear()
    site.browser("/a")
    site.sync()
    assert "our own requests" not in run("check", "-c", site.config).output


@pytest.mark.parametrize("is_outage", [False, True])
def test_new_pages_that_are_all_alike_are_no_refusal_while_old_ones_answer(site, is_outage):
    site.sync()
    new = [f"/ask/{name}" for name in ["hats", "coats", "boots", "mugs"]]
    answer_all(site, Answer(page("Ask us")), new + URLS * is_outage)
    write_sitemap(site.config.with_name("sitemap.xml"), URLS + new)
    site.sync()
    site.sync()
    assert ("our own requests" in run("check", "-c", site.config).output) == is_outage


def test_a_key_turns_reading_off(open_site):
    site = open_site("read_pages = false")
    site.answers["/b"] = Answer(status=404)
    site.browser(*URLS)
    assert site.offered() == {"/": "Home", "/a": "A", "/b": "B", "/c": "C"}
    assert site.host.asked == []


@pytest.mark.parametrize("allowed", ["", "shop.test"])
def test_a_forged_host_reaches_no_title_where_the_sitemap_names_another(site, allowed):
    def answer(seen):
        host = seen.headers["host"]
        if not host.endswith(allowed):
            return Answer(status=400)
        if seen.is_ours and seen.headers["x-forwarded-proto"] != "https":
            return Answer(b"", {"Location": f"https://{host}{seen.path}"}, 301)
        link = f'<p>See <a href="https://{host}/b">the bee</a> from {seen.path}'
        return Answer(page(f"{seen.path}{host}", link if seen.path == "/a" else "<p>Words"))

    answer_all(site, answer)
    site.browser("/a", host="pills.shop.test")
    assert stored_titles(site)["/a"] == f"/a{allowed or 'example.com'}"
    assert list(site.app.engine.snapshot.corpus.link_text) == ["the bee"]
    assert sum(seen.headers["host"] == "example.com" for seen in site.host.asked) in (1, len(URLS))


def test_a_forged_host_reaches_no_title_through_a_sitemap_that_repeats_it(site):
    def sitemap(seen):
        entries = "".join(f"<url><loc>http://{seen.headers['host']}{u}</loc></url>" for u in URLS)
        return Answer(f"<urlset>{entries}</urlset>".encode())

    answer_all(site, lambda seen: Answer(page(f"{seen.path}{seen.headers['host']}")))
    site.answers["/sitemap.xml"] = sitemap
    site.config.write_text(site.config.read_text().replace('"sitemap.xml"', '"app:/sitemap.xml"'))
    worker = site.start_worker()
    Browser(worker, host="pills.test").get("/a")
    worker.engine.sync()
    worker.engine.sync()
    assert list(worker.engine.snapshot.corpus.titles) == [f"{url}localhost" for url in URLS]


def test_a_permanent_redirect_carries_the_history_over(site):
    import_trails(site.config, [["/a", "/b", "/c", "/d"]])
    site.answers["/a"] = Answer(b"", {"Location": "/step"}, 301)
    site.answers["/step"] = Answer(b"", {"Location": "https://example.com/new"}, 308)
    site.answers["/b"] = Answer(b"", {"Location": "/other"}, 302)
    site.answers["/c"] = Answer(b"", {"Location": "/"}, 301)
    assert "/a" not in site.offered()
    write_sitemap(site.config.with_name("sitemap.xml"), ["/", "/new", "/other", "/d"])
    assert site.offered().keys() == {"/", "/new", "/other"}
    restarted = site.start_worker().engine.snapshot
    with Engine.open(site.config) as engine:
        for model in site.app.engine.snapshot.model, restarted.model, engine.snapshot.model:
            assert [model.node(url) for url in ("/a", "/b", "/c")] == [1, None, None]
    assert stored_trails(site.config)[0][0] == "/new"


def test_sync_asks_nothing_twice(site):
    site.answers["/a"] = Answer(b"%PDF", {"Content-Type": "application/pdf"})
    for _ in range(3):
        site.sync()
    assert Counter(seen.path for seen in site.host.asked) == Counter(URLS)
