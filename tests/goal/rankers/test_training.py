"""On the demo site, with simulated visitors."""

import json
import shutil

import pytest

from bench.accuracy.seekers import simulated_demo
from tests.support.goal_sites import PAGES, make_goal_site, nature_lexicon, node
from tests.support.recommenders import segment
from tests.support.sites import FIRST_START, eventually, import_trails, run
from wsdm_adapt import Engine
from wsdm_adapt.arrays import unnest
from wsdm_adapt.goal.feedback import Grade, PairwiseChoice, Rating, WordChoice
from wsdm_adapt.goal.rankers.content_fitting import content_queries
from wsdm_adapt.goal.rankers.features import word_features
from wsdm_adapt.goal.rankers.searches import PageRoles, SessionSteps
from wsdm_adapt.goal.rankers.training import label, read_sessions, train
from wsdm_adapt.goal.rankers.weights import CONTENT, load_weights
from wsdm_adapt.goal.rankers.word_models import word_examples
from wsdm_adapt.goal.state import is_training_due, note_attempt
from wsdm_adapt.goal.text.lexicon import lexicon_of
from wsdm_adapt.model import model_from_urls
from wsdm_adapt.recommend.signals import SignalReader
from wsdm_adapt.store import open_store
from wsdm_adapt.worker.live import LiveEngine

SESSIONS = 300


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return simulated_demo(tmp_path_factory.mktemp("demo"), SESSIONS).parent


@pytest.fixture
def config(demo, tmp_path):
    return shutil.copytree(demo, tmp_path / "site") / "adapt.toml"


@pytest.fixture(scope="module")
def nature(tmp_path_factory):
    with Engine.open(make_goal_site(tmp_path_factory.mktemp("nature"))) as engine:
        return engine


def visit(urls, goals=(), feedback_items=()):
    return SessionSteps([*map(node, urls)], frozenset(goals), list(feedback_items))


def test_train_keeps_the_models_that_got_better_and_only_those(config):
    first = json.loads(run("train", "-c", config, "--json").stdout)["goal"]
    assert 0 < first["labelled"] < first["sessions"]
    assert set(first["classifiers"]) == {"tree", "bayes", "boosted"}
    assert first["classifiers"][first["classifier"]]["f"] > 0.5
    replaced = {(m["model"], m["audience"]) for m in first["models"] if m["replaced"]}
    assert ("query", "") in replaced
    assert {m["model"] for m in first["models"]} == {"content", "page", "relevant", "query"}
    with Engine.open(config) as engine:
        stored = json.loads(engine.snapshot.goals.weights)
    assert {(name, group) for name in stored for group in stored[name]} == replaced
    # These visitors' queries hold a word of the page that they need.
    assert stored["query"][""]["linear"]["search.query"] > 0
    again = run("train", "-c", config).stdout.partition("Goal-page classifier")[2]
    assert "kept" in again and "replaced" not in again


def test_a_running_site_trains_by_itself(config):
    engine = LiveEngine(config)
    try:
        engine.wake()
        assert "query" in eventually(lambda: engine.snapshot.goals.weights, 90)
    finally:
        engine.close()


def test_a_history_that_cannot_grow_falls_due_by_its_new_views(config, monkeypatch):
    monkeypatch.setattr("wsdm_adapt.archive.training.VIEWS_BETWEEN_TRAININGS", 20)
    with Engine.open(config) as engine, open_store(engine.config) as db:
        archive = engine.snapshot.archive
        note_attempt(db, archive.session_count)
        assert not is_training_due(db, archive)
        import_trails(config, [["/"]] * 20)
        assert is_training_due(db, archive)


def test_evaluate_compares_the_models_words(config):
    policies = ["goal", "goal:model=query", "goal:model=fhw", "knn"]
    report = json.loads(run("evaluate", *policies, "-c", config, "--json").stdout)
    words = report["words"]
    assert list(words["measures"]) == policies[:3]
    assert len(words["comparisons"]) == 3
    assert words["friedman_p"]["f"] < 0.05
    assert report["goal_pages"]["sessions"] < SESSIONS
    assert report["goal_pages"]["classifiers"]


def test_word_measures_by_hand(tmp_path):
    config = make_goal_site(tmp_path)
    rows = [
        f"s,{url},{FIRST_START + i}" for i, url in enumerate(["/whales", "/krill", "/plankton"])
    ]
    (tmp_path / "test.csv").write_text("\n".join(["session,url,time", *rows]))
    arguments = "evaluate", "goal:model=fhw", "--test", tmp_path / "test.csv", "-c", config
    measures = json.loads(run(*arguments, "--json").stdout)["words"]["measures"]["goal:model=fhw"]
    # No word at the first step. At the second, "krill", one of the goal's five, which finds
    # the goal itself.
    expected = {"precision": 1 / 2, "recall": 1 / 10, "f": 1 / 6, "horizon": (1 / 3 - 0.05) / 2}
    expected |= {"overlap": 1, "page_recall": 1, "tf_idf_rank": 3}
    assert {key: measures[key]["value"] for key in expected} == pytest.approx(expected)
    assert "word precision" in run(*arguments).stdout


@pytest.mark.parametrize("kind", ["tree", "bayes", "boosted", "best"])
def test_the_classifier_labels_sessions_by_circumstances_on_pages_it_never_saw(kind):
    model = model_from_urls(["/", "/about", *(f"/papers/{number}.pdf" for number in range(60))])
    marked = [SessionSteps([0, 2 + number, 1], frozenset([1]), []) for number in range(40)]
    visits = [*marked, SessionSteps([0, 61, 1], frozenset(), [])]
    assert label(visits, [""] * 41, model, kind).visits[-1].goals == {1}
    assert label(visits, [""] * 41, model, "none").visits[-1].goals == {2}
    assert label(visits[-5:], [""] * 5, model, kind).visits[-1].goals == {2}


def test_each_model_has_its_own_labels():
    lexicon = nature_lexicon()
    terms = word_features([node("/whales"), node("/krill")], lexicon).terms

    def wanted(name, *urls, **options):
        found = word_examples(name, [visit(["/whales", "/krill", *urls], **options)], lexicon)
        return [sorted(lexicon.terms[term] for term in terms[each.wanted]) for each in found]

    assert wanted("page", "/orcas", goals=[2]) == [["cold", "ocean", "sing", "whale"]]
    assert wanted("query", "/orcas", goals=[2]) == [["cold", "sing"]]
    assert wanted("relevant", "/orcas", goals=[2]) == []
    assert wanted("relevant", feedback_items=[(1, WordChoice(["sing", "krill"], ["sing"]))]) == [
        ["sing"]
    ]
    for grade, expected in (Grade.FULLY_ANSWERED, [["graze"]]), (Grade.SOMEWHAT, []):
        rating = Rating(node("/plankton"), grade, ["graze"])
        assert wanted("query", "/plankton", feedback_items=[(2, rating)]) == expected


def test_a_comparison_asks_the_content_model_about_those_two_pages(nature):
    reader = SignalReader(unnest("goal", nature.snapshot.archive.tables), CONTENT)
    choice = PairwiseChoice(node("/orcas"), node("/krill"))
    [question] = content_queries(
        [visit(["/whales", "/krill"], feedback_items=[(1, choice)])], reader
    )
    assert question.candidates.pages.tolist() == list(choice)
    assert (question.answer, question.candidates.trail) == (0, [node("/whales")])
    grades = {"/krill": Grade.REMOTE, "/orcas": Grade.SOMEWHAT}
    ratings = [(0, Rating(node(url), grade, [])) for url, grade in grades.items()]
    [question] = content_queries([visit(["/whales"], feedback_items=ratings)], reader)
    assert question.candidates.pages.tolist() == list(choice)


def test_a_goal_that_our_own_link_led_to_teaches_less(nature):
    reader = SignalReader(unnest("goal", nature.snapshot.archive.tables), CONTENT)
    sessions = segment(nature.snapshot.model, [["/whales", "/orcas"], ["/whales", "+/orcas"]])
    visits = read_sessions(sessions, {}, nature.snapshot.model, PageRoles()).values()
    unprompted, prompted = content_queries(map(SessionSteps.ending_at_last_page, visits), reader)
    assert prompted.weight == unprompted.weight / 4


def test_an_audience_class_that_behaves_differently_gets_its_own_model(nature):
    archive = nature.snapshot.archive
    lexicon = lexicon_of(archive.corpus)
    tastes = {"": "whale", "Divers": "ocean"}
    groups = ["", "", "Divers"] * 60
    choices = {group: (0, WordChoice([], [stem])) for group, stem in tastes.items()}
    visits = [visit(["/whales"], feedback_items=[choices[group]]) for group in groups]
    labelling = label(visits, groups, model_from_urls(PAGES), "none")
    weights = train(labelling, unnest("goal", archive.tables), lexicon, None).weights
    assert set(load_weights(weights)["relevant"]) == set(tastes)

    engine = Engine.from_archive(nature.config, archive, None, weights)
    for group, stem in tastes.items():
        model = engine.snapshot.recommenders["goal-relevant"].for_session([], [], group)
        assert lexicon.terms[model.words([node("/whales")])[0]] == stem
