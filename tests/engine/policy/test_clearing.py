"""Cells for each session must not fill `max_cells`, unless the policy goes on reading them."""

import pytest

from tests.support.policies import HOUR, URLS, serving
from tests.support.sites import make_site, run
from wsdm_adapt.store import traffic

DEPTH = """
    when initialization do addTrackingVariable website.depth
    when load do begin
      me := currentSession();
      me.depth := me.depth + 1;
      if me.depth = 2 then alert("deep")
    end
"""
REPORT = "when every 1 days do alert(Sessions[MAP ON s: s.depth])"


def crowded_site(folder, policy):
    config = make_site(folder, URLS, '[policy]\nuse = "policy.asl"\nmax_cells = 12')
    (folder / "policy.asl").write_text(policy)
    return serving(config)


def visit_one_by_one(site, visitors):
    for _ in range(visitors):
        site.visitor().browse("/", "/a")
        site.sync(HOUR)


def stored_depths(site):
    snippet = "alert(Sessions[MAP ON s: s.depth])"
    depths = run("changes", "run", snippet, "-c", site.config).stdout
    return [int(depth) for depth in depths.strip("{}\n").split(", ")]


@pytest.mark.parametrize(
    "more",
    [
        "",
        "when every 1 days do x := length(Sessions)",
        "when sessionStart do begin me := currentSession();"
        " monitor sessionEnd on me do x := me.depth end",
    ],
    ids=["alone", "beside Sessions", "read at its end"],
)
def test_the_oldest_cells_that_are_out_of_reach_make_room(tmp_path, more):
    with crowded_site(tmp_path, DEPTH + more) as site:
        visit_one_by_one(site, 3)
        assert stored_depths(site) == [2, 2, 2]
        visit_one_by_one(site, 10)
        assert (site.alerts, site.warnings) == (["deep"] * 13, [])
        depths = stored_depths(site)
        assert depths == sorted(depths)
        assert (depths[0], depths[-3:]) == (0, [2, 2, 2])


def test_open_sessions_keep_their_cells(tmp_path, either_store):
    with crowded_site(tmp_path, DEPTH) as site:
        for _ in range(9):
            site.visitor().browse("/", "/a")
        site.sync(60)
        assert stored_depths(site) == [2] * 9


@pytest.mark.parametrize(
    "reader",
    [
        REPORT,
        "when max(Sessions[MAP ON s: s.depth]) > 9 do alert(1)",
        "when load do begin me := currentSession(); x := Sessions[MAP ON me: me.depth] end",
        'when sessionStart do begin me := currentSession(); monitor load on node("/d") do'
        " alert(me.depth) end",
    ],
    ids=["trigger", "condition", "hidden name", "copied by a monitor"],
)
def test_cells_within_reach_stay_and_the_owner_is_told(tmp_path, reader):
    with crowded_site(tmp_path, DEPTH + reader) as site:
        visit_one_by_one(site, 9)
        assert stored_depths(site)[:4] == [2] * 4
        assert "can spare none; raise [policy] max_cells" in site.warnings[0]


def test_cells_of_sessions_that_have_left_the_history_make_room(tmp_path, monkeypatch):
    monkeypatch.setattr(traffic, "HISTORY_SESSIONS", 3)
    with crowded_site(tmp_path, DEPTH + REPORT) as site:
        for _ in range(4):
            visit_one_by_one(site, 3)
            site.restart()
        assert (site.alerts, site.warnings) == (["deep"] * 12, [])
        assert stored_depths(site)[-3:] == [2, 2, 2]
