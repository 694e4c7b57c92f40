"""What has no plan, what goes wrong in one, and what is too large for one."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.plans import compare, random_site, run_request
from tests.support.sites import make_site
from wsdm_adapt import Engine
from wsdm_adapt.asl.plan import Planner
from wsdm_adapt.asl.plan.kernels import frame

SITE = random_site(3, 9, 30)
DECLARE = "when initialization do addTrackingVariable website.x\n"


def on_load(rules):
    return f"{DECLARE}when load do begin me := currentSession(); website.x := 1; {rules} end"


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("x := 10; forEach n in Nodes: x := x * x", "too large"),
        ("x := 1; forEach s in Sessions: x := x * 1000000000000", "too large"),
        ('forEach n in Nodes: x := node("/nowhere")', "there is no node"),
        ("forEach n in Nodes: if n[me].views then x := 1", "must be a boolean"),
        ("forEach n in Nodes: alert(project(trail(me), 9))", "there is no position 9"),
        ("x := subset(Nodes[SORT ON n: n[me].views], 1, 2.5)", "whole number"),
        ("forEach n in Nodes: begin if n[me].views > 0 then x := 1; y := x end", "not been given"),
        ("forEach s in Sessions: me[s].x := s", "a cell's value must be"),
        (
            "forEach s in Sessions: me[s].x := true; alert(max(Sessions[MAP ON s: me[s].x]))",
            "number",
        ),
    ],
)
def test_an_error_is_the_evaluators_own_and_undoes_the_firing(rules, cause):
    site = SITE[0], [4]
    outcome = compare(on_load(rules), site)
    assert cause in outcome.errors[0]
    assert not any(outcome.results)


def test_scratch_cells_of_a_failed_firing_are_undone():
    source = on_load("forEach s in Sessions: me[s].x := 5; alert(projection({}))")
    source += "\nwhen load do alert(max(Sessions[MAP ON s: currentSession()[s].x]))"
    assert compare(source, SITE).results[0] == [[0.0]]


def test_scratch_cells_that_hold_booleans_are_read_by_a_later_monitor():
    source = on_load(
        "website.x := true; forEach s in Sessions: me[s].x := currentNode()[s].views > 0"
    )
    source += "\nwhen load do alert(Sessions[MAP ON s: currentSession()[s].x])"
    (shown,) = compare(source, SITE).results[0]
    assert {"true", "false"} <= set(shown)


def test_a_formula_that_doubles_with_each_rule_is_left_to_the_evaluator():
    rules = "B := (B + B) - (B * trail(me)); " * 30
    source = on_load(
        f"forEach s in subset(Sessions, 1, 2): begin B := trail(s); {rules} alert(length(B)) end"
    )
    assert compare(source, SITE).walked == 2


PAIRS = on_load(
    """forEach s in Sessions: begin let c;
    forEach t in Sessions: if length(trail(s) * trail(t)) > 1 then c := c + 1;
    me[s].x := c end; alert(Sessions[MAP ON s: me[s].x])"""
)


def test_the_inner_loops_of_a_loop_with_no_plan_still_have_one():
    assert compare(PAIRS, SITE).walked == 30


def test_a_loop_with_no_plan_stops_at_the_step_limit():
    (error,) = run_request(Planner, PAIRS, random_site(3, 9, 3000), steps=2000).errors
    assert "the limit of 2,000 steps is used up" in error


def test_a_loop_with_no_plan_walks_only_the_members_that_matter():
    source = """when load do forEach n in Nodes: begin
        c := length(Sessions[FILTER ON s: n[s].views > 0]);
        if c > 12 AND NOT linked?(semantic, currentNode(), n) then
          addLink(semantic, currentNode(), n)
    end"""
    outcome = compare(source, SITE)
    assert 0 < outcome.walked == len(outcome.results[3]) < 4


TABLE = on_load(
    """let most; forEach a in Nodes, b in Nodes:
    if a != b then most := max({most, length(Sessions[FILTER ON s: a[s].views * b[s].views > 0])});
    alert(most)"""
)


def test_a_table_that_is_too_large_is_done_a_row_at_a_time(monkeypatch):
    assert compare(TABLE, SITE).walked == 0
    monkeypatch.setattr(frame, "CELLS_PER_STEP", 20)
    monkeypatch.setattr(frame, "MAX_TABLE", 50)
    assert compare(TABLE, SITE).walked == 9


@pytest.mark.parametrize(
    "source",
    [TABLE, on_load("alert(max(Nodes[MAP ON n: median(ALL n.views)]))")],
    ids=["nodes by nodes", "nodes by sessions"],
)
def test_memory_stays_bounded(source):
    site = random_site(1, 6000, 6000)
    tracemalloc.start()
    try:
        (error,) = run_request(Planner, source, site, steps=7000).errors
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "steps is used up" in error
    assert peak < 20_000_000


def test_a_monitor_on_each_of_20000_nodes_with_a_view_counter(tmp_path):
    urls = [f"/{number}" for number in range(20_000)]
    policy = """
        when initialization do forEach n in Nodes: begin
          addTrackingVariable n.reads;
          monitor load on n do n[currentSession()].reads := n[currentSession()].reads + 1;
          monitor load on n do forEach u in Nodes: begin
            let c;
            forEach s in Sessions: if n[s].reads > 0 AND u[s].reads > 0 then c := c + 1;
            if c > 1 then addSessionLink(nA, currentSession(), n, u)
          end
        end"""
    sessions = [["/19999", "/7", "/8"], ["/7", "/19999"], ["/8", "/9"]]
    with Engine.open(make_site(tmp_path, urls, policy=policy, sessions=sessions)) as engine:
        assert [link.url for link in engine.recommend(["/19999"])] == ["/7"]


@pytest.mark.parametrize("policy", ["knn", "bayes"])
def test_threads_share_plans_and_history(tmp_path, policy):
    urls = [f"/{number}" for number in range(30)]
    trails = [[urls[number * step % 30] for step in (1, 2, 3, 5)] for number in range(100)]
    toml = f'[policy]\nuse = "{policy}"\n[policy.params]\nthreshold = 0.1'
    asked = [trail[:2] for trail in trails] * 3
    with Engine.open(make_site(tmp_path, urls, toml, sessions=trails)) as engine:
        with ThreadPoolExecutor(8) as pool:
            at_once = list(pool.map(engine.recommend, asked))
        assert all(at_once)
        assert at_once == [engine.recommend(trail) for trail in asked]
