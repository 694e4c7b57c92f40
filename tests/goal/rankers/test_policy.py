import json
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.clients import Browser
from tests.support.goal_sites import GOAL, PAGES, make_goal_site, node
from tests.support.recommenders import checked_picks
from tests.support.sites import make_site, run
from wsdm_adapt import Engine, WSGIMiddleware
from wsdm_adapt.goal.feedback import FeedbackEvent, GoalMark, SiteSearch, WordChoice
from wsdm_adapt.goal.rankers.features import FEATURES
from wsdm_adapt.goal.rankers.recommenders import MODELS
from wsdm_adapt.goal.rankers.weights import BUNDLED_WEIGHTS, CONTENT, dump_weights, load_weights
from wsdm_adapt.goal.store import feedback
from wsdm_adapt.goal.text.lexicon import lexicon_of
from wsdm_adapt.store import open_store

SEA = {"/whales", "/krill", "/plankton", "/orcas"}
# Two more than the sitemap has, as after a policy has added nodes.
SIZE = len(PAGES) + 2


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with Engine.open(make_goal_site(tmp_path_factory.mktemp("site"))) as engine:
        return engine


def with_model(engine, model):
    config = engine.config.with_policy(["goal"], {"model": model})
    return Engine.from_archive(config, engine.snapshot.archive)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_follows_the_subject_with_no_sessions(engine, model):
    links = with_model(engine, model).recommend(["/whales", "/krill"])
    best = next(link for link in links if link.url != "/")
    assert best.url in {"/plankton", "/orcas"}
    words = best.reason.removeprefix("Because you are reading about ").split(", ")
    assert all(word in f"{PAGES['/whales'][1]} {PAGES['/krill'][1]}".lower() for word in words)


def test_a_page_that_nothing_links_to_is_offered_with_the_words_that_it_shares(engine):
    reasons = {link.url: link.reason for link in engine.recommend(["/whales"], limit=2)}
    assert re.fullmatch("Because you are reading about whales, (ocean|sing)", reasons["/orcas"])


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=15)
@given(
    st.lists(st.integers(0, SIZE - 1), max_size=20),
    st.integers(0, 12),
    st.lists(st.booleans(), min_size=SIZE, max_size=SIZE).map(np.array),
    st.sampled_from([None, GoalMark(1), SiteSearch(["ocean", "gone"], [])]),
)
def test_picks_are_unseen_allowed_distinct_and_best_first(
    engine, model, views, limit, allowed, item
):
    events = [FeedbackEvent(1, 2, item)] if item else []
    recommender = engine.snapshot.recommenders[f"goal-{model}"].for_session(
        events, range(len(views))
    )
    picks = checked_picks(recommender, views, limit, allowed)
    assert all(pick.score > 0 and not pick.reason.endswith(" ") for pick in picks)


def test_picked_words_lead_and_refused_ones_are_dropped(engine):
    lexicon, model = (
        lexicon_of(engine.snapshot.corpus),
        engine.snapshot.recommenders["goal-content"],
    )
    choice = FeedbackEvent(1, 1, WordChoice(["whale", "krill"], ["krill"]))
    views = [node("/whales")]
    assert lexicon.terms[model.words(views)[0]] == "whale"
    words = [lexicon.terms[term] for term in model.for_session([choice], [0]).words(views)]
    assert words[0] == "krill"
    assert sorted(words) == ["krill", "ocean", "sing"]


def test_a_goal_pattern_ends_the_search(engine, tmp_path):
    trail = ["/", "/whales", "/krill", "/plankton", "/"]
    with Engine.open(make_goal_site(tmp_path, GOAL + '[goal]\npages = "/plankton"')) as split:
        after_goal = {link.url: link.score for link in split.recommend(trail, 9)}
    # The return to "/" cuts the trail back to it, and the pages seen stay out.
    afresh = [link.url for link in engine.recommend(["/"], 9) if link.url not in trail]
    assert list(after_goal) == afresh
    assert after_goal != {link.url: link.score for link in engine.recommend(trail, 9)}


def test_a_live_session_is_steered_by_its_own_feedback_only(tmp_path):
    def host(environ, start_response):
        start_response("200 OK", [("Content-Type", "text/html")])
        return [b"<!doctype html><html><body><main></main></body></html>"]

    config = make_goal_site(tmp_path, GOAL + '[policy.params]\nmodel = "stfidf"')
    site = WSGIMiddleware(host, config)
    try:
        visitor = Browser(site)
        visitor.browse("/", "/whales")
        site.engine.sync()
        snapshot = site.engine.snapshot
        choice = WordChoice(["whale", "krill", "ocean"], ["crater", "ice", "moon", "orbit"])
        event = FeedbackEvent(snapshot.history.key_of(0), int(site.engine.clock() * 1e6), choice)
        with open_store(site.engine.config) as db:
            feedback.add(db, snapshot.model, [event])
        site.engine.sync()
        assert visitor.click("/krill").links[0] == "/moons"
        assert Browser(site).browse("/", "/whales", "/krill").links[0] in SEA
    finally:
        site.close()


def test_the_structure_serves_until_there_is_text(tmp_path):
    with Engine.open(make_site(tmp_path, ["/", "/a", "/b"], GOAL)) as engine:
        assert {link.url for link in engine.recommend(["/"])} == {"/a", "/b"}
        assert with_model(engine, "query").recommend(["/"]) == []


@pytest.mark.parametrize("key", ["model", "classifier"])
def test_a_wrong_choice_is_refused(tmp_path, key):
    config = make_site(tmp_path, ["/"], f'{GOAL}[policy.params]\n{key} = "magic"')
    assert f"{key} must be" in run("recommend", "/", "-c", config, exit_code=1).output


def test_an_own_policy_can_ask_for_goal(tmp_path):
    policy = """when load do addSessionLinks(navigationAid, currentSession(), currentNode(),
                                             recommended("goal-stfidf", 1))"""
    with Engine.open(make_goal_site(tmp_path, "", policy=policy)) as engine:
        assert [link.url for link in engine.recommend(["/krill"])] == ["/plankton"]


def test_other_sites_never_import_goal_and_requests_need_no_scikit_learn(tmp_path):
    program = """
import sys
from wsdm_adapt import Engine, WSGIMiddleware
from wsdm_adapt.cli import evaluate, train
for config in sys.argv[1:]:
    WSGIMiddleware(lambda environ, start_response: [], config).close()
    with Engine.open(config) as engine:
        assert engine.recommend(["/whales"])
        loaded = "wsdm_adapt.goal" in sys.modules
        print(bool(engine.snapshot.corpus.analysis), loaded, "sklearn" in sys.modules)
"""
    configs = make_goal_site(tmp_path / "blend", ""), make_goal_site(tmp_path / "goal")
    output = subprocess.check_output([sys.executable, "-c", program, *configs], text=True)
    assert output.splitlines() == ["False False False", "True True False"]


def test_bundled_weights_name_nothing_but_signals_and_features():
    text = BUNDLED_WEIGHTS.read_text()
    frame = {"", *MODELS, "tree", "linear", "bias", "output"}
    assert set(re.findall(r'"(.*?)"', text)) <= {*frame, *FEATURES, *CONTENT.signals}
    assert dump_weights(load_weights(None)) == text


def test_weights_for_other_features_give_way_to_the_bundled_ones():
    old = json.dumps({"page": {"": {"tree": 1.0, "linear": {"gone": 1}}}})
    assert load_weights(old) == load_weights(None)
