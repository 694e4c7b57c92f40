import json

import pytest

from tests.support.sites import import_trails, make_site, run, stored_trails
from wsdm_adapt import AdaptError, Engine

URLS = ["/", "/news", "/about", "/contact", "/shop", "/shop/hats", "/shop/coats", "/jobs"]
EVERYTHING = """
when load do forEach n in Nodes: addSessionLink(nA, currentSession(), currentNode(), n)
"""


def offered(config, trail, **options):
    with Engine.open(config) as engine:
        return [link.url for link in engine.recommend(trail, **options)]


def test_a_site_with_no_history_is_guided_by_its_structure(tmp_path):
    assert set(offered(make_site(tmp_path, URLS), ["/shop"])[:2]) == {"/shop/hats", "/shop/coats"}


def test_the_limit_defaults_to_the_blocks(tmp_path):
    config = make_site(tmp_path, URLS, "[block]\nlinks = 2", policy=EVERYTHING)
    assert offered(config, ["/"]) == ["/news", "/about"]
    assert len(offered(config, ["/"], limit=7)) == 7
    assert offered(config, ["/"], limit=0) == []


def test_urls_outside_the_sitemap_are_passed_over(tmp_path):
    config = make_site(tmp_path, URLS)
    assert offered(config, ["/shop", "/orders/7"]) == offered(config, ["/shop/?utm_source=x"])
    assert offered(config, ["/orders/7"]) == offered(config, []) == []


def test_one_url_in_place_of_a_list_is_refused(tmp_path):
    with pytest.raises(TypeError, match="list of URLs"):
        offered(make_site(tmp_path, URLS), "/shop")


def test_recommending_records_nothing(tmp_path):
    config = make_site(tmp_path, URLS, sessions=[["/", "/news"]])
    before = (tmp_path / "adapt.db").read_bytes()
    assert offered(config, ["/", "/shop"])
    assert (tmp_path / "adapt.db").read_bytes() == before
    assert stored_trails(config) == [["/", "/news"]]


def test_refresh_takes_in_an_import(tmp_path):
    config = make_site(tmp_path, URLS, '[policy]\nuse = "bayes"')
    with Engine.open(config) as engine:
        import_trails(config, [["/news", "/jobs"]] * 3)
        assert engine.recommend(["/news"]) == []
        engine.refresh()
        assert [link.url for link in engine.recommend(["/news"])] == ["/jobs"]


def test_a_missing_sitemap_is_named(tmp_path):
    config = make_site(tmp_path, URLS)
    (tmp_path / "sitemap.xml").unlink()
    with pytest.raises(AdaptError, match=r"sitemap\.xml"):
        Engine.open(config)


@pytest.mark.parametrize(
    "action",
    [
        "/logout",
        "/en/Sign-Out/",
        "/cart/add/3",
        "/unsubscribe?u=1",
        "/post/3/delete",
        "/?add-to-cart=9",
    ],
)
def test_an_action_is_never_offered(tmp_path, action):
    articles = ["/docs/delete", "/cart", "/blog/logout-explained"]
    assert (
        offered(make_site(tmp_path, ["/", action, *articles], policy=EVERYTHING), ["/"]) == articles
    )


def test_the_owner_can_allow_a_page_that_looks_like_an_action(tmp_path):
    toml = '[editorial]\nallow = "/help/*"\nexclude = "/help/old*"'
    urls = ["/", "/logout", "/help/logout", "/help/old-logout"]
    assert offered(make_site(tmp_path, urls, toml, policy=EVERYTHING), ["/"]) == ["/help/logout"]


def test_only_pages_in_the_readers_language_are_offered(tmp_path):
    toml = '[languages]\nfr = "/fr/*"\nen = "/en/*"\nen-GB = "/uk/*"\nen-US = "/us/*"'
    urls = ["/fr/a", "/fr/b", "/en/a", "/uk/a", "/us/a", "/map"]
    config = make_site(tmp_path, urls, toml, policy=EVERYTHING)
    assert offered(config, ["/fr/a"]) == ["/fr/b", "/map"]
    assert offered(config, ["/uk/a"]) == ["/en/a", "/map"]


def test_the_command_shows_the_links_and_their_reasons(tmp_path):
    config = make_site(tmp_path, URLS, sessions=[["/news", "/jobs"]] * 5)
    links = json.loads(run("recommend", "/news", "--json", "-c", config).stdout)["links"]
    assert [link["url"] for link in links] == offered(config, ["/news"])
    assert links[0]["url"] == "/jobs"
    assert links[0]["reason"] in run("recommend", "/news", "-c", config).stdout


def test_the_command_names_a_url_that_matches_no_page(tmp_path):
    result = run("recommend", "/contcat", "-c", make_site(tmp_path, URLS), exit_code=1)
    assert "/contcat is not in sitemap.xml. Did you mean '/contact'?" in result.stderr
