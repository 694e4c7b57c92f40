from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.sitemaps import describe, load
from wsdm_adapt.ingest.sitemap import write_graph
from wsdm_adapt.model import Change, LinkType, NodeLink, Rules, SiteView, model_from_urls

URLS = ["/", "/a", "/a/x", "/b"]


def apply(model, operation, *arguments):
    return model.apply(Change(operation, arguments))


def test_an_added_link_is_new_and_a_moved_one_is_not():
    model = model_from_urls(URLS).fork()
    assert apply(model, "addLink", "navigationAid", "/", "/a/x")
    assert apply(model, "deleteLink", "structural", "/", "/a")
    assert model.deleted_links_from(0) == [NodeLink(LinkType.STRUCTURAL, 0, 1)]
    assert apply(model, "addLink", "structural", "/", "/a")
    assert [link.target for link in model.links_from(0)] == [3, 2, 1]
    assert model.added_links_from(0) == (NodeLink(LinkType.NAVIGATION_AID, 0, 2),)
    assert model.deleted_links_from(0) == []


def test_what_changes_nothing_or_no_longer_applies_is_refused():
    model = model_from_urls(URLS).fork()
    before = describe(model)
    for change in [
        ("addLink", "structural", "/", "/a"),
        ("addLink", "semantic", "/", "/gone"),
        ("deleteLink", "semantic", "/", "/a"),
        ("deleteNode", "/"),
        ("addNode", "/a"),
        ("addPage", "/a"),
        ("addNodeToPage", "/a", "/a"),
        ("deleteNodeFromPage", "/a", "/b"),
        ("connectChunk", "gone", "/a"),
    ]:
        assert not apply(model, *change)
    assert describe(model) == before


def test_a_deleted_node_keeps_its_index_and_comes_back_bare():
    model = model_from_urls(URLS).fork()
    assert model.distances_from(0).tolist() == [0, 1, 2, 1]
    assert apply(model, "deleteNode", "/a")
    assert (model.node("/a"), model.page_of(1), model.node("/b")) == (None, None, 3)
    assert model.distances_from(0).tolist() == [0, 3, 3, 1]
    assert apply(model, "addNode", "/a")
    assert (model.node("/a"), model.links_to(1), model.page_of(1)) == (1, [], None)


def test_a_host_sees_an_added_page_and_its_links():
    model = model_from_urls(URLS).fork()
    apply(model, "addNode", "Read together")
    apply(model, "addLink", "navigationAid", "/", "Read together")
    site = SiteView(model, emphasised=lambda node: {3})
    assert [link.url for link in site.root.links] == ["/a", "/b"]
    apply(model, "addPage", "a/b c")
    apply(model, "addNodeToPage", "Read together", "a/b c")
    assert [(k.url, k.text, k.emphasis, k.is_added) for k in site.root.links] == [
        ("/a", "A", False, False),
        ("/b", "B", True, False),
        ("/_adapt/pages/a%2Fb%20c", "Read together", False, True),
    ]
    page = site.page("a/b c")
    assert (page.is_added, page.title, page.nodes[0].audience) == (True, "Read together", "Visitor")
    assert site.page_at("/a/x/").nodes[0].parent == site.node("/a")


GRAPH = """<graph><node label="a" audienceClass="Top">
  <link linktext="To b"><node label="b" page="P" audienceClass="Sub">
    <connection><chunk label="c" xslFile="c.xsl"><url>c.xml</url></chunk></connection>
    <link><node label="c" page="P"><link type="semantic" to="a"/></node></link>
  </node></link>
  <link><node label="d"/></link>
</node></graph>"""

nodes = st.sampled_from("abcdef")
pages = st.sampled_from(["a", "P", "d", "Q"])
types = st.sampled_from(["structural", "semantic"])
changes = st.one_of(
    st.tuples(st.sampled_from(["addNode", "deleteNode"]), nodes),
    st.tuples(st.just("addPage"), pages),
    st.tuples(st.sampled_from(["addLink", "deleteLink"]), types, nodes, nodes),
    st.tuples(st.sampled_from(["addNodeToPage", "deleteNodeFromPage"]), nodes, pages),
    st.tuples(st.sampled_from(["connectChunk", "disconnectChunk"]), st.just("c"), nodes),
)


def test_any_changes_keep_the_model_whole_and_its_origin_untouched(tmp_path):
    listed = load(tmp_path, GRAPH)

    @settings(max_examples=80)
    @given(st.lists(changes, min_size=5, max_size=25))
    def check(journal):
        model = listed
        for change in journal:
            older, before = model, describe(model)
            model = older.fork()
            assert apply(model, *change) == (describe(model) != before)
            assert describe(older) == before
            pairs = [(link.source, link.target) for link in model.links()]
            assert pairs == list(zip(*model.link_arrays(), strict=True))
        links = list(model.links())
        assert len(set(links)) == len(links) == model.link_count
        for node in range(model.size):
            assert model.links_from(node) == [link for link in links if link.source == node]
            assert model.links_to(node) == [link for link in links if link.target == node]
            between = [link for link in links if (link.source, link.target) == (0, node)]
            assert model.links_between(0, node) == between
            homes = [page for page in model.pages if node in model.nodes_on(page)]
            assert homes == ([model.page_of(node)] if model.page_of(node) else [])
        assert all(model.alive[[link.source, link.target]].all() for link in links)
        assert describe(load(tmp_path, write_graph(model))) == describe(model)

    check()


def test_a_view_hides_only_links_into_another_language():
    languages = {"en": ["/"], "en-GB": ["/uk"], "fr": ["/fr"]}
    model = model_from_urls(["/", "/uk", "/fr"], Rules(languages=languages))
    assert [link.url for link in SiteView(model).root.links] == ["/uk"]
