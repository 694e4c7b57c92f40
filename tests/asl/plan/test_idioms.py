"""Ways in which people write recommenders. Each is planned whole, and means what it says."""

from pathlib import Path

import pytest

from tests.support.plans import compare, random_site, run_request, use_large_site_kernels
from wsdm_adapt.asl import Program
from wsdm_adapt.asl.plan import Planner, explain

ROOT = Path(__file__).parents[3]
FILES = [
    *ROOT.glob("examples/*-loops.asl"),
    *ROOT.glob("bench/styles/*.asl"),
    *(ROOT / "src/wsdm_adapt/policies" / name for name in ("knn.asl", "bayes.asl")),
]
START = """me := currentSession(); here := currentNode(); clearSessionLinks(nA, me);
    V := Nodes[FILTER ON n: n[me].views > 0];"""
PREAMBLE = f"""
    when initialization do begin addTrackingVariable website.gap; addTrackingVariable website.x end
    script both(a, b): begin
      website.x := 0;
      forEach s in Sessions: if a[s].views > 0 AND b[s].views > 0 then website.x := website.x + 1
    end
    when load do begin {START}
      forEach s in Sessions: me[s].gap := length(V[FILTER ON v: v[s].views = 0]) / 8
    end"""
NEAREST = "K := subset(Sessions[SORT ON s: me[s].gap], 1, 4);"
BY_X = "K := subset(Sessions[SORT ON s: -me[s].x], 1, 4); alert(K)"


def for_each_node(rules):
    return f"forEach u in Nodes - V: begin let p; {rules}; if p > 0.5 then call offer(u, p) end"


def for_each_session(rules):
    return f"forEach s in Sessions: begin let c; let i; {rules}; me[s].x := c end; {BY_X}"


IDIOMS = {
    "nearest by repeated search": """let K; forEach i in {1, 2, 3}: begin
        low := 9; let best;
        forEach s in Sessions - K: if me[s].gap <= low then begin low := me[s].gap; best := s end;
        if low < 9 then K := K + {best} end; alert(K)""",
    "nearest within a radius": "let K; forEach s in Sessions: if me[s].gap < 0.2 then K := K + {s};"
    + for_each_node("forEach s in K: if u[s].views > 0 then p := p + 1"),
    "nearest at the least distance": """low := min(Sessions[MAP ON s: me[s].gap]);
        alert(length(Sessions[FILTER ON s: me[s].gap = low]))""",
    "nearest at the end of a sort": """R := Sessions[SORT ON s: -me[s].gap];
        alert(subset(R, length(R) - 3, length(R)))""",
    "nearest that pass a test": """let K; forEach s in Sessions[SORT ON t: me[t].gap]:
        if here[s].views > 0 AND length(K) < 3 then K := K + s; alert(K)""",
    "nearest of an audience": """P := Sessions[FILTER ON s: audienceClass(s) = audienceClass(me)];
        forEach s in P: me[s].x := length(trail(s) * V);
        alert(subset(P[SORT ON s: -me[s].x], 1, 3))""",
    "readers among the latest": """P := latest(Sessions, 12);
        alert(readers(P, here), P[FILTER ON s: here[s].views > 0])""",
    "votes in cells": NEAREST
    + """forEach n in Nodes: me[n].x := 0;
        forEach s in K: forEach n in trail(s): me[n].x := me[n].x + 1;
        alert(subset((Nodes - V)[SORT ON n: -me[n].x], 1, 5))""",
    "votes by weight": NEAREST
    + for_each_node("forEach s in K: if u[s].views > 0 then p := p + 1 - me[s].gap"),
    "votes by position": "K := subset(Sessions, 1, 4);"
    + for_each_node("forEach i in {1, 2, 3}: p := p + u[project(K, i)].views"),
    "votes by searching trails": NEAREST
    + for_each_node("forEach s in K, m in trail(s): if m = u then p := p + 1"),
    "a cover that shrinks": """C := Sessions;
        forEach s in Sessions, v in V: if v[s].views = 0 then C := C - {s}; alert(length(C))""",
    "votes of all sessions": for_each_node(
        "forEach s in Sessions: p := p + u[s].views * (1 - me[s].gap)"
    ),
    "the first few links": NEAREST
    + """let n; forEach u in (Nodes - V)[SORT ON u: -average(K[MAP ON s: u[s].views])]:
        if n < 3 then begin call offer(u, 3 - n); n := n + 1 end""",
    "the single best link": """let top; let pick; forEach u in Nodes - V: begin
        c := length(Sessions[FILTER ON s: u[s].views > 0 AND here[s].views > 0]);
        if c > top then begin top := c; pick := u end end; if top > 0 then call offer(pick, top)""",
    "products of view counts": for_each_node(
        "forEach s in Sessions: p := p + u[s].views * here[s].views"
    ),
    "the strongest vote of any session": for_each_node(
        "p := max(Sessions[MAP ON s: u[s].views * (1 - me[s].gap)])"
    ),
    "a product over all sessions": for_each_node(
        """p := 1; forEach s in Sessions:
        if u[s].views > 0 then p := p * (1 + me[s].gap / length(Sessions))"""
    ),
    "view counts of two nodes": for_each_node(
        "forEach v in V, s in Sessions: p := p + u[s].views * v[s].views"
    ),
    "co-visits of three nodes": """forEach u in V, v in V: begin let c;
        forEach w in Nodes, s in Sessions:
          if u[s].views > 0 AND v[s].views > 0 AND w[s].views > 0 then c := c + 1;
        website.x := website.x + c * (1 + distance(here, u)) end""",
    "co-visits of neighbours in the trail": """T := trail(me); forEach i in {1, 2}: begin
        a := project(T, min({i, length(T)})); b := project(T, min({i + 1, length(T)}));
        alert(length(Sessions[FILTER ON s: a[s].views > 0 AND b[s].views > 0])) end""",
    "a node picked out inside a sum over sessions": """let c;
        forEach u in Nodes, s in Sessions: if u = here then c := c + u[s].views; alert(c)""",
    "two nodes picked out inside a count of sessions": """let c; first := projection(V);
        forEach u in Nodes, v in V, s in Sessions:
          if u = here AND v = first AND u[s].views > 0 AND v[s].views > 0 then c := c + 1;
        alert(c)""",
    "the most views of any node": for_each_session("c := max(Nodes[MAP ON n: n[s].views])"),
    "statistics for each node": for_each_node(
        "p := max(ALL u.views) + stdev(ALL u.views) + range(ALL u.views)"
    ),
    "a count that is counted again": for_each_node(
        """forEach s in Sessions: begin let c;
        forEach v in V + u: if v[s].views > 0 then c := c + 1;
        if c >= 2 AND u[s].views > 0 then p := p + 1 end"""
    ),
    "smoothed Bayes": for_each_node(
        """p := 1; forEach v in Nodes: begin let a; let b;
        forEach s in Sessions: if v[s].views > 0 then begin
          if u[s].views > 0 then a := a + 1; if u[s].views = 0 then b := b + 1 end;
        if v[me].views > 0 then p := p * (a + 1.1) / (b + 1.7) end"""
    ),
    "a result left in a cell": for_each_node(
        "forEach v in V: begin call both(u, v); p := p + website.x end"
    ),
    "absolute differences": for_each_session(
        """forEach n in Nodes:
        begin d := n[s].views - n[me].views; if d > 0 then d := -d; c := c + d end"""
    ),
    "weights that decay": for_each_session(
        "forEach v in trail(me): begin c := c / 2; if v[s].views > 0 then c := c + 1 end"
    ),
    "a search that ends when nothing is left": """C := Sessions; let n;
        forEach v in trail(me): if length(C) > 4 then
        begin C := C[FILTER ON s: v[s].views > 0]; n := n + length(C) end; alert(n, C)""",
    "a search that ends apart for each node": for_each_node(
        """p := length(Sessions[FILTER ON s: u[s].views > 0]);
        forEach v in trail(me): if p > 3 then p := p / 2 - v[me].views"""
    ),
    "weights by position": for_each_session(
        "forEach v in trail(me): begin i := i + 1; if v[s].views > 0 then c := c + i end"
    ),
    "overlap of trails": for_each_session("c := length(trail(s) * V) / length(trail(s) + V)"),
}
OFFER = """script offer(u, p):
    begin addSessionLink(nA, currentSession(), currentNode(), u) as l; l.score := p end"""
SOURCES = {path.stem: path.read_text() for path in FILES} | {
    name: f"{PREAMBLE}\n{OFFER}\nwhen load do begin {START} {rules} end"
    for name, rules in IDIOMS.items()
}


@pytest.fixture(scope="module")
def large_site():
    return random_site(1, 1500, 5000)


@pytest.mark.parametrize("name", SOURCES)
def test_it_means_what_it_says(monkeypatch, name):
    assert not compare(SOURCES[name], random_site(1, 9, 25)).errors
    use_large_site_kernels(monkeypatch)
    assert not compare(SOURCES[name], random_site(2, 9, 70)).errors


@pytest.mark.parametrize("name", ["knn", "bayes"])
@pytest.mark.parametrize("length", [30, 300])
def test_a_long_trail_means_the_same(name, length):
    source = SOURCES[name].replace("threshold be 0.5", "threshold be 0.01")
    snapshot, _ = random_site(2, 600, 60)
    outcome = compare(source, (snapshot, [*range(2 * length, 0, -2)][1:]))
    assert outcome.results[1] and not outcome.walked


def test_a_search_that_has_ended_costs_no_more_steps(large_site):
    snapshot, _ = large_site
    assert run_request(Planner, SOURCES["bayes"], (snapshot, [*range(1000)]), 100).errors == []


@pytest.mark.parametrize("name", SOURCES)
def test_it_takes_fewer_steps_than_the_site_has_nodes(large_site, name):
    assert run_request(Planner, SOURCES[name], large_site, steps=1000).errors == []
    assert not any(finding.is_slow for finding in explain(Program(SOURCES[name], "test.asl")))
