"""The names under which pages are offered: without the site's name, and each unlike the others."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from wsdm_adapt.text.page import MAX_TITLE, clean

# What may stand between a page's name and the site's. A bare hyphen counts only beside a script
# that has no spaces, or "git-add" would lose its "git-".
_SEPARATOR = re.compile(
    r"""
    [ ] [^\w\s]{1,3} [ ] | [ ][_ـ][ ] | [:,][ ]
    | [ ]? (?: [|¦] | [^\w\s\x00-\x7f’‘“”„«»()（）「」【】…°©®™？！。] ) [ ]?
    | (?<=[^\x00-\u0dff]) [-_/] | [-_/] (?=[^\x00-\u0dff])
    """,
    re.VERBOSE,
)
_OPENING = re.compile(r" [(\[]| ?[（【]")
_CLOSING = re.compile(r"[)\]] |[）】] ?")
_NUMBER = re.compile(r"\d[\d.]*")
_EXTENSION = re.compile(r"\.(?:html?|php|aspx?)$")


class SiteName:
    """What most of a site's titles start or end with."""

    def __init__(self, titles: Sequence[str]) -> None:
        self._whole = shared_by_most([[title] for title in titles], at_least=2)
        self._suffixes = shared_by_most([map(_key, _suffixes(each)) for each in titles], at_least=2)
        self._prefixes = shared_by_most([_prefixes(each) for each in titles], at_least=3)

    def remove_from(self, title: str) -> str:
        """Return the title's own part, which is nothing if most pages have the whole title."""
        if title in self._whole:
            return ""
        suffixes = (each for each in _suffixes(title) if _key(each) in self._suffixes)
        title = title.removesuffix(max(suffixes, key=len, default=""))
        prefix = max(self._prefixes.intersection(_prefixes(title)), key=len, default="")
        return title.removeprefix(prefix)


def site_name_in(title: str, own_part: str) -> str:
    """Return what a title has besides the page's own part, without the separator."""
    before, _, after = title.partition(own_part) if own_part else (title, "", "")
    if found := _SEPARATOR.match(after):
        return after[found.end() :]
    ends = (each.start() for each in _SEPARATOR.finditer(before) if each.end() == len(before))
    return (after or before[: next(ends, None)]).strip(" ()[]（）【】")


def shared_by_most(pages: Sequence[Iterable[str]], at_least: int) -> set[str]:
    """Return the parts that more than half of the pages have, and at least this many."""
    counts = Counter(part for parts in pages for part in set(parts))
    needed = max(len(pages) // 2 + 1, at_least)
    return {part for part, count in counts.items() if count >= needed}


def _key(suffix: str) -> str:
    """Return a suffix without its numbers, in which the versions of a manual differ."""
    return _NUMBER.sub("0", suffix) if any(map(str.isalpha, suffix)) else suffix


def _suffixes(title: str) -> list[str]:
    found = (*_SEPARATOR.finditer(title), *_OPENING.finditer(title))
    return [title[each.start() :] for each in found if each.start() > 0 and each.end() < len(title)]


def _prefixes(title: str) -> list[str]:
    found = (*_SEPARATOR.finditer(title), *_CLOSING.finditer(title))
    return [title[: each.end()] for each in found if each.start() > 0 and each.end() < len(title)]


class PageNames(NamedTuple):
    """What a page could be called."""

    url: str
    # Without the site's name.
    title: str
    heading: str
    # Pages of different groups, such as languages, never meet in one block.
    group: object = None


def distinct_titles(pages: Mapping[int, PageNames]) -> dict[int, str]:
    """Return a title for each page.

    One that is missing or shared gives way to the heading. Namesakes that remain gain the name
    of the section in which they differ, as in "Tools (Garden)".
    """
    titles = {node: page.title for node, page in pages.items()}
    headings = Counter((page.group, page.heading) for page in pages.values())
    for nodes in _namesakes(pages, titles):
        for node in nodes:
            page = pages[node]
            # The site's name may be the heading of every page.
            sharing = headings[page.group, page.heading]
            if page.heading and (sharing < len(nodes) or sharing == 1):
                titles[node] = page.heading
    by_path = {_segments(page.url): titles[node] for node, page in pages.items()}
    for nodes in _namesakes(pages, titles):
        if titles[nodes[0]]:
            paths = [_segments(pages[node].url) for node in nodes]
            for node, section in zip(nodes, _telling_parts(paths), strict=True):
                titles[node] = _qualified(titles[node], section, by_path)
    return titles


def _namesakes(pages: Mapping[int, PageNames], titles: Mapping[int, str]) -> list[list[int]]:
    """Return the groups of pages that share a title, and those that have none."""
    by_title = defaultdict(list)
    for node, title in titles.items():
        by_title[pages[node].group, title.casefold()].append(node)
    return [nodes for (_, title), nodes in by_title.items() if len(nodes) > 1 or not title]


def _segments(url: str) -> tuple[str, ...]:
    parts = (_EXTENSION.sub("", part) for part in re.split("[/?]", url))
    return tuple(part for part in parts if part and part != "index")


def _telling_parts(paths: list[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
    """Yield, for each path, its shortest start that no other has. Empty if there is none."""
    starts = Counter(path[:end] for path in paths for end in range(1, len(path) + 1))
    for path in paths:
        ends = range(1, len(path) + 1)
        yield next((path[:end] for end in ends if starts[path[:end]] == 1), ())


def _qualified(title: str, section: tuple[str, ...], by_path: Mapping[tuple[str, ...], str]) -> str:
    if not section:
        return title
    name = by_path.get(section, "")
    if not name or name.casefold() == title.casefold():
        name = re.sub("[-_=]+", " ", unquote(section[-1])).strip()
    if name.casefold() == title.casefold():
        return title
    return clean(f"{title} ({name})", MAX_TITLE)
