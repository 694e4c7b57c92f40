import csv
import gzip
import json
import random
from collections import Counter
from itertools import pairwise

import pytest

from tests.support.policies import DAY, HOUR, serving
from tests.support.sites import FIRST_START, eventually, import_trails, make_site, run
from wsdm_adapt import Engine
from wsdm_adapt.archive.training import LAST_ATTEMPT
from wsdm_adapt.config import load_config
from wsdm_adapt.model import LinkType
from wsdm_adapt.store import open_store, settings

SECTIONS = ["/a", "/b", "/c", "/d"]
LEAVES = [f"{section}/{number}" for section in SECTIONS for number in (1, 2, 3)]
URLS = ["/", *SECTIONS, *LEAVES]
SITE_WIDE = ["promotion", "demotion", "highlighting", "linking", "clustering", "guide"]
AID = LinkType.NAVIGATION_AID
ANONYMOUS = {"sec-gpc": "1"}


def walks(count, leaves=LEAVES):
    """Visits that go from the home page down to each leaf equally often."""
    return [["/", leaf[:2], leaf] for leaf in leaves] * (count // len(leaves))


def site_with(folder, use, sessions=(), params=""):
    toml = f"[policy]\nuse = {use!r}\n[policy.params]\n{params}"
    return serving(make_site(folder, URLS, toml, sessions=sessions))


def later(site, sessions):
    """More traffic, and the next review."""
    import_trails(site.config, sessions, FIRST_START + 400 * DAY)
    site.sync()
    site.sync(HOUR)


def journal(site):
    return json.loads(run("changes", "list", "--json", "-c", site.config).stdout)["changes"]


def emphasised(site, url):
    engine = site.workers[0].engine
    targets = engine.policy.emphasised(engine.snapshot, site.model.node(url))
    return [site.model.node_ids[target] for target in targets]


def test_even_traffic_changes_nothing(tmp_path):
    shuffle = random.Random(1)
    sessions = walks(600) + [shuffle.sample(LEAVES, 3) for _ in range(300)]
    with site_with(tmp_path, SITE_WIDE, sessions, "guideShare = 0.5") as site:
        site.sync(DAY)
        assert journal(site) == []
        assert [emphasised(site, url) for url in URLS] == [[]] * len(URLS)
        assert site.visitor().get("/a").links == []
        assert site.warnings == []


def test_a_little_traffic_is_no_evidence(tmp_path):
    with site_with(tmp_path, SITE_WIDE, [["/", "/a", "/a/1", "/b/1", "/c/1"]] * 9) as site:
        site.sync(HOUR)
        assert journal(site) == []
        assert (emphasised(site, "/"), site.visitor().get("/").links) == ([], [])


def test_promotion_comes_and_goes_and_shows_beside_a_recommender(tmp_path):
    sessions = walks(120) + [["/c/2"]] * 80
    with site_with(tmp_path, ["blend", "promotion"], sessions, "window = 240") as site:
        site.sync()
        assert site.links_from("/", AID) == ["/c/2"]
        links = site.visitor().get("/").links
        assert len(links) == 5
        assert "/c/2" in links
        later(site, walks(240))
        assert site.links_from("/", AID) == []


def test_promotion_and_highlighting_work_without_sessions(tmp_path):
    with site_with(tmp_path, ["promotion", "highlighting"]) as site:
        for _ in range(40):
            site.visitor(ANONYMOUS).browse("/c", "/c/2")
        site.sync(HOUR)
        assert (site.links_from("/", AID), emphasised(site, "/c")) == (["/c/2"], ["/c/2"])
        for _ in range(16):
            site.sync(DAY)
        assert (site.links_from("/", AID), emphasised(site, "/c")) == ([], [])


NEGLECTED = walks(540, LEAVES[3:]) + [["/", "/a"]] * 5


def test_demotion_moves_a_node_a_level_down_and_back(tmp_path):
    with site_with(tmp_path, "demotion", NEGLECTED, "window = 600") as site:
        site.sync()
        assert site.links_from("/") == ["/b", "/c", "/d"]
        assert site.model.distances_from(0)[site.model.node("/a")] == 2
        assert site.visitor().get("/b").links == ["/a"]
        later(site, walks(600))
        assert sorted(site.links_from("/")) == SECTIONS
        assert site.links_from("/b") == LEAVES[3:6]


def test_demotion_can_move_only_the_link(tmp_path):
    with site_with(tmp_path, "demotion", NEGLECTED, "window = 600\ndemoteLevel = false") as site:
        site.sync()
        assert site.links_from("/") == ["/b", "/c", "/d", "/a"]
        later(site, walks(600))
        assert site.links_from("/") == SECTIONS


def test_demotion_repairs_a_node_that_an_undo_cut_off(tmp_path):
    with site_with(tmp_path, "demotion", NEGLECTED) as site:
        site.sync()
        run("changes", "undo", 1, "-c", site.config)
        for _ in range(2):
            site.sync(HOUR)
            assert site.model.distances_from(0).max() < len(URLS)


def test_highlighting_follows_the_most_followed_link(tmp_path):
    sessions = walks(48) + [["/", "/b"]] * 50
    with site_with(tmp_path, ["blend", "highlighting"], sessions, "window = 100") as site:
        site.sync()
        assert emphasised(site, "/") == ["/b"]
        with Engine.open(site.config) as engine:
            assert [link.url for link in engine.recommend(["/"]) if link.emphasis] == ["/b"]
        later(site, walks(48) + [["/", "/d"]] * 52)
        assert emphasised(site, "/") == ["/d"]


@pytest.mark.parametrize("is_followed", [True, False])
def test_linking_keeps_only_a_link_that_is_followed(tmp_path, is_followed):
    sessions = walks(120) + [["/a/1", "/d/3"]] * 30
    with site_with(tmp_path, "linking", sessions, "linkTrial = 5") as site:
        site.sync()
        assert site.visitor().get("/a/1").links == ["/d/3"]
        for _ in range(5):
            site.visitor(ANONYMOUS).browse("/a/1", "/d/3" if is_followed else "/a")
        for _ in range(2):
            site.sync(HOUR)
            assert site.links_from("/a/1") == ["/d/3"] * is_followed


def test_clustering_makes_an_index_and_takes_it_away(tmp_path):
    group = ["/a/1", "/b/2", "/d/3"]
    with site_with(tmp_path, "clustering", walks(120) + [group] * 30, "window = 150") as site:
        site.sync(HOUR)
        (index,) = site.visitor().get("/b/2").links
        assert index.startswith("/_adapt/pages/Read%20together%20with")
        page = site.visitor().get(index)
        assert all(f'href="{url}"' in page.text for url in group)
        later(site, walks(156))
        assert site.visitor().get("/b/2").links == []
        assert "/b/2" not in site.visitor().get(index).text


def test_guide_puts_one_next_link_before_a_recommender_s(tmp_path):
    sessions = walks(48) + [["/a", "/d/1"]] * 40
    toml = '[policy]\nuse = ["blend", "guide"]'
    with Engine.open(make_site(tmp_path, URLS, toml, sessions=sessions)) as engine:
        links = engine.recommend(["/a"])
        assert [(link.url, link.emphasis) for link in links if link.score > 1] == [("/d/1", True)]
        assert links[0].url == "/d/1"
        assert not any(link.emphasis for link in engine.recommend(["/d/1", "/a"]))


def test_on_real_traffic_each_acts_within_bounds_and_then_settles(tmp_path, shared_data):
    train = shared_data / "wikispeedia" / "train.csv.gz"
    with gzip.open(train, "rt", encoding="utf-8") as file:
        views = [(row["session"], row["url"]) for row in csv.DictReader(file)]
    followed = {url: set() for _, url in views}
    for (session, url), (next_session, next_url) in pairwise(views):
        if session == next_session:
            followed[url].add(next_url)
    # The articles have no tree, so they all go under one home page. Only the links that were
    # followed from the first few hundred are known, which leaves others to be found.
    pages = [
        {"url": url, "title": url, "text": "", "links": [{"url": to, "text": ""} for to in links]}
        for url, links in list(followed.items())[:300]
    ]
    (tmp_path / "pages.jsonl").write_text("\n".join(map(json.dumps, pages)))
    (tmp_path / "last.asl").write_text('when true do alert("done") when 1 hours do alert("done")')
    toml = f"[policy]\nuse = {[*SITE_WIDE, 'last.asl']}\n"
    # Players seek different goals, so that few take the same path.
    toml += "params = {demoteMinimum = 4, clusterShare = 0.1, clusterMinimum = 8}"
    config = make_site(tmp_path, ["/", *followed], toml)
    run("import", "pages", tmp_path / "pages.jsonl", "-c", config)
    run("import", "sessions", train, "-c", config)
    # A child process would otherwise go on training for a minute after this test.
    with open_store(load_config(config)) as db:
        settings.put(db, LAST_ATTEMPT, f"{len(views)} {len(views)}")
    with serving(config) as site:
        # Triggers run in the order of the list, so this one's alert says that all are through.
        eventually(lambda: site.sync() or site.alerts == ["done"], seconds=120)
        changes = journal(site)
        by_policy = Counter(change["policy"].partition(".")[0] for change in changes)
        assert by_policy.keys() == {"promotion", "demotion", "linking", "clustering"}
        assert site.links_from("/", AID) == ["/wiki/United_States", "/wiki/United_Kingdom"]
        assert by_policy["demotion"] == 2
        assert site.model.distances_from(0)[: site.model.sitemap_size].max() <= 2
        assert 0 < max(len(emphasised(site, page["url"])) for page in pages) <= 2
        with Engine.open(config) as engine:
            guided = [
                link for p in pages for link in engine.recommend([p["url"]]) if link.score > 1
            ]
        assert 0 < len(guided) < len(pages) / 2
        site.clock.advance(HOUR)
        eventually(lambda: site.sync() or site.alerts == ["done"] * 2, seconds=120)
        assert (journal(site), site.warnings) == (changes, [])
