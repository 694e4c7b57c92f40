"""The bundled policies and their loop-style twins, against the formulas in exact fractions."""

from fractions import Fraction
from itertools import combinations
from math import prod
from pathlib import Path

import pytest

from tests.support.policies import serving
from tests.support.sites import make_site
from wsdm_adapt import Engine
from wsdm_adapt.errors import AdaptError

ROOT = Path(__file__).parents[2]
PAGES = ["HP", "N", "B", "D", "P", "T", "BJ", "BM", "BP", "PJ", "PM", "PP"]
SESSIONS = [
    trail.split()
    for trail in (
        "HP N B D T BM",
        "HP P PP",
        "HP N D P PP",
        "HP N B D P T BM BP PM PP",
        "HP D",
        "HP N B P T BJ BP PJ PP",
        "HP N P T PJ PM PP",
        "HP N B P BM BP PM PP",
    )
]
VISITOR = ["HP", "N", "B", "P"]
TABLE = [
    ("knn", "k = 4", "1/4 3/4 1/4 1/2 3/4 1/2 3/4 1"),
    ("knn", "k = 3", "1/3 2/3 1/3 2/3 1 1/3 2/3 1"),
    ("bayes", "", "1/4 3/4 1/3 2/3 1 1/3 2/3 5/6"),
]
UNSEEN = [page for page in PAGES if page not in VISITOR]
# Every visit begins at the home page, and has something left to see.
HISTORIES = [["HP", *rest] for size in range(11) for rest in combinations(PAGES[1:], size)]


def knn(viewed, k, sessions=SESSIONS):
    latest_first = sessions[::-1]
    nearest = sorted(latest_first, key=lambda session: len(set(viewed) - set(session)))[:k]
    return {u: Fraction(sum(u in s for s in nearest), k) for u in PAGES if u not in viewed}


def bayes(viewed, backoff, sessions=SESSIONS):
    def share(*pages):
        return Fraction(sum(set(pages) <= set(s) for s in sessions), len(sessions))

    kept = list(viewed)
    while backoff and not share(*kept):
        del kept[0]
    candidates = [u for u in PAGES if u not in viewed and share(u) and share(*kept)]
    return {
        u: share(u) * prod(share(u, v) / share(u) for v in kept) / share(*kept) for u in candidates
    }


def urls(pages):
    return [f"/{page}" for page in pages]


def site(folder, policy, params="", toml="", sessions=SESSIONS):
    toml += f'\n[block]\nlinks = 12\n[policy]\nuse = "{policy}"\n[policy.params]\n{params}'
    return make_site(folder, urls(PAGES), toml, sessions=[*map(urls, sessions)])


def assert_offers(engine, viewed, scores, threshold=0.5):
    links = engine.recommend(urls(viewed), limit=12)
    expected = {f"/{page}": float(score) for page, score in scores.items() if score > threshold}
    assert {link.url: link.score for link in links} == pytest.approx(expected, rel=1e-12), viewed
    assert [link.score for link in links] == sorted((link.score for link in links), reverse=True)


@pytest.mark.parametrize(("policy", "params", "row"), TABLE)
def test_the_worked_example(tmp_path, policy, params, row):
    scores = dict(zip(UNSEEN, map(Fraction, row.split()), strict=True))
    with Engine.open(site(tmp_path, policy, f"{params}\nthreshold = 0")) as engine:
        assert_offers(engine, VISITOR, scores, threshold=0)


@pytest.mark.parametrize("threshold", [0, 0.5])
@pytest.mark.parametrize(("policy", "params", "row"), TABLE)
def test_the_worked_example_over_http(tmp_path, policy, params, row, threshold):
    scores = dict(zip(urls(UNSEEN), map(Fraction, row.split()), strict=True))
    with serving(site(tmp_path, policy, f"{params}\nthreshold = {threshold}")) as live:
        visitor = live.visitor()
        for url in urls(VISITOR):
            shown = visitor.get(url).links
            # The visitor's own session reaches the history, and must not count as a neighbour.
            live.sync()
    assert set(shown) == {url for url, score in scores.items() if score > threshold}
    assert [scores[url] for url in shown] == sorted(map(scores.get, shown), reverse=True)


def test_most_histories_need_the_backoff():
    uncovered = [v for v in HISTORIES if not any(set(v) <= set(s) for s in SESSIONS)]
    assert (len(uncovered), len(HISTORIES)) == (1327, 2047)


@pytest.mark.parametrize(
    ("policy", "params", "formula"),
    [
        ("knn", "k = 4", lambda viewed: knn(viewed, 4)),
        ("bayes", "", lambda viewed: bayes(viewed, backoff=True)),
        ("bayes", "backoff = false", lambda viewed: bayes(viewed, backoff=False)),
    ],
)
def test_every_history(tmp_path, policy, params, formula):
    with Engine.open(site(tmp_path, policy, params)) as engine:
        for viewed in HISTORIES:
            assert_offers(engine, viewed, formula(viewed))


@pytest.mark.parametrize(
    "path",
    [*ROOT.glob("examples/*-loops.asl"), *ROOT.glob("bench/styles/[kb]*.asl")],
    ids=lambda path: path.stem,
)
def test_loops_give_the_same_links(tmp_path, path):
    is_knn = path.stem.startswith("knn")
    with Engine.open(site(tmp_path, path, "k = 4" if is_knn else "")) as engine:
        for viewed in [VISITOR, *HISTORIES[:70], *HISTORIES[70::41]]:
            assert_offers(engine, viewed, knn(viewed, 4) if is_knn else bayes(viewed, False))


def formula_of(policy, viewed, sessions=SESSIONS):
    return knn(viewed, 10, sessions) if policy == "knn" else bayes(viewed, True, sessions)


@pytest.mark.parametrize("policy", ["knn", "bayes"])
class TestParameters:
    TRACKS = '[audiences]\nBusiness = ["/B*"]\n'

    def test_latest(self, tmp_path, policy):
        with Engine.open(site(tmp_path, policy, "latest = 3\nthreshold = 0")) as engine:
            assert_offers(engine, VISITOR, formula_of(policy, VISITOR, SESSIONS[-3:]), 0)

    def test_same_audience(self, tmp_path, policy):
        config = site(tmp_path, policy, "sameAudience = true\nthreshold = 0", self.TRACKS)
        with Engine.open(config) as engine:
            for viewed in VISITOR, ["HP", "P"]:
                peers = [s for s in SESSIONS if ("B" in s) == ("B" in viewed)]
                assert_offers(engine, viewed, formula_of(policy, viewed, peers), 0)

    def test_same_track(self, tmp_path, policy):
        config = site(tmp_path, policy, "sameTrack = true\nthreshold = 0", self.TRACKS)
        scores = {u: p for u, p in formula_of(policy, VISITOR).items() if u.startswith("B")}
        with Engine.open(config) as engine:
            assert_offers(engine, VISITOR, scores, 0)

    def test_minimum_of_views(self, tmp_path, policy):
        with Engine.open(site(tmp_path, policy, "minViews = 4\nthreshold = 0")) as engine:
            assert engine.recommend(urls(["HP", "N", "B", "N"])) == []
            assert_offers(engine, VISITOR, formula_of(policy, VISITOR), 0)

    @pytest.mark.parametrize(("prefer", "weights"), [("near", [1, 1 / 2]), ("far", [1 / 2, 2 / 3])])
    def test_distance(self, tmp_path, policy, prefer, weights):
        trail = ["/", "/a/", "/a/b"]
        toml = f'[policy]\nuse = "{policy}"\n[policy.params]\nprefer = "{prefer}"'
        with Engine.open(make_site(tmp_path, trail, toml, sessions=[trail] * 10)) as engine:
            scores = {link.url: link.score for link in engine.recommend(["/"])}
        assert scores == pytest.approx(dict(zip(trail[1:], weights, strict=True)))

    def test_an_unknown_preference_is_refused(self, tmp_path, policy):
        with pytest.raises(AdaptError, match='prefer must be "near", "far" or "neither"'):
            Engine.open(site(tmp_path, policy, 'prefer = "close"'))

    def test_a_fraction_of_a_session_is_refused(self, tmp_path, policy):
        with pytest.raises(AdaptError, match=r"must be a whole number, not 2\.5"):
            Engine.open(site(tmp_path, policy, "k = 2.5" if policy == "knn" else "latest = 2.5"))

    def test_a_site_with_no_history_gets_no_links(self, tmp_path, policy):
        with Engine.open(site(tmp_path, policy, sessions=[])) as engine:
            assert engine.recommend(urls(VISITOR)) == []


@pytest.mark.parametrize(
    ("policy", "sessions", "reason"),
    [
        ("knn", SESSIONS, "Read in 6 of the 8 visits most like yours"),
        ("bayes", SESSIONS, "Also read by readers of P"),
        ("bayes", [["T"]], "Read by other visitors"),
    ],
)
def test_reasons(tmp_path, policy, sessions, reason):
    with Engine.open(site(tmp_path, policy, sessions=sessions)) as engine:
        assert engine.recommend(urls(VISITOR))[0].reason == reason
