"""The owner's patterns for URLs outside the sitemap, made ready for requests."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from wsdm_adapt.config import Config
from wsdm_adapt.config.goal_patterns import GoalPattern
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.model import Model, Page
from wsdm_adapt.model.urls import host_of

# Files that no visitor reads as a page, and what scanners ask every site for.
_NEVER_A_PAGE = re.compile(
    rb"""
      /(?: \. | wp- | cgi-bin/ | xmlrpc | phpmyadmin | phpinfo | vendor/php | actuator/ )
    | \. (?: css|m?js|map|json|xml|txt|png|jpe?g|gif|svg|webp|avif|ico|woff2?|ttf|mp[34]|webm
           | zip|t?gz|tar|rar|7z|sql|bak|old|env|ini|ya?ml|log|conf|config|sh|cgi|dll|exe ) \Z
    """,
    re.VERBOSE,
)
_MAX_MISSING_URL = 300


class UnlistedPatterns:
    """Tells whether a URL is one of `[goal] pages` or `[unlisted] pages`, or may be a lost page."""

    def __init__(self, config: Config) -> None:
        goals = [(text, GoalPattern.parse(text)) for text in config.goal.pages]
        self._goals = [(text, goal.method, _matcher([goal.url])) for text, goal in goals]
        self._pages = [(pattern, _matcher([pattern])) for pattern in config.unlisted.pages]
        actions = [goal.url for _, goal in goals if goal.method]
        every = [*(goal.url for _, goal in goals), *config.unlisted.pages]
        # Each tests many patterns at once, so that any other URL costs one regular expression.
        self.may_be_action = _matcher(actions) if actions else None
        self.may_be_named = _matcher(every) if every else None
        self.helps_on_404 = bool(config.unlisted.not_found) and not config.block.shadow
        self.is_in_use = bool(every) or self.helps_on_404
        self._hosts = set(map(host_of, config.site.hosts))

    def serves(self, host: str) -> bool:
        """Return whether `[site] hosts` allows this Host."""
        return not self._hosts or host_of(host) in self._hosts

    def goal_for(self, method: str, path: bytes, query: bytes, is_listed: bool) -> str | None:
        """Return the first goal that a request fits. A listed page's view is its own record."""
        for text, wanted, fits in self._goals:
            is_its_kind = method == wanted if wanted else method == "GET" and not is_listed
            if is_its_kind and fits(path, query):
                return text
        return None

    def page_pattern_for(self, path: bytes, query: bytes) -> str | None:
        """Return the first of `[unlisted] pages` that a URL fits."""
        return next((pattern for pattern, fits in self._pages if fits(path, query)), None)


def may_be_lost_page(path: bytes) -> bool:
    """Return whether a person may have expected a page at this path."""
    return len(path) <= _MAX_MISSING_URL and _NEVER_A_PAGE.search(path) is None


def as_url(path: bytes, query: bytes = b"") -> str:
    """Return a request's decoded path and raw query as a URL, which can be decoded again."""
    url = path.decode(errors="replace").replace("%", "%25").replace("?", "%3F")
    return f"{url}?{query.decode('latin-1')}" if query else url


def _matcher(patterns: list[str]) -> Callable[[bytes, bytes], bool]:
    """Return a test of a path and its query. Only a pattern with a `?` looks at the query."""
    fits_path = compile_page_globs([each for each in patterns if "?" not in each])
    with_query = [each for each in patterns if "?" in each]
    if not with_query:
        return lambda path, query: fits_path(as_url(path))
    fits_whole = compile_page_globs(with_query)
    return lambda path, query: fits_path(as_url(path)) or fits_whole(as_url(path, query))


@lru_cache(maxsize=1024)
def stand_in(page: Page, url: str) -> Page:
    """Return a page for an unlisted one to go by: the listed `page` under another URL.

    It has that page's node, host and language. The URL is a pattern, and never the visitor's.
    """
    return replace(page, url=url)


def page_above(model: Model, host: str, path: bytes) -> Page | None:
    """Return the listed page in the nearest folder that holds this path, the root included."""
    folders = path.rstrip(b"/").split(b"/", 8)[:-1]
    for depth in range(len(folders), 0, -1):
        if page := model.match(host, b"/".join(folders[:depth]) + b"/", b""):
            return page if page.node >= 0 else None
    return None


@lru_cache(maxsize=1)
def has_unlisted_goal(sitemap: Model, goals: tuple[str, ...]) -> bool:
    """Return whether one of the goals is an action, or fits no page of the sitemap."""
    urls = [page.url for page in sitemap.pages]
    return not all(any(map(compile_page_globs([goal]), urls)) for goal in goals)
