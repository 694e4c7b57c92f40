import pytest

from tests.support.apps import Answer, page
from tests.support.clients import Browser
from tests.support.sites import run
from wsdm_adapt import Engine

PRODUCT = """<script type="application/ld+json">{"@type": "Product", "name": "Lamp",
"offers": {"price": "12.5", "priceCurrency": "EUR", "availability": "OutOfStock"}}</script>"""


def test_a_page_shows_its_attributes_and_why_it_is_not_offered(make_site, owner_of):
    site = make_site('[editorial]\nexclude = ["/b"]', read_pages=True)
    site.answers["/a"] = Answer(page("Lamp", head=PRODUCT))
    site.sync()
    owner = owner_of(site)
    owner.open("/pages?only=barred&page=/a")
    assert owner.texts("#list tbody p") == [
        "Not offered It is sold out.",
        "Not offered [editorial] exclude names it.",
    ]
    shown = dict(zip(owner.texts(".attributes dt"), owner.texts(".attributes dd"), strict=True))
    assert shown.items() >= {"price": "12.5", "currency": "EUR", "available": "No"}.items()
    owner.open("/pages?find=lAMP")
    assert owner.texts("#list .address") == ["/a"]


def test_pins_and_exclusions_hold_everywhere_until_undone(either_store, make_site, owner_of):
    site = make_site()
    other, owner = site.start_worker(), owner_of(site)

    def assert_offered(urls):
        site.sync()
        with Engine.open(site.config) as engine:
            assert [link.url for link in engine.recommend(["/"])] == urls
        assert Browser(other).get("/").links == site.browser().get("/").links == urls

    assert_offered(["/a", "/b", "/c", "/d"])
    owner.open("/pages?page=/d")
    owner.press("Pin", on="/")
    owner.reload()
    owner.open("/pages?page=/a")
    owner.press("Exclude from every block")
    assert_offered(["/d", "/b", "/c"])
    assert site.browser().get("/b").links == ["/", "/c", "/d"]
    assert len(owner.texts("#edits li")) == 2 and "excluded in the console" in owner.text
    owner.press("Undo")
    assert_offered(["/d", "/a", "/b", "/c"])
    owner.press("Undo")
    assert_offered(["/a", "/b", "/c", "/d"])


def test_build_follows_the_console(make_site, owner_of, tmp_path):
    site = make_site()
    owner = owner_of(site)
    owner.open("/pages?page=/a")
    owner.press("Exclude from every block")
    for name in "", "a", "b":
        (tmp_path / "public" / name).mkdir(exist_ok=True)
        (tmp_path / "public" / name / "index.html").write_bytes(page(f"Page {name}", name * 9))
    run("build", tmp_path / "public", "-c", site.config)
    home = (tmp_path / "public" / "index.html").read_text()
    assert 'href="/b"' in home and 'href="/a"' not in home


def test_a_pin_that_could_never_show_is_refused(make_site, owner_of):
    owner = owner_of(make_site())
    owner.open("/pages?page=/a")
    for pattern, cause in {"news": "Give a path", "/nwes/*": "fits no", "/a": "fits no"}.items():
        assert owner.press("Pin", on=pattern).status == 422
        assert cause in owner.texts(".bad")[0] and not owner.texts("#edits")


@pytest.mark.parametrize("toml", ["", "[sessions]\nenabled = false"])
def test_clicks_are_counted_for_both_pages(make_site, owner_of, toml):
    site = make_site(toml)
    site.browser("/", "/c")
    site.browser("/", "/b", "/c")
    site.sync()
    owner = owner_of(site)
    owner.open("/pages?order=in")
    assert owner.texts("#list .address")[:3] == ["/c", "/b", "/"]
    assert [row[2:] for row in owner.rows("#list")[:3]] == [["0", "2"], ["1", "1"], ["2", "0"]]


def test_a_long_list_comes_a_screen_at_a_time(make_site, owner_of):
    owner = owner_of(make_site(urls=["/", *(f"/{n}" for n in range(29))], sessions=[["/28"]]))
    owner.open("/pages")
    first = owner.texts("#list .address")
    owner.open("/pages?skip=25&only=x&order=y&page=gone")
    assert first[0] == "/28" and len({*first, *owner.texts("#list .address")}) == 30
