import pytest

from tests.support.recommenders import FLAT, Advice, import_texts, prose
from tests.support.sites import make_site
from wsdm_adapt import Engine

TREE = ["/", *(f"/{part}/{leaf}" for part in ("news", "shop", "help") for leaf in ["", *"abcdef"])]
both_aims = pytest.mark.parametrize("name", ["blend", "blend-next"])


@both_aims
def test_with_no_history_a_page_leads_into_its_own_section(name):
    advice = Advice(TREE)
    for page in "/shop/", "/shop/c":
        assert sum(url.startswith("/shop/") for url in advice.urls(page, name=name)) >= 4
    assert {"/news/", "/shop/", "/help/"} <= set(advice.urls("/", name=name))


@both_aims
def test_a_flat_sitemap_gives_neighbours(name):
    advice = Advice()
    assert all(len(advice.urls(url, name=name)) == 5 for url in FLAT)
    assert "/p21" in advice.urls("/p20", name=name)


@both_aims
@pytest.mark.parametrize(
    ("urls", "trail"),
    [(FLAT, ["/p1", "/p30"]), (TREE, ["/news/a", "/help/e"]), (TREE, ["/", "/help/e"])],
)
def test_three_sessions_bring_a_far_page_to_the_top(name, urls, trail):
    assert trail[1] not in Advice(urls).urls(trail[0], name=name)
    assert Advice(urls, [trail] * 3).urls(trail[0], name=name)[0] == trail[1]


def test_the_aims_differ():
    advice = Advice(trails=[["/p1", "/p10", "/p20", "/p30"]] * 10)
    assert advice.urls("/p1", name="blend-next")[0] == "/p10"
    assert advice.urls("/p1", name="blend")[0] == "/p30"


@both_aims
def test_earlier_pages_of_the_trail_matter(name):
    advice = Advice(trails=[["/p1", "/p20", "/p30"], ["/p10", "/p20", "/p38"]] * 10)
    assert advice.urls("/p1", "/p20", name=name)[0] == "/p30"
    assert advice.urls("/p10", "/p20", name=name)[0] == "/p38"


def test_anonymous_steps_alone_lead_two_clicks_ahead():
    steps = [
        step for day in range(5) for step in [("/p1", "/p20", day, 9), ("/p20", "/p35", day, 9)]
    ]
    advice = Advice(steps=steps)
    assert set(advice.urls("/p1")[:2]) == {"/p20", "/p35"}
    assert advice.urls("/p1", name="blend-next")[0] == "/p20"


@both_aims
def test_popularity_alone_makes_no_candidate(name):
    advice = Advice(trails=[["/p30"], ["/p31", "/p30"]] * 200)
    assert "/p30" not in advice.urls("/p1", name=name, limit=40)


def test_a_session_has_one_vote_for_a_page():
    others = [["/p1", "/p20"]] * 3
    once = Advice(trails=[["/p1", "/p30"], *others])
    over_and_over = Advice(trails=[["/p1", "/p30", "/p30"] * 10, *others])
    assert over_and_over.urls("/p1", name="blend-next")[0] == "/p20"
    for name in "transitions", "popular":
        assert over_and_over.score(["/p1"], "/p30", name) == once.score(["/p1"], "/p30", name)


def test_a_flood_of_anonymous_steps_weighs_less_than_ten_sessions():
    advice = Advice(trails=[["/p1", "/p20"]] * 10, steps=[("/p1", "/p30", 0, 500)])
    assert advice.urls("/p1", name="blend-next")[:2] == ["/p20", "/p30"]
    assert advice.urls("/p1")[0] == "/p20"


@both_aims
def test_clicks_on_our_own_link_do_not_raise_it(name):
    unprompted = [["/p1", "/p20"]] * 3
    ignored = Advice(trails=unprompted + [["/p1"]] * 300)
    clicked = Advice(trails=unprompted + [["/p1", "+/p2"]] * 300, steps=[("/p1", "+/p2", 0, 300)])
    assert clicked.urls("/p1", name=name)[0] == "/p20"
    assert clicked.score(["/p1"], "/p2", name) == ignored.score(["/p1"], "/p2", name)


def test_clicks_on_our_link_add_at_most_a_quarter_to_unprompted_ones():
    trails = [["/p1", "/p20"]] * 5 + [["/p1", "/p30"]] * 4 + [["/p1", "+/p30"]] * 300
    assert Advice(trails=trails).score(["/p1"], "/p30", "transitions") == pytest.approx(
        0.5, abs=1e-4
    )


def test_reasons_claim_no_more_than_is_known():
    trails = [["/news/a", "/help/b"]] * 3 + [["/news/a", "/help/c"]] + [["/shop/d", "/news/a"]] * 5
    reasons = Advice(TREE, trails).reasons("/news/a", limit=20)
    assert reasons["/help/b"] == "Often read after A"
    assert reasons["/shop/d"] == "Read together with A"
    assert reasons["/help/c"] == "Suggested for readers of A"
    assert reasons["/news/b"] == "Near A on this site"
    assert Advice(TREE).reasons("/shop/")["/shop/a"] == "Part of Shop"


def test_three_visits_among_thousands_are_not_often():
    trails = [["/p1", "/p20"]] * 1000 + [["/p2", "/p21"]] * 1000 + [["/p1", "/p2"]] * 3
    assert Advice(trails=trails[-3:]).reasons("/p1")["/p2"] == "Often read after P1"
    assert Advice(trails=trails).reasons("/p20", "/p1")["/p2"] == "Near P1 on this site"


def test_a_reason_names_the_page_that_it_rests_on():
    advice = Advice(trails=[["/p1", "/p30"]] * 5)
    assert advice.reasons("/p1", "/p15")["/p30"] == "Often read after P1"


def test_text_and_links_find_pages_that_nobody_has_visited(tmp_path):
    config = make_site(tmp_path, FLAT)
    texts = {
        url: f"{prose(chr(97 + i % 13))} {prose(f'own{chr(97 + i // 20)}{chr(97 + i % 20)}')}"
        for i, url in enumerate(FLAT)
    }
    import_texts(config, texts, {"/p1": ["/p35"]})
    with Engine.open(config) as engine:
        reasons = {link.url: link.reason for link in engine.recommend(["/p1"], 40)}
    assert {"/p14", "/p27"} <= set(list(reasons)[:5])
    assert reasons["/p14"] == reasons["/p27"] == "Related to P1"
    assert reasons["/p35"] == "Linked from P1"


@pytest.mark.parametrize("policy", ["blend", "goal"])
def test_an_index_is_offered_only_where_it_is_linked(tmp_path, policy):
    config = make_site(tmp_path, FLAT, f'[policy]\nuse = "{policy}"')
    texts = {url: prose(chr(97 + i % 13)) for i, url in enumerate(FLAT)}
    texts["/p0"] = " ".join(prose(chr(97 + i), 9) for i in range(13))
    import_texts(config, texts, {"/p0": FLAT[1:], "/p9": ["/p0"]})
    with Engine.open(config) as engine:
        offers = {url: [link.url for link in engine.recommend([url], 40)] for url in FLAT}
    assert [url for url in FLAT if "/p0" in offers[url]] == ["/p9"]


def test_an_index_that_visitors_go_to_is_offered(tmp_path):
    config = make_site(tmp_path, FLAT, sessions=[["/p20", "/p0"]] * 5)
    import_texts(config, {"/p0": prose("a")}, {"/p0": FLAT[1:]})
    with Engine.open(config) as engine:
        assert engine.recommend(["/p20"])[0].url == "/p0"


def test_the_oldest_views_of_a_long_visit_stay_out_of_the_block():
    seen = [*FLAT[:5], *FLAT[5:7] * 30]
    offered = Advice().urls(*seen, limit=40)
    assert offered
    assert not set(offered) & set(seen)


def test_tables_grow_with_the_pages_and_not_their_square():
    def size(pages):
        urls = [f"/p{number}" for number in range(pages)]
        trails = [["/p0", url, "/p1"] for url in urls]
        return sum(array.nbytes for array in Advice(urls, trails).tables.values())

    assert size(2000) < 4.5 * size(500)
