import json
import re
from pathlib import Path

import pytest

from tests.support.sites import make_site, run
from wsdm_adapt.engine.policy.sources import bundled_names

ROOT = Path(__file__).parents[2]
SLOW = """when load do begin
  me := currentSession();
  forEach n in Nodes:
    if n[me].views > 0 then addLink(semantic, currentNode(), n);
  forEach s in Sessions:
    forEach t in Sessions:
      if length(trail(s) * trail(t)) > 1 then alert(s, t);
  x := 1;
  forEach s in Sessions: x := x / 2 + currentNode()[s].views;
  forEach n in recommended("blend", 3): alert(n, x)
end
"""


@pytest.fixture
def config(tmp_path):
    return make_site(tmp_path / "site", ["/"], policy=SLOW)


def test_slow_loops_are_named_by_line_with_a_reason(config):
    report = json.loads(run("explain", "policy.asl", "-c", config, "--json").stdout)
    slow = {piece["line"]: piece["reason"] for piece in report["pieces"] if piece["is_slow"]}
    assert report["slow"] == len(slow) == 2
    assert "effects in an inner loop" in slow[5]
    assert "each round needs the `x` of the one before" in slow[9]
    how = {piece["line"]: piece["how"] for piece in report["pieces"] if not piece["is_slow"]}
    assert (how[3], how[6], how[10]) == ("sifted", "array plan", "one by one")


def test_the_policy_in_use_is_the_default(config):
    output = run("explain", "-c", config).stdout
    assert "policy.asl:5: forEach s: SLOW, one by one\n    because " in output
    assert output.endswith("2 slow loops.\n")


@pytest.mark.parametrize("name", bundled_names())
def test_every_bundled_policy_can_be_explained(config, name):
    assert re.search(r"slow loops?\.\n$", run("explain", name, "-c", config).stdout)


def test_the_manual_shows_what_it_prints(config, monkeypatch):
    monkeypatch.chdir(ROOT)
    output = run("explain", "examples/bayes-loops.asl", "-c", config).stdout
    assert "count co-visits, for each `u` and `v`" in output
    assert output in (ROOT / "docs/asl-speed.md").read_text()


def test_a_broken_or_missing_policy_is_an_error(config):
    (config.parent / "broken.asl").write_text("when load do if true alert(1)")
    assert "broken.asl:1:22" in run("explain", "broken.asl", "-c", config, exit_code=1).stderr
    assert "bayes" in run("explain", "bays", "-c", config, exit_code=1).stderr
