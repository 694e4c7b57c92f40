"""What every built-in recommender promises."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.recommenders import FLAT, Advice, checked_picks, import_texts, prose
from tests.support.sites import import_trails, make_site
from wsdm_adapt import Engine
from wsdm_adapt.recommend import NAMES, built_in

URLS = ["/", *(f"/{part}/{leaf}" for part in "abc" for leaf in ["", *"stuvw"])]
# Two more than the sitemap has, as after a policy has added nodes.
SIZE = len(URLS) + 2
views = st.lists(st.integers(0, SIZE - 1), max_size=30)
masks = st.lists(st.booleans(), min_size=SIZE, max_size=SIZE).map(np.array)
EVERYTHING = np.ones(SIZE, bool)

pytestmark = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    config = make_site(tmp_path_factory.mktemp("site"), URLS)
    random = np.random.default_rng(0)
    texts = {url: f"{prose('abcd'[i % 4], 8)} {prose(chr(101 + i))}" for i, url in enumerate(URLS)}
    import_texts(config, texts, {url: random.choice(URLS, 3).tolist() for url in URLS})
    import_trails(config, [random.choice(URLS, 5).tolist() for _ in range(60)])
    with Engine.open(config) as engine:
        return engine.snapshot


@settings(max_examples=40)
@given(views, st.integers(0, 25), masks)
def test_picks_are_unseen_allowed_distinct_and_best_first(snapshot, name, views, limit, allowed):
    recommender = snapshot.recommenders[name]
    picks = checked_picks(recommender, views, limit, allowed)
    assert all(0 < pick.score <= 1.001 and pick.reason for pick in picks)
    assert all(recommender.score(views, node) == 0 for node in views)


@settings(max_examples=20)
@given(views, masks)
def test_limit_and_mask_only_cut_the_full_ranking(snapshot, name, views, allowed):
    rank = snapshot.recommenders[name].rank
    kept = [pick for pick in rank(views, SIZE, EVERYTHING) if allowed[pick.node]]
    assert rank(views, 3, allowed) == kept[:3]


def test_there_is_advice_on_every_page(snapshot, name):
    assert all(snapshot.recommenders[name].rank([n], 5, EVERYTHING) for n in range(len(URLS)))


def test_reloads_count_once(snapshot, name):
    rank = snapshot.recommenders[name].rank
    assert rank([1, 1, 5, 5, 5, 9, 9], 5, EVERYTHING) == rank([1, 5, 9], 5, EVERYTHING)


def test_tables_may_be_read_only(snapshot, name):
    tables = {key: array.copy() for key, array in snapshot.archive.tables.items()}
    for array in tables.values():
        array.flags.writeable = False
    mapped = built_in(tables, snapshot.model, snapshot.corpus, None)[name]
    assert mapped.rank([2, 8], 5, EVERYTHING) == snapshot.recommenders[name].rank(
        [2, 8], 5, EVERYTHING
    )


@pytest.mark.parametrize("trail", [["/"], FLAT[:3]])
def test_a_visitor_who_has_seen_the_whole_site_gets_nothing(name, trail):
    assert Advice(trail, [trail]).urls(*trail, name=name) == []
