from urllib.parse import quote

import pytest

from tests.support.apps import Answer, page
from tests.support.console import Owner, set_password
from tests.support.sites import import_trails, run
from wsdm_adapt.console.drawing import MAX_ROWS
from wsdm_adapt.store import open_store

URLS = ["/", "/a", "/a/one", "/a/two", "/b"]
LARGE = ["/", *(f"/s{s}/{f'p{p}' if p else ''}" for s in range(40) for p in range(30))]
SHARED_PAGE = """<graph><node label="Home" url="/">
  <link><node label="First" page="Both" url="/both"/></link>
  <link><node label="Second" page="Both"/></link>
</node></graph>"""


def cards(owner):
    return owner.texts(".node > title")


def test_a_small_site_is_drawn_whole_with_its_tracks_and_traffic(make_site, owner_of):
    sessions = [["/", "/a", "/a/one"], ["/", "/a", "/a/two", "/a", "/a/one"], ["/b"]]
    site = make_site('[audiences]\nAuthor = "/a*"', urls=URLS, sessions=sessions)
    owner = owner_of(site)
    owner.open("/map?node=/a")
    assert cards(owner) == [
        "Home, 2 visits",
        "A, 2 visits",
        "One, 2 visits",
        "Two, 1 visit",
        "B, 1 visit",
    ]
    assert owner.texts(".node.track-1 .name") == ["A", "One", "Two"]
    assert {"A → One: 2 moves", "Home → B: 0 moves"} < set(owner.texts(".link title"))
    assert owner.rows(".pair > :first-child") == [["Home", "2"], ["Two", "1"]]
    assert owner.rows(".pair > :last-child") == [["One", "2"], ["Two", "1"]]


@pytest.mark.parametrize(("back_is_fetched", "is_archived"), [(False, True), (True, False)])
def test_a_move_after_back_is_from_the_page_with_the_link(
    make_site, owner_of, back_is_fetched, is_archived
):
    site = make_site(urls=URLS)
    browser = site.browser("/", "/a", "/a/one")
    if back_is_fetched:
        browser.get("/a", {"referer": "http://example.com/"})
    browser.get("/a/two", {"referer": "http://example.com/a"})
    site.sync()
    if is_archived:
        with open_store(site.app.engine.config) as db, db.transaction():
            db.execute("UPDATE sessions SET start = 0, last = 0")
        import_trails(site.config, [["/b"]])
        site.sync()
        assert site.app.engine.snapshot.history.base.count == 2
    owner = owner_of(site)
    owner.open("/map?node=/a")
    assert [moves for _, moves in owner.rows(".pair > *")] == ["1", "1", "1"]
    assert [name for name, _ in owner.rows(".pair > :last-child")] == ["One", "Two"]
    moves = 'forEach n in Nodes: alert(moves(Sessions, n, node("/a/two")))'
    assert run("changes", "run", "-c", site.config, moves).stdout.split() == list("01000")


def test_visitors_without_a_session_count_as_traffic(make_site, owner_of, either_store):
    site = make_site("[sessions]\nenabled = false", urls=URLS)
    site.browser("/", "/b")
    site.sync()
    owner = owner_of(site)
    owner.open("/map?node=/b")
    assert owner.texts(".facts dd")[0] == "1"
    assert [moves for _, moves in owner.rows(".pair")] == ["1"]


def test_a_page_with_two_nodes_counts_each_view_once(tmp_path, worker):
    (tmp_path / "graph.xml").write_text(SHARED_PAGE)
    config = tmp_path / "adapt.toml"
    config.write_text('[site]\nsitemap = "graph.xml"')
    import_trails(config, [["/", "/both", "/"]])
    set_password(config)
    owner = Owner(worker(config))
    owner.sign_in()
    owner.open("?days=all")
    assert owner.texts(".totals dt + dd")[:2] == ["1", "3"]
    owner.open("/map?node=Second")
    assert cards(owner) == ["Home, 1 visit", "First, 1 visit", "Second, 1 visit"]
    assert owner.texts(".link title") == ["Home → First: 1 move", "Home → Second: 1 move"]
    assert owner.rows(".pair") == [["Home", "1"], ["Home", "1"]]


def test_a_site_of_one_page_is_drawn(make_site, owner_of):
    owner = owner_of(make_site(urls=["/"]))
    owner.open("/map?node=gone&skip=-3&older=x")
    assert cards(owner) == ["Home, 0 visits"]


def test_a_large_site_shows_its_busiest_branches_and_leads_to_every_page(make_site, owner_of):
    owner = owner_of(make_site(urls=LARGE, sessions=[["/s39/p29"]]))
    owner.open("/map")
    assert len(cards(owner)) == 1 + 2 * MAX_ROWS
    assert {"P29, 1 visit", "Home, 0 visits, 28 more under it"} < set(cards(owner))
    sections = set()
    for skip in range(0, 40, MAX_ROWS):
        owner.open(f"/map?skip={skip}")
        sections |= {name for name in owner.texts(".node .name") if name.startswith("S")}
    assert len(sections) == 40
    owner.open("/map?find=/s7/p28")
    assert owner.texts(".node[aria-current] .name") == ["P28"]
    assert owner.texts(".crumbs a") == ["Home", "S7", "P28"]
    owner.open("/map?find=P29")
    assert owner.texts(".found h2") == ["40 pages for “P29”, the busiest first"]
    assert owner.texts(".found .address")[0] == "/s39/p29"


def test_changes_are_drawn_undone_and_redone(make_site, owner_of):
    site = make_site(urls=URLS, policy="when load do x := 1")
    rules = 'deleteLink(structural, node("/a"), node("/a/two"));'
    run(
        "changes", "run", "-c", site.config, rules + 'addLink(semantic, node("/b"), node("/a/one"))'
    )
    site.sync()
    owner = owner_of(site)
    owner.open("/map")
    assert owner.texts(".link.added") == ["B → One: 0 moves"]
    assert owner.texts(".link.deleted") == ["A → Two: 0 moves"]
    assert owner.texts("#changes li span")[0] == "Added a semantic link from B to One"
    owner.press("Undo")
    assert not owner.texts(".link.added") and len(owner.texts(".undone")) == 1
    assert site.browser().get("/b").links == []
    owner.press("Redo")
    assert site.browser().get("/b").links == ["/a/one"]
    assert owner.press("Undo", undo="99").status == 404


def test_the_links_of_an_undone_node_are_not_shown_as_in_force(make_site, owner_of):
    site = make_site(urls=URLS)
    run("changes", "run", "-c", site.config, 'addNode("Tips") as n; addLink(nA, node("/b"), n)')
    site.sync()
    owner = owner_of(site)
    owner.open("/map")
    assert owner.texts("#changes li span") == [
        "Added a shortcut from B to Tips",
        "Added the node Tips",
    ]
    owner.press("Undo", undo="1")
    assert len(owner.texts(".undone")) == 2 and owner.texts("#changes button") == ["Redo"]
    assert owner.texts("#changes small")[0].startswith("No effect while adding Tips is undone")


def test_older_changes_are_a_page_away(make_site, owner_of, either_store):
    site = make_site(urls=URLS)
    run("changes", "run", "-c", site.config, ";".join(f'addNode("{n}")' for n in range(8)))
    owner = owner_of(site)
    owner.open("/map")
    assert owner.texts("#changes li b") == list("765432") and "8 changes" in owner.text
    owner.open("/map?older=6")
    assert owner.texts("#changes li b") == list("10")


def test_the_sites_own_text_stays_text(make_site, owner_of):
    title = '<img src=x onerror="alert(1)">'
    site = make_site(urls=URLS, read_pages=True)
    site.answers["/b"] = Answer(page(title.replace("<", "&lt;")))
    site.browser().get("/b")
    site.sync()
    owner = owner_of(site)
    for path in "/map?node=/b", "/why?trail=/", f"/map?find={quote(title)}x", "/advice":
        owner.open(path)
        assert not owner.page.xpath("//*[@onerror]")
    owner.open("/map?node=/b")
    assert owner.texts("#chosen h2") == [title]
