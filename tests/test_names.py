"""A search for a class's name finds one class."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_each_class_name_has_one_meaning():
    files_by_name = defaultdict(list)
    for path in [*ROOT.glob("src/**/*.py"), *ROOT.glob("adapters/**/*.py")]:
        # A leading underscore does not make another name.
        for name in re.findall(r"^ *class _*(\w+)[(:\[]", path.read_text(), re.MULTILINE):
            files_by_name[name].append(str(path.relative_to(ROOT)))
    assert {"Engine", "ASGIMiddleware"} <= files_by_name.keys()
    assert {name: files for name, files in files_by_name.items() if len(files) > 1} == {}
