from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.policies import DAY, HOUR, URLS, serving, serving_policy, stored_facts
from tests.support.sites import eventually, make_site, run, stored_trails, write_sitemap
from wsdm_adapt import Engine
from wsdm_adapt.errors import AdaptError

COUNTING = """
    when initialization do alert("activated")
    when load do website.score := website.score + 1
    when every 1 minutes do alert(website.score)
"""


def offering(url):
    return f'when load do addSessionLink(nA, currentSession(), currentNode(), node("{url}"))'


def test_concurrent_counts_add_up_and_survive_a_restart(tmp_path, either_store):
    with serving_policy(tmp_path, COUNTING, workers=3) as site:
        with ThreadPoolExecutor(6) as pool:
            visitors = [site.visitor(worker=number % 3) for number in range(6)]
            list(pool.map(lambda visitor: visitor.browse(*URLS * 5), visitors))
        site.restart()
        site.sync(60)
        assert site.alerts == ["activated", "180"]


def test_a_worker_sees_its_own_writes_and_changes_at_once(tmp_path):
    policy = """when load do begin
        website.score := website.score + 1; addNode(text("n", website.score)); alert(length(Nodes))
    end"""
    with serving_policy(tmp_path, policy) as site:
        site.visitor().browse("/", "/a", "/b", "/c")
        site.sync()
        assert site.alerts == ["7", "8", "9", "10"]


def test_each_occurrence_and_each_end_happens_once_for_the_site(tmp_path, either_store):
    policy = """
        when every 1 hours do alert("hour")
        when 1 days from now do alert("day")
        when sessionEnd do alert("end", trail(currentSession()))"""
    with serving_policy(tmp_path, policy, workers=3, sessions=[["/d"]]) as site:
        for worker, url in enumerate(["/c", "/b", "/a"]):
            site.visitor(worker=worker).browse("/", url)
            site.sync(60)
        site.sync(26 * 60)
        assert site.alerts == []
        site.sync(HOUR)
        assert site.alerts == ["end {/, /c}", "end {/, /b}", "end {/, /a}", "hour"]
        site.restart()
        for _ in range(2):
            site.sync(3 * DAY)
        assert site.alerts[4:] == ["hour", "day", "hour"]


def test_an_expression_fires_each_time_it_turns_true(tmp_path):
    policy = """
        when true do alert("at once")
        when load on node("/a") do website.score := 1
        when load on node("/b") do website.score := 0
        when website.score = 1 do alert("turned")"""
    with serving_policy(tmp_path, policy, workers=2) as site:
        assert site.alerts == ["at once"]
        visitor = site.visitor()
        for url, count in ("/a", 1), ("/a", 1), ("/b", 1), ("/a", 2):
            visitor.browse("/", url)
            site.sync(60)
            assert site.alerts.count("turned") == count


def test_a_long_trigger_holds_up_neither_views_nor_cells(tmp_path):
    policy = """
        when load do website.score := website.score + 1
        when load on node("/d") do alert(website.score)
        when 1 minutes do begin
          Many := {};
          forEach a in Nodes b in Nodes c in Nodes: Many := Many + length(Many);
          forEach a in Many b in Many c in Many: deleteLink(nA, node("/a"), node("/b"))
        end"""
    with serving_policy(tmp_path, policy, workers=2) as site:
        site.sync(60)
        site.visitor(worker=0).browse("/", "/a")
        site.sync()
        site.visitor(worker=1).browse("/", "/d")
        site.sync()
        assert site.alerts == ["4"]
        assert len(stored_trails(site.config)) == 2
        assert site.warnings == []


def test_a_long_triggers_count_adds_to_one_that_a_request_made_meanwhile(tmp_path):
    policy = """
        when load on node("/a") do website.score := website.score + 1
        when 1 minutes do begin
          website.score := website.score + 1;
          Many := {};
          forEach a in Nodes b in Nodes c in Nodes: Many := Many + length(Many);
          forEach a in Many b in Many: deleteLink(nA, node("/a"), node("/b"))
        end
        when 2 minutes do alert(website.score)"""
    with serving_policy(tmp_path, policy) as site:
        site.sync(60)
        site.visitor().browse("/", "/a")
        site.sync(60)
        eventually(lambda: site.sync() or site.alerts)
        assert site.alerts == ["2"]


def test_a_changed_file_replaces_monitors_and_keeps_cells(tmp_path, either_store):
    with serving_policy(tmp_path, COUNTING, workers=2) as site:
        site.visitor().browse("/", "/a")
        site.sync()
        site.rewrite(offering("/d") + " when initialization do alert(website.score)")
        site.sync()
        assert [site.visitor(worker=n).browse("/", "/a").links for n in (0, 1)] == [["/d"]] * 2
        site.sync(60)
        assert site.alerts == ["activated", "2"]


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ("when load do if true alert(1)", "policy.asl:1:22: unexpected `alert`"),
        ('when initialization do begin addNode("n"); x := node("?") end', "policy.asl:1:49: there"),
    ],
)
def test_a_broken_file_leaves_the_last_good_policy_running(tmp_path, broken, message):
    with serving_policy(tmp_path, offering("/d")) as site:
        site.rewrite(broken)
        site.sync()
        assert len(site.warnings) == 1
        assert message in site.warnings[0]
        assert site.visitor().get("/").links == ["/d"]
        site.restart()
        assert site.visitor().get("/").links == ["/d"]
        assert site.model.node("n") is None
        with pytest.raises(AdaptError, match=message):
            Engine.open(site.config)
        site.rewrite(offering("/c"))
        site.sync()
        assert site.visitor().get("/").links == ["/c"]


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('use = "blnd"', "neither a bundled policy nor a file. Did you mean 'blend'?"),
        ('use = "/dev/zero"', "neither a bundled policy nor a file"),
        ("params.aims = 1", "no policy in use declares 'aims'. Did you mean 'aim'?"),
        ('params.aim = "far"', 'aim must be "goal" or "next", not far'),
        ("params.aim = 3", "aim must be a string"),
    ],
)
def test_with_no_good_policy_the_start_fails_clearly(tmp_path, toml, message):
    config = make_site(tmp_path, URLS, f"[policy]\n{toml}")
    with pytest.raises(AdaptError) as caught, serving(config):
        pass
    assert message in str(caught.value)


def test_policies_in_a_list_share_params_and_fire_in_order(tmp_path):
    toml = '[policy]\nuse = ["one.asl", "two.asl"]\nparams = {word = "set", kind = "semantic"}'
    config = make_site(tmp_path, URLS, toml)
    script = 'param word be "" script say(): alert({}, word) when initialization do call say()'
    (tmp_path / "one.asl").write_text(script.format(1), encoding="utf-8-sig")
    (tmp_path / "two.asl").write_text("param kind be nA\r\n" + script.format("kind = semantic"))
    with serving(config) as site:
        assert site.alerts == ["1 set", "true set"]


def test_engine_reads_the_live_cells_and_leaves_the_site_alone(tmp_path):
    with serving_policy(tmp_path, COUNTING) as site:
        site.visitor().browse("/", "/a")
        site.stop()
        site.rewrite(offering("/d") + " as l when initialization do addNode(text(website.score))")
        with Engine.open(site.config) as engine:
            assert engine.snapshot.model.node("2") is not None
            assert [link.url for link in engine.recommend(["/"])] == ["/d"]
        site.rewrite(COUNTING)
        site.start()
        assert site.model.node("2") is None
        assert site.alerts == ["activated"]


def test_a_monitor_on_each_of_many_nodes_is_stored_once(tmp_path):
    policy = """when initialization do forEach n in Nodes: begin
        addTrackingVariable n[s].seen;
        monitor load on n do n[currentSession()].seen := n[currentSession()].seen + 1;
        monitor load on n do alert(n, max(ALL n.seen), n[currentSession()].seen)
    end"""
    urls = [f"/{number}" for number in range(2000)]
    with serving(make_site(tmp_path, urls, policy=policy, sessions=[["/7"] * 3])) as site:
        site.visitor().browse("/7", "/7")
        site.sync()
        assert site.alerts == ["/7 3 1", "/7 3 2"]
        assert stored_facts(site) == 2


def test_the_cap_on_cells_undoes_only_firings_that_add_one(tmp_path):
    config = make_site(tmp_path, URLS, '[policy]\nuse = "policy.asl"\nmax_cells = 3')
    (tmp_path / "policy.asl").write_text(
        "when load on node do begin node.score := 1; alert(node) end"
    )
    with serving(config) as site:
        site.visitor().browse("/a", "/b", "/c", "/a")
        site.sync()
        assert site.alerts == ["/a", "/b", "/a"]
        assert "[policy] max_cells" in site.warnings[0]


def test_a_renamed_page_keeps_its_cells(tmp_path):
    policy = "when load on node do begin node.score := node.score + 1; alert(node, node.score) end"
    with serving_policy(tmp_path, policy) as site:
        site.visitor().browse("/a", "/a")
        site.stop()
        make_site(tmp_path, ["/", "/z"], 'renamed = {"/a" = "/z"}', policy=policy)
        for _ in range(2):
            site.restart()
            site.visitor().browse("/z", "/z")
            site.sync()
        assert site.alerts[2:] == ["/z 3", "/z 4", "/z 5", "/z 6"]


def test_a_replaced_store_is_given_the_policy_again(tmp_path):
    with serving_policy(tmp_path, COUNTING) as site:
        site.sync()
        for path in tmp_path.glob("adapt.db*"):
            if path.is_file() and path.suffix != ".lock":
                path.unlink(missing_ok=True)
        run("store", "create", "-c", site.config)
        eventually(lambda: site.sync() or site.alerts == ["activated"] * 2)
        site.visitor().browse("/", "/a")
        site.sync(60)
        assert site.alerts[2:] == ["2"]


def test_an_edited_sitemap_keeps_the_changes_that_still_apply(tmp_path):
    policy = """when initialization do forEach n in {node("/c"), node("/d")}:
        addLink(nA, node("/a"), n)"""
    with serving_policy(tmp_path, policy) as site:
        write_sitemap(tmp_path / "sitemap.xml", ["/d", "/a", "/"])
        eventually(lambda: site.sync() or site.model.node("/c") is None)
        assert site.visitor().get("/a").links == ["/d"]


@pytest.mark.parametrize(
    "deep",
    [
        "x := " + "-" * 90 + "1",
        "x := Nodes" + "[SORT ON n: -n.score]" * 90,
        "x := " + "length({1}[MAP ON n: " * 45 + "n" + "])" * 45,
        "forEach a in {1}: if a = 1 then " * 45 + "website.score := website.score + 1",
    ],
    ids=range(4),
)
def test_the_deepest_source_that_loads_also_runs(tmp_path, deep):
    with serving_policy(tmp_path, f'when load do begin {deep}; alert("ran") end') as site:
        site.visitor().browse("/", "/a")
        site.sync()
        assert (site.alerts, site.warnings) == (["ran"] * 2, [])


def test_without_a_store_the_policy_runs_and_its_counts_are_kept_for_later(tmp_path):
    toml = '[store]\nurl = "later/adapt.db"\n[sessions]\nsecret = "sixteen letters or more"'
    (tmp_path / "later").write_text("A file is in the folder's way.")
    with serving_policy(tmp_path, COUNTING + offering("/d"), toml=toml) as site:
        assert site.visitor().browse("/", "/a", "/b").links == ["/d"]
        site.sync()
        assert site.alerts == []
        (tmp_path / "later").unlink()
        site.sync()
        site.sync(60)
        assert site.alerts == ["activated", "3"]
