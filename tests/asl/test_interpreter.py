"""The array planner is loaded for the policies that need it, and for no others."""

import subprocess
import sys

import pytest

from tests.support.sites import make_site
from wsdm_adapt.asl import Program, evaluator_for
from wsdm_adapt.asl.plan import Planner

WORKER = """
import sys
from werkzeug import Response
from werkzeug.test import Client
from wsdm_adapt import WSGIMiddleware

page = Response("<!doctype html><title>A</title><main><p>A</p></main>", mimetype="text/html")
worker = WSGIMiddleware(page, sys.argv[1])
browser = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"}
html = Client(worker).get("https://example.com/a", headers=browser).text
worker.close()
print('href="/b"' in html, "wsdm_adapt.asl.plan" in sys.modules)
"""


@pytest.mark.parametrize(("toml", "is_loaded"), [("", False), ('[policy]\nuse = "knn"', True)])
def test_a_worker_on_the_default_policy_never_imports_the_planner(tmp_path, toml, is_loaded):
    config = make_site(tmp_path, ["/", "/a", "/b"], toml, sessions=[["/a", "/b"]] * 20)
    output = subprocess.check_output([sys.executable, "-c", WORKER, config], text=True)
    assert output.split() == ["True", str(is_loaded)]


@pytest.mark.parametrize(
    ("rule", "is_planned"),
    [
        ("forEach n in Nodes: alert(n)", True),
        ("x := Nodes[SORT ON n: 1]", True),
        ("x := Nodes - trail(currentSession())", True),
        ("x := median({1, 2})", True),
        ("x := mostRead(Sessions, 3)", True),
        ("if length(Nodes) > 3 then alert(currentNode())", False),
    ],
)
def test_whatever_can_have_a_plan_gets_the_planner(rule, is_planned):
    program = Program(f"script act(): {rule}\nwhen load do call act()", "test.asl")
    assert isinstance(evaluator_for(program), Planner) == is_planned
