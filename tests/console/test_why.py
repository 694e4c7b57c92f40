import math
import re

import pytest

from tests.support.console import SCREENS
from wsdm_adapt import Engine
from wsdm_adapt.console.signals import WordedSignal
from wsdm_adapt.ingest.sitemap import write_urlset

SESSIONS = [["/", "/a", "/c"]] * 30 + [["/", "/b"]] * 10 + [["/d"]]


@pytest.mark.parametrize("toml", ["", '[editorial.boost]\n"/c" = 2.0'])
def test_a_trail_gets_the_real_links_with_their_scores_and_signals(make_site, owner_of, toml):
    site = make_site(toml, policy=None, sessions=SESSIONS)
    owner = owner_of(site)
    owner.open("/why?trail=https://example.com/+/a")
    with Engine.open(site.config) as engine:
        links = engine.recommend(["/", "/a"])
    assert owner.texts(".offer .address") == [link.url for link in links]
    assert owner.texts(".score b") == [f"{link.score:.3g}" for link in links]
    assert owner.texts(".evidence dd")[:3] == ["30", "30", "30"]
    assert "next few clicks" in owner.texts(".signals")[0]
    assert owner.texts(".signals dd")[0][0] == "\N{MULTIPLICATION SIGN}"
    assert len(site.trails()) == len(SESSIONS)


def test_signals_add_up_to_the_odds_between_two_links(make_site):
    snapshot = make_site(policy=None, sessions=SESSIONS).app.engine.snapshot
    blend, views = snapshot.recommenders["blend"], [snapshot.model.node("/")]
    best, *_, worst = blend.rank(views, 5, snapshot.model.alive)
    sums = [sum(blend.signals(views, pick.node).values()) for pick in (best, worst)]
    assert sums[0] - sums[1] == pytest.approx(math.log(best.score / worst.score), abs=0.1)


def test_another_policys_links_are_not_given_blends_signals(make_site, owner_of):
    owner = owner_of(make_site(sessions=SESSIONS))
    owner.open("/why?trail=/+/a")
    assert owner.texts(".offer .address") == ["/b", "/c", "/d"]
    assert not owner.texts(".signals")


def test_the_map_leads_to_the_block_of_a_page_whose_path_two_hosts_share(make_site, owner_of):
    urls = [f"https://{host}.example.com{path}" for host in "ab" for path in ["/", "/x", "/y"]]
    site = make_site(policy=None)
    (site.config.parent / "sitemap.xml").write_bytes(write_urlset(urls))
    site.sync()
    owner = owner_of(site)
    (link,) = re.findall(r'(/why\?trail=[^"]+)">See', owner.open(f"/map?find={urls[4]}").text)
    owner.open(link)
    assert not owner.texts(".bad") and "/y" in owner.texts(".offer .address")


def test_an_unknown_url_is_named_and_examples_are_offered(make_site, owner_of):
    owner = owner_of(make_site(sessions=SESSIONS))
    owner.open("/why?trail=/nowhere+<b>")
    assert owner.texts(".bad code") == ["/nowhere", "<b>"]
    assert owner.texts(".rows a") == ["Home → B", "Home → A → C"]


def test_a_signal_is_worded_by_what_it_does_to_the_link():
    linked = WordedSignal.of("Links", -1.1, is_linked=True)
    assert (linked.words, linked.effect) == ("Linked already, so less in need of the block", "÷3.0")
    assert "How your own pages" in WordedSignal.of("Links", -1.1, is_linked=False).words
    assert WordedSignal.of("Novelty", 1, is_linked=True).words == "Novelty"


def test_a_block_that_nobody_sees_is_not_passed_off_as_seen(make_site, owner_of):
    owner = owner_of(make_site("[block]\nshadow = true"))
    owner.open("/why?trail=/")
    assert "Nobody sees a block now" in owner.text and owner.texts("#state b") == ["Shadow mode."]
    owner.open()
    owner.press("Switch off")
    for path in SCREENS:
        owner.open(path)
        assert owner.text.count("Switched off.") == 1, path


def test_each_group_of_an_experiment_has_its_own_block(make_site, owner_of):
    groups = '[experiment.a]\nblock = false\n[experiment.b]\n[experiment.c]\nuse = ["blend"]'
    owner = owner_of(make_site(f'[goal]\npages = ["/d"]\n{groups}', sessions=SESSIONS))
    owner.open("/why?trail=/")
    assert owner.texts("#group b") == ["b"] and "Those in a get no block" in owner.text
    assert owner.texts(".offer") and not owner.texts(".signals")
    owner.open("/why?trail=/&group=c")
    assert owner.texts(".signals")
    owner.open("/why?trail=/&group=a")
    assert not owner.texts(".offer") and owner.texts("#nothing") == ["This group gets no block."]
