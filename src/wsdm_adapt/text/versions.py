"""Finds, from their URLs alone, the pages that belong to one version of a manual."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

# The best known first: a page outside the manual leads to the first of these that there is.
_NAMED = ("stable", "current", "latest", "")
_UNRELEASED = ("dev", "devel", "main", "master", "next", "nightly")
_NUMBERED = r"(?:v|version-)?\d{1,4}(?:\.(?:\d+|x))+\w*|v?\d{1,3}"
_VERSION = re.compile(f"/({'|'.join([_NUMBERED, *filter(None, _NAMED), *_UNRELEASED])})(?=/)")
# How many pages a version must have in common with another. A bare number may be a chapter's or a
# product's, and those have a few sub-pages in common too.
_FEWEST_SHARED = 2
_FEWEST_SHARED_IF_BARE = 8


class Version(NamedTuple):
    """One version of the manual under a path such as "/docs"."""

    manual: str
    # Empty for the pages that lie directly under that path.
    name: str
    # Whether it is the one for readers who come from outside the manual.
    is_default: bool


def find_versions(urls: Mapping[int, str]) -> dict[int, Version]:
    """Return the version of each page that has one."""
    # By manual and name, each page's node by the rest of its URL.
    found: defaultdict[str, defaultdict[str, dict[str, int]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    others = {}
    for node, url in urls.items():
        if match := _VERSION.search(url):
            found[url[: match.start()]][match[1]][url[match.end() :]] = node
        else:
            others[url] = node
    versions = {}
    for manual, by_name in found.items():
        rests = {rest for pages in by_name.values() for rest in pages}
        by_name[""] = {rest: others[manual + rest] for rest in rests if manual + rest in others}
        names = _real_versions(by_name)
        default = min(names, key=_preference, default="")
        for name in names:
            version = Version(manual, name, name == default)
            versions.update(dict.fromkeys(by_name[name].values(), version))
    return versions


def _real_versions(by_name: Mapping[str, Mapping[str, int]]) -> list[str]:
    """Return the names under which enough of the same pages are found."""
    seen: set[str] = set()
    shared: set[str] = set()
    for pages in by_name.values():
        shared |= seen.intersection(pages)
        seen.update(pages)
    names = [
        name
        for name, pages in by_name.items()
        if len(shared.intersection(pages))
        >= (_FEWEST_SHARED_IF_BARE if name.isdigit() else _FEWEST_SHARED)
    ]
    return names if len(names) > 1 else []


def _preference(name: str) -> tuple[int, list[int]]:
    if name in _NAMED:
        return _NAMED.index(name), []
    numbers = [-int(each) for each in re.findall(r"\d+", name)]
    return len(_NAMED) + (name in _UNRELEASED), [*numbers, 1]
