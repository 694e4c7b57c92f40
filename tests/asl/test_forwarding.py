"""A policy that only hands on a recommender's picks is answered without a run, and alike."""

from itertools import permutations

import pytest

from tests.support.sites import import_trails, make_site
from wsdm_adapt import Engine
from wsdm_adapt.asl import Program
from wsdm_adapt.asl.forwarding import forwarded_recommender

CLEAR = "clearSessionLinks(nA, currentSession())"
ADD = "addSessionLinks(nA, currentSession(), currentNode(), recommended({}, {}))"
FILL = ADD.format('"blend"', "blockSize()")
URLS = ["/", "/a", "/a/1", "/a/2", "/b", "/b/1", "/c"]


def on_load(*rules, head="when load"):
    return f"{head} do begin {'; '.join(rules)} end"


@pytest.mark.parametrize(
    ("source", "name"),
    [
        (on_load(CLEAR, FILL), "blend"),
        (
            f"param wanted be true script go(it): {ADD.format('it', 'blockSize()')} "
            + on_load(
                CLEAR, 'if wanted then call go("popular")', 'if wanted = false then alert("off")'
            ),
            "popular",
        ),
        (on_load(FILL), None),
        (on_load(FILL, CLEAR), None),
        (on_load(CLEAR, FILL, 'alert("more")'), None),
        (on_load(CLEAR, ADD.format('"blend"', 3)), None),
        (on_load(CLEAR, f"if length(trail(currentSession())) > 1 then {FILL}"), None),
        (on_load(CLEAR, FILL, head="when sessionStart"), None),
        (on_load(CLEAR, FILL) + " " + on_load('alert("too")'), None),
    ],
)
def test_only_a_policy_that_does_nothing_else_is_recognised(source, name):
    assert forwarded_recommender([Program(source, "own.asl")]) == name


@pytest.mark.parametrize("settings", ["", '[editorial]\npin = {"/a*" = "/c"}\nboost = {"/b*" = 3}'])
def test_the_links_are_those_of_a_run(tmp_path, settings):
    config = make_site(tmp_path, URLS, f'[policy]\nuse = "own.asl"\n{settings}')
    answers = []
    for rules in [CLEAR, FILL], [CLEAR, FILL, "x := 1"]:
        (tmp_path / "own.asl").write_text(on_load(*rules))
        if not answers:
            import_trails(config, [URLS[:4], URLS[2:], URLS[::2]] * 3)
        with Engine.open(config) as engine:
            answers.append([engine.recommend(trail, 3) for trail in permutations(URLS, 2)])
    assert answers[0] == answers[1] and all(answers[0])
