"""Attributes from the sitemap and from selectors, and the owner's overrides, on a running site."""

import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import pytest

from tests.support.clients import Browser
from tests.support.policies import alerts_of
from tests.support.sites import Clock, eventually, make_site, run, write_sitemap
from wsdm_adapt import AdaptError, Engine, set_attributes
from wsdm_adapt.archive import source
from wsdm_adapt.config import load_config
from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import open_store, overrides, pages
from wsdm_adapt.text.page import reading_version
from wsdm_adapt.worker import overriding
from wsdm_adapt.worker.spool import Spool

URLS = ["/", "/a", "/b"]


@pytest.fixture
def config(tmp_path):
    return make_site(tmp_path, URLS, sessions=[["/a", "/b"]] * 3)


def index(config):
    folder = config.with_name("public")
    folder.mkdir(exist_ok=True)
    for name in "index", "a", "b":
        (folder / f"{name}.html").write_text(f"<title>{name}</title><h1>{name}!</h1><b>9,50 €</b>")
    run("index", folder, "-c", config)


def stored(config, count):
    def read():
        with open_store(load_config(config)) as db:
            return len(overrides.read(db)) == count

    eventually(read)


def attributes_in(site, url):
    site.engine.sync()
    snapshot = site.engine.snapshot
    return snapshot.attributes[snapshot.model.node(url)]


def test_an_override_lasts_until_it_is_taken_back(either_store, config, worker):
    site = worker(config)
    set_attributes(config, "https://example.com/b", title="Corrected", price=Decimal("4.500"))
    eventually(lambda: attributes_in(site, "/b").price == 4.5)
    index(config)
    Browser(site).browse("/b", "/b", "/b")
    site.close()
    site = worker(config)
    assert Browser(site).get("/a").titles[0] == "Corrected"
    set_attributes(config, "/b", title=None)
    eventually(lambda: not attributes_in(site, "/b").title)
    assert Browser(site).get("/a").titles[0] == "b"
    assert attributes_in(site, "/b").price == 4.5


def test_a_large_site_needs_no_rebuild(tmp_path, worker, monkeypatch):
    monkeypatch.setattr(source, "SMALL_ROWS", 0)
    config = make_site(tmp_path, URLS, sessions=[["/a", "/b"]])
    site = worker(config)
    site.engine.sync()
    before = site.engine.snapshot
    set_attributes(config, "/b", available=False)
    eventually(lambda: attributes_in(site, "/b").available is False)
    after = site.engine.snapshot
    assert after.archive is before.archive
    assert after.offerable is not before.offerable
    assert after.page_blocks is not before.page_blocks
    assert after.attributes.numbers("available")[2] == 0


def test_a_command_that_exits_at_once_loses_nothing(config):
    script = "import sys, wsdm_adapt; wsdm_adapt.set_attributes(sys.argv[1], '/b', colour='red')"
    subprocess.run([sys.executable, "-c", script, config], check=True)
    assert Engine.open(config).snapshot.attributes[2].get("colour") == "red"


def test_the_call_does_not_wait_for_the_store(config):
    with open_store(load_config(config)) as db, db.transaction():
        set_attributes(config, "/b", available=False)
        assert overrides.read(db) == []
    stored(config, 1)


def test_a_worker_stores_what_was_spooled_unless_it_is_outdated(config, worker, monkeypatch):
    def refuse(*arguments, **options):
        raise StoreError("The store is away.")

    with monkeypatch.context() as patch:
        patch.setattr(overriding, "open_store", refuse)
        set_attributes(config, "/b", available=False, price=3)
        eventually(lambda: not Spool(load_config(config)).is_empty)
    set_attributes(config, "/b", available=True)
    stored(config, 1)
    site = worker(config)
    eventually(lambda: attributes_in(site, "/b").price == 3)
    assert attributes_in(site, "/b").available is True


def test_overrides_follow_their_pages_through_new_sitemaps(config):
    set_attributes(config, "/new", price=1)
    set_attributes(config, "/b", price=2)
    stored(config, 2)
    engine = Engine.open(config)
    for urls, prices in (["/new", "/"], [1, None]), (["/b", "/", "/new"], [2, None, 1]):
        write_sitemap(config.with_name("sitemap.xml"), urls)
        engine.refresh()
        assert [engine.snapshot.attributes[node].price for node in range(len(urls))] == prices


@pytest.mark.parametrize(
    ("url", "values", "message"),
    [
        ("kettle", {"price": 1}, "is not a path"),
        ("/b", {"price": float("nan")}, "price: nan is not a price"),
        ("/b", {"available": "perhaps"}, "is not true or false"),
        ("/b", {"description": object()}, "is not a text"),
        ("/b", {"Colour": "red"}, "lower-case"),
    ],
)
def test_a_bad_call_says_why(tmp_path, url, values, message):
    with pytest.raises(AdaptError, match=message):
        set_attributes(tmp_path / "adapt.toml", url, **values)


def test_a_policy_reads_attributes_and_the_time(config):
    clock = Clock(datetime.fromisoformat("2025-03-31T00:00Z").timestamp())
    given = {"tags": ["Tea"], "price": 3, "available": False, "published": date(2025, 3, 29)}
    set_attributes(config, "/b", **given, expires="2025-03-31T00:10")
    stored(config, 5)
    engine = Engine.open(config, clock=clock)
    before = engine.snapshot
    rules = """
      alert(Nodes[MAP ON n: attribute(n, "price", -1)], Nodes[FILTER ON n: available?(n)]);
      alert(Nodes[FILTER ON n: attribute(n, "published", 0) > currentTime() - 3 * 86400]);
      alert(Nodes[FILTER ON n: has?(n, "tags", "tea")], attribute(node("/b"), "tags", {}));
      alert(has?(node("/b"), "image"), currentTime() = date("2025-03-31"))"""
    expected = ["{-1, -1, 3} {/, /a}", "{/b}", "{/b} {Tea}", "false true"]
    assert alerts_of(before, rules) == expected
    clock.now += 599
    engine.refresh()
    assert engine.snapshot is before
    clock.now += 1
    engine.refresh()
    assert engine.snapshot.offerable is not before.offerable


def test_other_selectors_put_pages_out_of_date(config):
    def to_read():
        with open_store(loaded := load_config(config)) as db:
            return pages.to_read(db, URLS, reading_version(loaded.selectors))

    index(config)
    assert to_read() == []
    config.write_text(config.read_text() + '\n[attributes]\nprice = "b"\ntitle = "h1"')
    assert to_read() == URLS
    index(config)
    assert to_read() == []
    [link] = Engine.open(config).recommend(["/a"], limit=1)
    assert (link.title, Engine.open(config).snapshot.attributes[2].price) == ("b!", 9.5)


def test_the_sitemap_fills_in_what_pages_lack(config):
    config.with_name("sitemap.xml").write_text("""
    <urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:i="urn:i" xmlns:n="urn:n">
      <url><loc>https://example.com/</loc><lastmod>never</lastmod></url>
      <url><loc>https://example.com/a</loc><lastmod>2024-04-01</lastmod>
        <i:image><i:loc> https://example.com/a.jpg </i:loc></i:image>
        <n:news><n:publication_date>2024-03-01T08:00Z</n:publication_date>
          <n:keywords>tea, steel</n:keywords></n:news></url>
    </urlset>""")
    expected = {
        "image": "https://example.com/a.jpg",
        "published": datetime.fromisoformat("2024-03-01T08:00Z"),
        "modified": datetime.fromisoformat("2024-04-01T00:00Z"),
        "tags": ("tea", "steel"),
    }
    table = Engine.open(config).snapshot.attributes
    assert (table[0].known(), table[1].known()) == ({}, expected)
    index(config)
    assert Engine.open(config).snapshot.attributes[1].known() == expected | {"heading": "a!"}
