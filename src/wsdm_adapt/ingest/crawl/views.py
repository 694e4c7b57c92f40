"""Tells a site's pages from the views that only sort, filter or edit one, or show its history."""

import re
from collections import defaultdict
from itertools import islice
from urllib.parse import parse_qsl, unquote, urlsplit

from wsdm_adapt.text.words import count_words

# A URL's path and the keys of its query.
_Form = tuple[str, frozenset[str]]
# Apps keep their tools apart from the pages' names: `/+history/Hats`, `/hats/_source`, `/@@edit`.
_MARKED_SEGMENT = re.compile(r"/(?:[+_]|%2[Bb]|@@)[^/]+")
_LEAST_PAGES_OF_A_TOOL = 3


def may_be_view(url: str) -> bool:
    """Return whether the URL is best read after the others, which it is judged by."""
    return "?" in url or bool(_MARKED_SEGMENT.search(urlsplit(url).path))


def without_way_back(link: str, page: str) -> str:
    """Return the link without a query value that names the page it is on: `/login?next=/hats`."""
    target, _, query = link.partition("?")
    if not query:
        return link
    here = urlsplit(page)
    path = unquote(here.path)
    addresses = path, f"{here.scheme}://{here.netloc}{path}"
    kept = [
        pair
        for pair in query.split("&")
        # Some apps quote the page's quoted address again, and some do not.
        if unquote(unquote(pair.partition("=")[2])).partition("?")[0] not in addresses
    ]
    return f"{target}?{'&'.join(kept)}" if kept else target


class ViewJudge:
    """Judges the URLs of one crawl, all those of one path and one set of query keys alike.

    The first URL read on a path is a page. Another on that path is one only if a link calls it by
    its own title: a page is linked to as "Blue mug", and a view as "Next" or "Sort by price".
    A URL that shows just what its path's first page did is a view, whatever its keys.
    """

    def __init__(self) -> None:
        self._page_forms: set[_Form] = set()
        # The words in the title of each path's first page, and in the links to each URL.
        self._first_titles: dict[str, set[str]] = {}
        self._link_words: dict[str, set[str]] = {}
        self._first_contents: dict[str, int] = {}
        self._copies: set[str] = set()
        # By the possible name of a tool, what is left of the paths that have it.
        self._marked: defaultdict[str, set[str]] = defaultdict(set)

    def note_link(self, url: str, text: str) -> None:
        path = _form_of(url)[0]
        for name in _tool_names(path):
            self._marked[name].add(path.replace(name, "", 1))
        if "?" in url:
            self._link_words.setdefault(url, set()).update(count_words(text))

    def note_page(self, url: str, title: str, text: str) -> None:
        path, _ = form = _form_of(url)
        words = set(count_words(title))
        if path not in self._first_titles:
            self._first_titles[path] = words
            self._first_contents[path] = hash((title, text))
            self._page_forms.add(form)
        elif form[1] and self._first_contents[path] == hash((title, text)):
            self._copies.add(url)
        own = {word for word in words - self._first_titles[path] if not word.isdigit()}
        if own and len(own & self._link_words.get(url, set())) >= len(own) / 2:
            self._page_forms.add(form)

    def is_tool(self, url: str) -> bool:
        """Return whether the URL has a marked segment that is also added to several pages."""
        return any(map(self._names_a_tool, _tool_names(_form_of(url)[0])))

    def _names_a_tool(self, name: str) -> bool:
        pages = (path for path in self._marked[name] if path in self._first_titles)
        return len(list(islice(pages, _LEAST_PAGES_OF_A_TOOL))) == _LEAST_PAGES_OF_A_TOOL

    def is_view(self, url: str) -> bool:
        """Return whether, by what has been read so far, the URL only shows another page."""
        path, keys = form = _form_of(url)
        is_variant = bool(keys) and path in self._first_titles and form not in self._page_forms
        return is_variant or url in self._copies or self.is_tool(url)


def _tool_names(path: str) -> set[str]:
    """Return each marked segment, alone and with all that follows, as in `/_plugin/images`."""
    marks = _MARKED_SEGMENT.finditer(path)
    return {name for mark in marks for name in (mark[0], path[mark.start() :])}


def _form_of(url: str) -> _Form:
    parts = urlsplit(url)
    keys = frozenset(key for key, _ in parse_qsl(parts.query, keep_blank_values=True))
    return parts.path.rstrip("/"), keys
