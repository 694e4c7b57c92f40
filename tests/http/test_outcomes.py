import re
from pathlib import Path

from wsdm_adapt.http.outcomes import Served, Skip


def test_the_manual_explains_every_outcome_and_no_other():
    manual = (Path(__file__).parents[2] / "docs" / "responses.md").read_text(encoding="utf-8")
    section = manual.partition("## Outcomes")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| `(.*?)`", section, re.MULTILINE)) == {*Served, *Skip}
