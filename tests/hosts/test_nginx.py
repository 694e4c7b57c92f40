"""nginx in front as a shared cache, configured as in the manual."""

from urllib.parse import urlencode

import pytest

from tests.hosts.sites.content import URLS
from tests.support.clients import BOT
from tests.support.recipes import follow_recipe, listings, serve
from tests.support.servers import nginx
from tests.support.sites import eventually, make_site, stored_trails

# Two visitors who have seen different pages, and so would get different personal blocks.
ANNS_TRAIL, BOBS_TRAIL, MEETING_PLACE = URLS[:3], URLS[3:6], URLS[7]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    make_site(folder, URLS)
    follow_recipe("Flask", folder, "flask_site")
    with serve("gunicorn, preloaded", folder) as server:
        yield server


@pytest.fixture
def cache(site, tmp_path):
    (recipe,) = listings("Behind nginx")
    http = recipe.replace("listen 80", "listen {port}")
    with nginx(tmp_path, http.replace("http://127.0.0.1:8000", site.origin)) as server:
        yield server


def meet(cache, headers):
    """Ann and Bob, each with a session, and then a newcomer, ask for the same URL."""
    url = f"{MEETING_PLACE}?{urlencode({'header': headers}, doseq=True)}"
    ann, bob, newcomer = cache.browser(), cache.browser(), cache.browser()
    replies = [ann.browse(*ANNS_TRAIL, url), bob.browse(*BOBS_TRAIL, url), newcomer.get(url)]
    return (ann, bob, newcomer), replies


@pytest.mark.parametrize(
    "headers",
    [
        ["Cache-Control:public, max-age=600"],
        ["Cache-Control:max-age=600", "Vary:Accept-Encoding"],
        ["Cache-Control:s-maxage=600"],
        ["Expires:Fri, 01 Jan 2100 00:00:00 GMT"],
        ["X-Accel-Expires:600", "Cache-Control:no-cache"],
        ["X-Accel-Expires:600", "Cache-Control:private"],
    ],
    ids=" ".join,
)
def test_a_page_that_nginx_keeps_has_nobodys_links_and_no_cookie(cache, headers):
    (_, _, newcomer), replies = meet(cache, headers)

    assert [reply.header("x-cache") for reply in replies] == ["MISS", "HIT", "HIT"]
    assert not any(reply.all("set-cookie") for reply in replies)
    assert not newcomer.cookies
    # Ann filled the cache. Her own block would have only the four pages that she has not seen.
    assert len(replies[0].links) == 5


@pytest.mark.parametrize(
    "headers",
    [[], ["Cache-Control:private, max-age=600"], ["Cache-Control:no-cache", 'ETag:"1"']],
    ids=" ".join,
)
def test_a_personal_page_is_never_kept(cache, headers):
    visitors, (anns, bobs, newcomers) = meet(cache, headers)

    assert {reply.header("x-cache") for reply in (anns, bobs, newcomers)} == {"MISS"}
    assert set(anns.links) == {*BOBS_TRAIL, URLS[6]}
    assert set(bobs.links) == {*ANNS_TRAIL, URLS[6]}
    assert len(newcomers.links) == 5
    assert len({visitor.cookies["wsdm_adapt"] for visitor in visitors}) == 3


def test_sessions_stay_apart_behind_the_cache(site, cache):
    ann, bob = cache.browser(), cache.browser()
    for hers, his in zip(URLS, reversed(URLS), strict=True):
        ann.click(hers)
        bob.click(his)

    def are_stored():
        trails = stored_trails(site.folder / "adapt.toml")
        return URLS in trails and URLS[::-1] in trails

    eventually(are_stored)


@pytest.mark.parametrize(
    "headers",
    [
        {"user-agent": BOT},
        {"sec-gpc": "1"},
        {"sec-fetch-dest": "empty", "accept": "*/*"},
        {"hx-request": "true"},
    ],
    ids=str,
)
def test_nobody_can_fill_the_cache_with_a_page_that_states_no_lifetime(cache, headers):
    cache.browser(headers).get(MEETING_PLACE)
    reply = cache.browser().get(MEETING_PLACE)
    assert reply.header("x-cache") == "MISS"
    assert reply.links and reply.header("set-cookie")
