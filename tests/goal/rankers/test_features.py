import numpy as np
import pytest

from tests.support.goal_sites import nature_lexicon, node
from wsdm_adapt.goal.feedback import SearchResult, SiteSearch
from wsdm_adapt.goal.rankers.features import FEATURES, word_features
from wsdm_adapt.goal.rankers.word_models import (
    UNTRAINED,
    SearchExample,
    average_precision,
    balanced_accuracy,
    fit_word_model,
)

LEXICON = nature_lexicon()


def trail_of(*steps):
    return [node(step) if isinstance(step, str) else step for step in steps]


def features(stem, *steps):
    terms, values = word_features(trail_of(*steps), LEXICON)
    row = values[terms.tolist().index(*LEXICON.find([stem]))]
    return dict(zip(FEATURES, row.tolist(), strict=True))


def test_presence_and_direction():
    steps = "/", "/planets", "/", "/whales", "/krill"
    words = LEXICON.length[trail_of(*steps)].sum()
    expected = {
        "latest_page": 1 / 2,
        "share_of_words": 5 / words,
        "share_of_pages": 3 / 5,
        "share_in_title": 1 / 3,
        "share_forward": 2 / 3,
        "share_backward": 1 / 3,
    }
    found = features("whale", *steps)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_weights_have_means_variances_and_trends():
    steps = "/", "/whales", "/", "/planets"
    home, own = (features("whale", url)["tf_idf.mean_all"] for url in ("/", "/whales"))
    found = features("whale", *steps)
    assert found["tf_idf.mean_all"] == pytest.approx(np.mean([home, own, home, 0]))
    assert found["tf_idf.variance_forward"] == pytest.approx(np.var([home, own, 0]), abs=1e-6)
    assert found["tf_idf.mean_backward"] == pytest.approx(home)
    assert (found["tf_idf.trend"], features("orbit", *steps)["tf_idf.trend"]) == (-1, 1)
    assert features("whale", "/whales")["tf_idf.trend"] == 0


def test_a_link_is_backed_if_the_visitor_came_back():
    steps = "/", "/planets", "/", "/whales"
    names = "links.followed", "links.share_of_followed", "links.backed"
    for stem, expected in {"planet": [1, 0.5, 1], "whale": [1, 0.5, 0], "krill": [0, 0, 0]}.items():
        assert [features(stem, *steps)[name] for name in names] == expected


def test_results_are_chosen_skipped_untouched_or_backed():
    listed = {"/mars": "mar", "/orcas": "orca", "/krill": "krill", "/moons": "moon"}
    results = [SearchResult(node(url), [stem], [stem, stem]) for url, stem in listed.items()]
    search = SiteSearch(["ocean"], results, [SearchResult(node("/comets"), ["comet"])])

    def counts(stem, *steps):
        found = features(stem, *steps).items()
        return {name[7:]: value for name, value in found if name.startswith("search.") and value}

    steps = search, "/orcas", "/krill"
    assert counts("ocean", *steps) == {"query": 1}
    assert counts("mar", *steps) == {"skipped_title": 1, "skipped_snippet": 2}
    assert counts("krill", *steps) == {"chosen_title": 1, "chosen_snippet": 2}
    assert counts("moon", *steps) == {"untouched_title": 1, "untouched_snippet": 2}
    assert counts("orca", *steps) == {
        "chosen_title": 1,
        "chosen_snippet": 2,
        "backed_title": 1,
        "backed_snippet": 2,
    }
    assert "backed_title" in counts("krill", *steps, search)
    assert counts("comet", *steps, search, "/comets") == {"other_anchor": 1}
    assert features("mar", search)["share_of_pages"] == 0


@pytest.mark.parametrize(
    ("name", "best"), [("fhw", ["plankton", "krill"]), ("mfw", ["krill"]), ("stfidf", ["plankton"])]
)
def test_baselines(name, best):
    terms = UNTRAINED[name](trail_of("/whales", "/krill", "/plankton"), LEXICON)
    assert [LEXICON.terms[term] for term in terms[: len(best)]] == best
    assert len(UNTRAINED[name]([], LEXICON)) == 0


def test_a_fitted_model_finds_a_rule_that_no_line_could():
    random = np.random.default_rng(0)
    values = random.random((80, 50, len(FEATURES))).astype(np.float32)
    taught = [SearchExample(each, abs(each[:, 3] - 0.5) < 0.1) for each in values]
    model = fit_word_model(taught[:60])
    assert model.as_json["tree"][0] == FEATURES[3]
    assert balanced_accuracy(model, taught[60:]) > 0.97
    assert average_precision(model, taught[60:]) > 0.9
