"""[rules]: conditions, preferences and limits on attributes."""

import html
import re
from collections import Counter
from datetime import UTC, datetime

import pytest

from tests.support.clients import Browser
from tests.support.described_sites import DescribedSite, document, product, text_on
from tests.support.sites import Clock, run
from wsdm_adapt import AdaptError

NOW = datetime(2030, 6, 1, tzinfo=UTC).timestamp()
SECTIONS = ("garden", "kitchen", "office")
BRAND = '[attributes]\nbrand = ".brand"\n'
# The cheap and the recent pages are far from the first, in subject and in the sitemap.
PRICES = {f"/shop/{name}/{n}/": 100 for name in SECTIONS for n in range(30)}
CHEAP = [f"/shop/office/{n}/" for n in range(25, 30)]
PRICES |= dict.fromkeys(CHEAP, 49.5) | {"/shop/kitchen/0/": 50}
FIRST = "/shop/garden/0/"
POSTS = {
    "/blog/2020/01/a/": ("2020-01-05", "Travel", "x"),
    "/blog/2021/01/b/": ("2021-01-05", "Food", "x, y"),
    "/blog/2022/01/c/": ("2022-01-05", "Travel", "z"),
    "/blog/2029/07/d/": ("2029-07-05T15:00:00Z", "Food", "y"),
    "/blog/2030/01/e/": ("2030-01-05", "Travel", "z"),
}
A, B, C, D, E = POSTS


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    pages = {}
    for url, price in PRICES.items():
        brand = '<p class="brand">Acme</p>' if url.endswith("/7/") else ""
        pages[url] = product(f"Item {url}", text_on(url[6:9], url), price, body=brand)
    pages["/shop/office/x/"] = product("Import", text_on("off", "x"), 20, "GBP", image="/x.png")
    for url, (date, section, tags) in POSTS.items():
        text = text_on("new" if url in (D, E) else "old", url)
        pages[url] = document(url, text, datePublished=date, articleSection=section, keywords=tags)
    return DescribedSite(tmp_path_factory.mktemp("site"), pages, BRAND)


def offers(site, url, rules, limit=5):
    return site.offers(url, f"{BRAND}[rules]\n{rules}", limit, clock=Clock(NOW))


@pytest.mark.parametrize(
    ("url", "condition", "expected"),
    [
        (FIRST, '"price < 50 EUR"', CHEAP),
        (FIRST, '["price<=50", "price > 49.5"]', ["/shop/kitchen/0/"]),
        (FIRST, '"price = 20"', ["/shop/office/x/"]),
        (FIRST, '"brand = acme"', [f"/shop/{name}/7/" for name in SECTIONS]),
        (FIRST, '"image"', ["/shop/office/x/"]),
        (FIRST, '"not available"', POSTS),
        (FIRST, '"published within 1 year"', [D, E]),
        (FIRST, '["published > 2021-01-05", "published <= 2029-07-05"]', [C, D]),
        (FIRST, '["section = blog, Food", "tags != x"]', [D]),
        (A, '"same section"', [C, E]),
        (B, '"same tags"', [A, D]),
        (A, '["not same section", "published"]', [B, D]),
    ],
)
def test_only_offers_all_that_meet_it_and_no_other(site, url, condition, expected):
    assert sorted(offers(site, url, f"only = {condition}", 9)) == sorted(expected)


def test_a_page_that_declares_no_section_has_its_folder(site):
    found = offers(site, "/shop/kitchen/0/", 'only = "same section"', 50)
    assert sorted(found) == sorted(url for url in PRICES if "kitchen" in url)[1:]


def test_preferred_pages_come_first_and_the_others_fill_the_block(site):
    assert set(offers(site, C, "")[:2]) == {A, B}
    found = offers(site, C, 'prefer = "published within 1 year"')
    assert (set(found[:2]), len(found)) == ({D, E}, 5)
    assert offers(site, C, 'prefer = "published within 1 year"\nfactor = 1') == offers(site, C, "")


@pytest.mark.parametrize("policy", ["blend", "goal"])
def test_a_limit_holds_and_the_block_fills(site, policy):
    found = offers(site, FIRST, f'at_most = "2 per section"\n[policy]\nuse = "{policy}"', 6)
    sections = Counter(POSTS[url][1] if url in POSTS else url.split("/")[2] for url in found)
    assert (len(found), sections["garden"], max(sections.values())) == (6, 2, 2)


def test_rules_for_a_pattern_add_to_those_for_all_pages(site):
    rules = 'only = "not image"\n[rules."/shop/*"]\nonly = "price < 50"'
    assert sorted(offers(site, FIRST, rules, 9)) == CHEAP
    assert B in offers(site, A, rules)


def test_a_page_grows_too_old_by_the_clock(site):
    clock = Clock(NOW)
    engine = site.engine(f'{BRAND}[rules]\nonly = "published within 1 year"', clock=clock)
    assert len(engine.recommend([A])) == 2
    clock.advance(60 * 86_400)
    assert [link.url for link in engine.recommend([A])] == [E]


def test_the_live_block_the_engine_and_build_agree(tmp_path, worker):
    urls = [f"/{name}/{n}/" for name in SECTIONS for n in range(4)]
    pages = {url: product(url, text_on(url[1:4], url), 20 * int(url[-2])) for url in urls}
    toml = """[rules]\nonly = "price < 50"\nat_most = "2 per section"
        [editorial.pin]\n"*" = ["/office/3/", "/garden/2/"]"""
    site = DescribedSite(tmp_path, pages, toml)
    expected = site.offers(urls[0], toml)
    assert (expected[0], len(expected)) == ("/garden/2/", 5)
    assert not any(url.endswith("/3/") for url in expected)
    assert Browser(worker(site.configure(toml))).get(urls[0]).links == expected
    run("build", tmp_path / "site", "-c", site.configure(toml))
    built = (tmp_path / "site/garden/0/index.html").read_text()
    assert re.findall('<a href="(.*?)"', html.unescape(built)) == expected


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ('only = "under 50 euros"', r"\[rules\] only: 'under 50 euros' is not a condition"),
        ('only = "price < cheap"', "< needs a number"),
        ('only = "section = a and price < 5"', "Several go in a list"),
        ('only = "published > 2025-02-30"', "there is no day 2025-02-30"),
        ("only = {price = 50}", r"\[rules\] only: must be a text such as"),
        ('only = "price within 1 year"', 'only = "price within 1 year": price is a number'),
        ('prefer = "published > 2024"', "published is a date"),
        ('only = "section < 3"', "section is a name"),
        ('only = "available = maybe"', "available is true or false"),
        ('at_most = "0 per section"', "is not a limit"),
        ('at_most = "1 per image"', "image is an address"),
        ("factor = 2", "set prefer too"),
        ('onyl = "image"', r"\[rules\] has no key 'onyl'. Did you mean 'only'"),
        ('[rules.shop]\nonly = "image"', "must be a path that starts with"),
    ],
)
def test_a_mistake_is_named(site, rules, message):
    with pytest.raises(AdaptError, match=f"adapt.toml: .*{message}"):
        offers(site, FIRST, rules)


@pytest.mark.parametrize(
    ("rules", "warning"),
    [
        ('only = "price < 1"', 'only = "price < 1": no page that may be offered meets it.'),
        ('prefer = "prise < 50"', "No page has 'prise'. Did you mean 'price'?"),
        ('at_most = "1 per colour"', "it has no effect. No page has 'colour'."),
        ('only = ["price", "published"]', "no other page meets all the rules of 96 pages"),
        ('only = "price < 50"', None),
    ],
)
def test_check_warns_of_a_rule_that_no_page_can_meet(site, rules, warning):
    output = run("check", "-c", site.configure(f"{BRAND}[rules]\n{rules}")).stdout
    assert warning in output if warning else "rules:" not in output
