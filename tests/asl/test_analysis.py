import pytest

from wsdm_adapt.asl import Program
from wsdm_adapt.model import LinkType

DECLARED = "when initialization do addTrackingVariable website.hits\n"
COUNT = "n[currentSession()].hits := n[currentSession()].hits + 1"


def analysis(source):
    return Program(DECLARED + source, "p.asl").analysis


@pytest.mark.parametrize(
    "source",
    [
        f"when load do begin n := currentNode(); {COUNT} end",
        "when load on node do begin s := currentSession(); node[s].hits := 1 + node[s].hits end",
        f"when initialization do forEach n in Nodes: monitor load on n do {COUNT}",
        f"script watch(n): monitor load on n do {COUNT}\n"
        "when initialization do forEach m in Nodes: call watch(m)",
        f"script watch(All): forEach n in All: monitor load on n do {COUNT}\n"
        "when initialization do call watch(Nodes)",
        f"script count(n): {COUNT} when load do call count(currentNode())",
    ],
)
def test_view_counters(source):
    assert analysis(source).counters == {"views", "hits"}


@pytest.mark.parametrize(
    "source",
    [
        f"when load do begin n := currentNode(); if n.score > 0 then {COUNT} end",
        f"when click do begin n := currentNode(); {COUNT} end",
        f'when load do begin n := node("/"); {COUNT} end',
        f'when load do begin n := currentNode(); if n.score > 0 then n := node("/"); {COUNT} end',
        f"when load do begin n := currentNode(); {COUNT}; {COUNT} end",
        f"when load do begin n := currentNode(); {COUNT} + 1 end",
        f"when load do forEach n in Nodes: {COUNT}",
        f"when every 1 days do forEach n in Nodes: monitor load on n do {COUNT}",
        f"when initialization do forEach n in subset(Nodes, 1, 2): monitor load on n do {COUNT}",
        f"when initialization do forEach n in Nodes: monitor load on n if n.score > 0 do {COUNT}",
        f"script f(n): {COUNT} when load on node do begin call f(node); call f(node) end",
    ],
)
def test_counts_that_the_history_cannot_answer(source):
    assert analysis(source).counters == {"views"}


def test_only_a_type_that_every_load_clears_is_never_stored():
    found = analysis("""
        when load do begin
          clearSessionLinks(nA, currentSession());
          if website.hits > 0 then clearSessionLinks(semantic, currentSession())
        end
        when click do clearSessionLinks(structural, currentSession())""")
    assert found.transient_types == {LinkType.NAVIGATION_AID}
