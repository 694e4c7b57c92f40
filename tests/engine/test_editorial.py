import pytest

from tests.support.clients import Browser
from tests.support.recommenders import import_texts, prose
from tests.support.sites import make_site
from wsdm_adapt import Engine

URLS = ["/", "/a", "/b", "/c", "/d", "/e", "/offers/x", "/offers/y", "/fr/z"]
SESSIONS = [["/", url] for url, count in {"/a": 8, "/b": 4, "/c": 2}.items() for _ in range(count)]


def listing(scores):
    """A policy that offers these pages with these scores."""
    offers = ";\n".join(
        f'addSessionLink(navigationAid, currentSession(), currentNode(), node("{url}")) as k{i};'
        f" k{i}.score := {score}"
        for i, (url, score) in enumerate(scores.items())
    )
    return f"when load do begin {offers} end"


@pytest.fixture
def block(tmp_path):
    def ask(toml, trail=("/",), scores=None, limit=3, texts=None):
        policy = listing(scores) if scores else None
        config = make_site(tmp_path, URLS, toml, sessions=SESSIONS, policy=policy)
        if texts:
            import_texts(config, texts)
        with Engine.open(config) as engine:
            return {link.url: link for link in engine.recommend(trail, limit)}

    return ask


def test_with_no_rules_order_and_scores_are_the_policys(block):
    scores = {"/c": 0.9, "/b": 0.5, "/a": 0.5}
    assert [(url, link.score) for url, link in block("", scores=scores).items()] == [
        *scores.items()
    ]


def test_pins_come_first_in_the_order_written(block):
    links = block('[editorial.pin]\n"/" = ["/e", "/offers/*"]', limit=4)
    assert list(links) == ["/e", "/offers/x", "/offers/y", "/a"]
    assert links["/e"].reason == "Featured on this site"


@pytest.mark.parametrize("pattern", ["/a", "/a/", "*a/"])
def test_a_pattern_forgives_a_trailing_slash(block, pattern):
    assert list(block(f'[editorial]\nexclude = "{pattern}"', limit=2)) == ["/b", "/c"]


@pytest.mark.parametrize("url", ["/caf%C3%A9", "/cafe%CC%81"])
@pytest.mark.parametrize("pattern", ["/caf\u00e9", "/cafe\u0301"])
def test_a_pattern_fits_however_its_accents_are_stored(tmp_path, url, pattern):
    config = make_site(tmp_path, ["/", "/a", url], f'[editorial]\nexclude = "{pattern}"')
    with Engine.open(config) as engine:
        assert [link.url for link in engine.recommend(["/"])] == ["/a"]


def test_a_pattern_for_folders_does_not_fit_every_page(block):
    assert list(block('[editorial]\nexclude = "*/"', limit=2)) == ["/a", "/b"]


def test_a_pin_holds_only_on_its_pages(block):
    assert "/offers/y" not in block('[editorial.pin]\n"/a" = "/offers/y"')


def test_a_pinned_page_is_not_offered_twice(block):
    assert list(block('[editorial.pin]\n"*" = "/b"')) == ["/b", "/a", "/c"]


def test_a_pin_gives_way_when_seen_excluded_or_in_another_language(block):
    toml = """
        [languages]
        fr = "/fr/*"
        en = "*"
        [editorial]
        exclude = "/offers/x"
        pin = { "*" = ["/fr/z", "/offers/x", "/e", "/", "/offers/y"] }
    """
    links = list(block(toml, ["/e", "/"], limit=9))
    assert links[0] == "/offers/y"
    assert not {"/fr/z", "/offers/x", "/e", "/"} & set(links)


def test_an_excluded_page_leaves_room_for_another(block):
    links = list(block('[editorial]\nexclude = ["/a"]'))
    assert links[:2] == ["/b", "/c"]
    assert len(links) == 3


def test_a_boost_reaches_below_the_block(block):
    assert next(iter(block('[editorial.boost]\n"/e" = 10000'))) == "/e"


def test_boosts_multiply_and_can_demote(block):
    toml = '[editorial.boost]\n"/offers/*" = 2\n"*/y" = 3\n"/a" = 0.1'
    links = block(toml, scores={"/a": 0.8, "/b": 0.5, "/offers/x": 0.2, "/offers/y": 0.1})
    assert [(url, round(link.score, 6)) for url, link in links.items()] == [
        ("/offers/y", 0.6),
        ("/b", 0.5),
        ("/offers/x", 0.4),
    ]


def test_a_boost_works_on_a_policy_without_scores(block):
    scores = dict.fromkeys(["/d", "/c", "/b", "/a"], 0)
    assert list(block('[editorial.boost]\n"/a" = 3', scores=scores)) == ["/d", "/a", "/c"]


def test_only_the_best_of_near_duplicates_is_offered(block):
    texts = {url: prose(chr(97 + i), 60) for i, url in enumerate(URLS)}
    texts["/b"] = texts["/a"] + " printable"
    links = list(block("", texts=texts))
    assert links[:2] == ["/a", "/c"]
    assert len(links) == 3
    assert "/b" not in links


def test_a_skipped_page_has_no_block_but_is_still_offered(tmp_path, worker):
    toml = '[block]\nskip = "/a"\n[editorial.pin]\n"*" = "/e"'
    browser = Browser(worker(make_site(tmp_path, URLS, toml, sessions=SESSIONS)))
    assert browser.get("/").links[:2] == ["/e", "/a"]
    assert not browser.get("/a").block
