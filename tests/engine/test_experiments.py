"""Shadow mode, the off switch and live experiments."""

import json

import pytest

from tests.conftest import plain_pages
from tests.support.clients import Browser
from tests.support.sites import Clock, eventually, make_site, run, stored_trails
from wsdm_adapt.errors import ConfigError

URLS = ["/", "/a", "/b", "/done"]
OFFER = """
param target be "/a"
when load do begin
  clearSessionLinks(nA, currentSession());
  addSessionLink(nA, currentSession(), currentNode(), node(target))
end
"""
EXPERIMENT = """
[goal]
pages = "/done"
[experiment.control]
block = false
[experiment.usual]
[experiment.direct]
params = { target = "/done" }
share = 2
"""


def report(config):
    return json.loads(run("report", "--json", "-c", config).stdout)


def test_shadow_mode_records_and_changes_no_body(tmp_path, worker):
    config = make_site(tmp_path, URLS, "[block]\nshadow = true", policy=OFFER)
    site = worker(config)
    visitor = Browser(site)
    for url in ["/", "/b", "/a"]:
        assert visitor.click(url).body == Browser(plain_pages).get(url).body
    site.close()
    assert stored_trails(config) == [["/", "/b", "/a"]]
    assert report(config)["responses"] == {"withheld": 3}
    assert report(config)["block_clicks"] == 0


def test_the_switch_reaches_every_worker_without_a_restart(tmp_path, worker, either_store):
    config = make_site(tmp_path, URLS)
    sites, untouched = [worker(config), worker(config)], Browser(plain_pages).get("/")
    assert all(Browser(site).get("/").links for site in sites)
    run("switch", "off", "-c", config)
    eventually(lambda: all(Browser(site).get("/") == untouched for site in sites))
    assert Browser(worker(config)).browse("/a", "/") == untouched
    assert "Off" in run("switch", "-c", config).stdout
    run("switch", "on", "-c", config)
    eventually(lambda: all(Browser(site).get("/").links for site in sites))
    assert stored_trails(config) == []


def test_the_switch_stays_off_when_the_store_is_lost(tmp_path, worker):
    config = make_site(tmp_path, URLS)
    run("switch", "off", "-c", config)
    site = worker(config)
    (tmp_path / "adapt.db").unlink()
    run("store", "create", "-c", config)
    site.engine.sync()
    assert Browser(site).get("/").links == Browser(worker(config)).get("/").links == []


def test_the_secret_can_come_from_the_environment(tmp_path, worker, monkeypatch):
    monkeypatch.setenv("WSDM_ADAPT_SECRET", "sixteen characters or more")
    first, second = (make_site(tmp_path / name, URLS) for name in ("one", "two"))
    visitor = Browser(worker(first))
    visitor.click("/a")
    visitor.app = worker(second)
    visitor.click("/b")
    visitor.app.close()
    assert stored_trails(second) == [["/a", "/b"]]


def test_an_experiment_keeps_each_session_in_one_group_and_reports_them(
    tmp_path, worker, either_store
):
    config, clock = make_site(tmp_path, URLS, EXPERIMENT, policy=OFFER), Clock()
    sites = [worker(config, clock=clock), worker(config, clock=clock)]
    group_by_links = {(): "control", ("/a",): "usual", ("/done",): "direct"}
    sent = {name: [] for name in group_by_links.values()}
    for number in range(400):
        visitor = Browser(sites[0])
        links = visitor.get("/").links
        # A quarter leave at once. The others take our link if it is the one that they need.
        path = [] if number % 4 == 0 else ["/done"] if links == ["/done"] else ["/b", "/b", "/done"]
        for url in path:
            clock.advance(10)
            visitor.app = sites[url == "/done"]
            assert visitor.click(url).links == [link for link in links if link != url]
        sent[group_by_links[tuple(links)]].append(path)
    for site in sites:
        site.close()

    experiment = report(config)["experiment"]
    control, usual, direct = experiment["groups"]
    for group in experiment["groups"]:
        paths = sent[group["name"]]
        assert (group["visitors"], group["sessions"]) == (len(paths), sum(map(bool, paths)))
        assert group["measures"]["goal rate"]["estimate"]["value"] == group["sessions"] / len(paths)
    assert 140 < direct["visitors"] < 260
    assert not experiment["split_is_off"]
    values = [
        [group["measures"][name]["estimate"]["value"] for group in (control, usual, direct)]
        for name in ("clicks to a goal", "seconds to a goal")
    ]
    assert values == [[2, 2, 1], [30, 30, 10]]
    assert direct["measures"]["clicks to a goal"]["verdict"] == "lower"
    assert usual["measures"]["clicks to a goal"]["verdict"] == "no clear difference"
    assert report(config)["block_clicks"] == direct["sessions"]
    assert "visitors a group" in run("report", "-c", config).stdout


def test_changing_the_groups_begins_a_new_experiment(tmp_path, worker):
    config = make_site(tmp_path, URLS, EXPERIMENT, policy=OFFER)
    site = worker(config)
    earlier = Browser(site)
    earlier.browse("/", "/a")
    site.close()
    config.write_text(config.read_text().replace("share = 2", "share = 3"))
    earlier.app = site = worker(config)
    earlier.click("/done")
    site.close()
    assert [group["visitors"] for group in report(config)["experiment"]["groups"]] == [0, 0, 0]


@pytest.mark.parametrize(
    ("toml", "expected"),
    [
        ("[experiment.a]\n[experiment.b]", r"list their patterns in \[goal\] pages"),
        ('[goal]\npages = "/done"\n[experiment.a]', "two groups or more"),
        (EXPERIMENT + "shar = 1", r"\[experiment.direct\] has no key 'shar'. Did you mean 'share'"),
        (EXPERIMENT + '[experiment.more]\nuse = "promotion"', r"promotion.asl:\d+:1 is a trigger"),
    ],
    ids=["no goal", "one group", "misspelt", "keeps state"],
)
def test_an_experiment_that_could_not_work_is_refused(tmp_path, worker, toml, expected):
    with pytest.raises(ConfigError, match=expected):
        worker(make_site(tmp_path, URLS, toml, policy=OFFER))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (OFFER.replace("clearSessionLinks", "# "), "keeps session links.*clearSession"),
        ("when load do website.score := 1", "1:14 writes a cell"),
        ('when initialization do addNode("n")', "1:24 changes the site's model"),
    ],
    ids=["links", "cell", "model"],
)
def test_a_group_is_told_what_its_policy_would_have_to_store(tmp_path, worker, source, expected):
    config = make_site(
        tmp_path, URLS, EXPERIMENT + '[experiment.more]\nuse = "b.asl"', policy=OFFER
    )
    (tmp_path / "b.asl").write_text(source)
    with pytest.raises(ConfigError, match=rf"\[experiment.more\].*b.asl:.*{expected}"):
        worker(config)
    assert "can store nothing" in run("check", "-c", config, exit_code=1).output
