"""The manual's examples do what it says they do."""

import re
from pathlib import Path

import pytest

from tests.support.policies import DAY, alerts_of, serving
from tests.support.sites import make_site
from wsdm_adapt import Engine
from wsdm_adapt.asl import LoadError, Program
from wsdm_adapt.asl.natives import FUNCTIONS, NATIVE_SETS, OPERATIONS
from wsdm_adapt.asl.values import show
from wsdm_adapt.engine.policy import read_source

DOCS = Path(__file__).parents[2] / "docs"
TUTORIAL, REFERENCE, SITE_WIDE = (
    (DOCS / f"{name}.md").read_text() for name in ("asl-tutorial", "asl-reference", "site-wide")
)
TRAILS = [line.split() for line in re.search("```text\n(.*?)```", TUTORIAL, re.S)[1].splitlines()]
URLS = list(dict.fromkeys(url for trail in TRAILS for url in trail))


def examples(page):
    """Each piece of ASL, with what the page says up to the next heading or example."""
    found = re.findall("```asl\n(.*?)```(.*?)(?=\n#|```asl|$)", page, re.S)
    return pytest.mark.parametrize(("source", "prose"), found, ids=range(len(found)))


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    return Engine.open(make_site(tmp_path_factory.mktemp("manual"), URLS, sessions=TRAILS))


@examples(TUTORIAL)
def test_tutorial(engine, source, prose):
    if error := re.match("\n\n```text\n(.*)\n```", prose):
        with pytest.raises(LoadError, match=re.escape(error[1])):
            Program(source, "mine.asl")
        return
    engine.config.resolve("mine.asl").write_text(source)
    claims = re.findall("After `(.*?)` the block shows (?:`(.*?)`|nothing)", prose)
    assert claims
    with Engine.open(engine.config.with_policy(["mine.asl"], {})) as mine:
        for trail, shown in claims:
            assert [link.url for link in mine.recommend(trail.split())] == shown.split()


@examples(REFERENCE)
def test_reference(engine, tmp_path, source, prose):
    if "when " not in source:
        assert alerts_of(engine.snapshot, source) == re.findall("# (.*)", source)
        return
    with serving(make_site(tmp_path, URLS, policy=source)) as site:
        site.visitor().browse(*TRAILS[0])
        site.sync()
        site.sync(7 * DAY)
        assert site.alerts
        assert site.warnings == []


def test_every_native_is_in_the_reference():
    assert [name for name in FUNCTIONS | OPERATIONS if f"`{name}(" not in REFERENCE] == []
    assert [name for name in NATIVE_SETS if f"`{name}`" not in REFERENCE] == []


def test_every_site_wide_parameter_is_listed_with_its_default(engine):
    declared = {}
    for name in re.findall(r"^\| `(\w+)` \| [A-Z]", SITE_WIDE, re.M):
        file, text = read_source(engine.config, name)
        declared |= {p.name: show(p.default.value) for p in Program(text, file).tree.params}
    assert dict(re.findall(r"^\| `(\w+)` \| ([\w.]+) \|", SITE_WIDE, re.M)) == declared
