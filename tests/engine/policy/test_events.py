import pytest

from tests.support.policies import URLS, make_graph_site, serving, serving_policy, stored_facts
from tests.support.sites import eventually, make_site, write_sitemap
from wsdm_adapt import Engine
from wsdm_adapt.engine.visitor import Visitor

NO_CONSENT = {"sec-gpc": "1"}
EVERY_EVENT = """
    when sessionEnd do alert("end", trail(currentSession()))
    when load do alert("load", currentNode())
    when click on link do alert("click", link, currentNode())
    when load on website do alert("start")
"""


def test_events_come_in_order_once_the_cookie_returns(tmp_path):
    with serving(make_graph_site(tmp_path, EVERY_EVENT)) as site:
        site.visitor().get("/theses")
        visitor = site.visitor()
        visitor.browse("/", "/about", "/courses")
        site.sync()
        site.sync(31 * 60)
        assert site.alerts == [
            "start",
            "load Home",
            "click Home -structural-> About Home",
            "load About",
            "load Contact",
            "load Courses",
            "end {Home, About, Contact, Courses}",
        ]


def test_monitors_fire_in_registration_order_with_copied_variables(tmp_path):
    policy = """
        when load do alert("first")
        when initialization do begin
          x := 1;
          monitor load on node("/a") do begin alert("copy", x); x := 5 end;
          x := 2;
          forEach n in {1, 2}: monitor load on node("/a") if x = 2 do alert("once")
        end
        when load on node("/a") do monitor load do alert("later")
        when load do alert("last")"""
    with serving_policy(tmp_path, policy) as site:
        site.visitor().browse("/a", "/a")
        site.sync()
        each = ["first", "copy 1", "once", "last"]
        assert site.alerts == [*each, *each, "later"]


@pytest.mark.parametrize("seen", ["n", "name"])
def test_a_loop_over_nodes_covers_later_nodes(tmp_path, seen):
    policy = f"""
        when initialization do forEach n in Nodes: begin
          name := id(n);
          monitor load on n do alert({seen})
        end
        when load do alert("after")"""
    with serving_policy(tmp_path, policy) as site:
        write_sitemap(tmp_path / "sitemap.xml", ["/new", *URLS])
        eventually(lambda: site.sync() or site.model.node("/new") is not None)
        site.visitor().browse("/a", "/new", "/new")
        site.sync()
        assert site.alerts == ["/a", "after", "/new", "after", "/new", "after"]


def test_a_failed_firing_is_undone_whole_and_later_ones_still_fire(tmp_path):
    policy = """
        script harm(): begin
          website.score := 9; addLink(nA, node("/"), node("/d")); alert("undone");
          addSessionLink(nA, currentSession(), currentNode(), node("/b"));
          monitor load do alert("undone")
        end
        when load do website.score := website.score + 1
        when load do begin call harm(); x := node("/missing") end
        when load do forEach a in Nodes b in Nodes c in Nodes d in Nodes e in Nodes f in Nodes:
          deleteSessionLink(nA, currentSession(), a, f)
        when load do begin
          alert(website.score, linked?(nA, node("/"), node("/d")));
          addSessionLink(nA, currentSession(), currentNode(), node("/c"))
        end"""
    with serving_policy(tmp_path, policy) as site:
        assert site.visitor().browse("/", "/a").links == ["/c"]
        site.sync()
        assert site.alerts == ["1 false", "2 false"]
        missing, endless = site.warnings
        assert missing.startswith('policy.asl:8:46: there is no node "/missing"')
        assert endless.startswith(("policy.asl:9:", "policy.asl:10:"))
        assert "20,000 steps" in endless


def test_session_links_are_private_ordered_and_last_until_the_session_ends(tmp_path, either_store):
    policy = """
        when load on node("/a") do forEach n in Nodes: begin
          addSessionLink(semantic, currentSession(), node("/b"), n) as l;
          if n = node("/d") then begin l.score := 2; l.reason := "<Best>" end
        end
        when load on node("/c") do
          deleteSessionLink(semantic, currentSession(), node("/b"), node("/"))
        when sessionEnd do begin
          addSessionLink(semantic, currentSession(), node("/b"), node("/d")) as l; alert(l.score)
        end
        when every 1 hours do forEach s in Sessions: begin
          addSessionLink(semantic, s, node("/b"), node("/d")) as l; alert(l.score); l.score := 7
        end"""
    with serving_policy(tmp_path, policy, workers=2) as site:
        visitor = site.visitor()
        reply = visitor.browse("/", "/a", "/b")
        assert reply.links == ["/d", "/", "/a", "/c", "/a/x"]
        assert b"&lt;Best&gt;" in reply.block
        assert site.visitor().get("/b").links == []
        site.sync()
        visitor.app = site.workers[1]
        assert visitor.browse("/c", "/b").links == ["/d", "/a", "/c", "/a/x"]
        site.sync(3600)
        site.sync(3600)
        assert site.alerts == ["2", "0", "0"]


@pytest.mark.parametrize("worker", [0, 1])
def test_a_click_on_a_link_that_is_never_stored_is_seen_on_any_worker(tmp_path, worker):
    policy = """
        when load do begin
          clearSessionLinks(nA, currentSession());
          addSessionLink(nA, currentSession(), currentNode(), node("/d")) as l;
          l.score := 4;
          monitor click on l do alert("followed", l, l.score)
        end"""
    with serving_policy(tmp_path, policy, workers=2) as site:
        visitor = site.visitor()
        visitor.browse("/a", "/b")
        visitor.app = site.workers[worker]
        visitor.click("/d")
        site.sync()
        assert site.alerts == ["followed /b -navigationAid-> /d 4"]
        assert stored_facts(site) == 1


def test_scratch_cells_last_for_one_request(tmp_path):
    policy = """
        when load do begin
          me := currentSession(); other := projection(Sessions);
          me[other].score := me[other].score + 1; other.score := other.score + 1;
          me.score := me.score + 1
        end
        when load do begin
          me := currentSession(); other := projection(Sessions);
          alert(me[other].score, other.score, me.score, length(Sessions))
        end"""
    with serving_policy(tmp_path, policy, sessions=[["/"]]) as site:
        visitor = site.visitor()
        visitor.browse("/", "/a")
        site.sync()
        visitor.click("/b")
        site.sync()
        assert site.alerts == ["1 1 1 1", "1 1 2 1", "1 1 3 1"]


def test_an_anonymous_step_counts_only_in_monitors_that_add_to_plain_cells(tmp_path):
    policy = """
        when load on node do node.score := node.score + 1
        when click on link do link.score := link.score + 10
        when load do website.score := 5
        when load do begin website.views := website.views + 1; alert("private") end
        when every 1 minutes do
          alert(node("/a").score, max(Links[MAP ON l: l.score]), website.score, website.views)"""
    with serving_policy(tmp_path, policy) as site:
        site.visitor(NO_CONSENT).browse("/", "/a", "/a")
        site.sync()
        site.sync(60)
        assert site.alerts == ["2 10 0 0"]


def test_recommend_takes_a_throwaway_session_through_the_whole_trail(tmp_path):
    policy = """
        when sessionStart do currentSession().score := 100
        when click do currentSession().score := currentSession().score + 10
        when load do begin
          me := currentSession(); me.score := me.score + 1; website.score := website.score + 1;
          addSessionLink(nA, me, currentNode(), node("/d")) as l;
          l.score := me.score; l.reason := text(website.score)
        end"""
    with Engine.open(make_site(tmp_path, URLS, policy=policy)) as engine:
        for _ in range(2):
            (link,) = engine.recommend(["/b", "/", "/a"])
            assert (link.url, link.score, link.reason) == ("/d", 113, "3")
    assert not (tmp_path / "adapt.db").exists()


def test_a_recommender_s_picks_behave_like_links_added_one_by_one(tmp_path):
    def recommend(name, rules):
        policy = f"""when load do begin
            me := currentSession(); here := currentNode(); clearSessionLinks(nA, me);
            Picks := recommended("blend", 3); {rules};
            deleteSessionLink(nA, me, here, projection(Picks))
        end"""
        with Engine.open(make_site(tmp_path / name, URLS, policy=policy)) as engine:
            return engine.recommend(["/"])

    one_by_one = """forEach n in Picks: begin
        addSessionLink(nA, me, here, n) as l;
        l.score := score("blend", n); l.reason := reason("blend", n)
    end"""
    links = recommend("all", "addSessionLinks(nA, me, here, Picks)")
    assert len(links) == 2
    assert links == recommend("each", one_by_one)


def test_the_host_can_assign_a_session_s_class(tmp_path):
    with serving(make_graph_site(tmp_path, "when load do alert(currentAudienceClass())")) as site:
        engine = site.workers[0].engine
        home = engine.snapshot.model.match_url("/")
        for audience in None, "Student", None:
            engine.view(engine.snapshot, Visitor(7, [home.node], home, audience=audience))
        site.sync()
        assert site.alerts == ["Visitor", "Student", "Student"]


def test_tabs_opened_from_the_first_page_start_one_session(tmp_path):
    with serving_policy(tmp_path, 'when sessionStart do alert("start")') as site:
        visitor = site.visitor()
        visitor.get("/")
        first_cookie = dict(visitor.cookies)
        for url in "/a", "/b":
            visitor.cookies = dict(first_cookie)
            visitor.get(url)
        site.sync()
        assert site.alerts == ["start"]


def test_what_is_deleted_is_no_longer_recommended(tmp_path):
    config = make_site(tmp_path, URLS, '[policy]\nuse = ["blend", "cut.asl"]')
    cut = 'deleteNode(node("/a")); deleteLink(structural, node("/"), node("/b"))'
    for rules, offered in ("", {"/a", "/b"}), (cut, set()):
        (tmp_path / "cut.asl").write_text(f"when initialization do begin {rules} end")
        with Engine.open(config) as engine:
            urls = {link.url for link in engine.recommend(["/"])}
            assert urls & {"/a", "/b", "/c"} == {"/c", *offered}


@pytest.mark.parametrize(("renders", "links"), [("false", ["/b", "/d", "/c"]), ("true", ["/b"])])
def test_added_links_follow_session_links_unless_the_host_shows_them(tmp_path, renders, links):
    policy = """
        when initialization do begin
          addLink(nA, node("/a"), node("/c"));
          addLink(nA, node("/a"), node("/d")) as l; l.score := 9
        end
        when load do addSessionLink(nA, currentSession(), currentNode(), node("/b"))"""
    with serving_policy(tmp_path, policy, toml=f"renders_pages = {renders}") as site:
        assert site.visitor().get("/a").links == links
