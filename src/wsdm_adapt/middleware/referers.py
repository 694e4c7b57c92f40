"""Which page a Referer names."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from wsdm_adapt.model import LinkType, Model, Page
from wsdm_adapt.model.urls import MAX_URL_LENGTH

# The page, and whether the Referer is a bare origin. A browser that withholds the path sends one,
# which is what it would send from the home page.
Referer = tuple[Page | None, bool]
_UNKNOWN: Referer = None, False


class Referers:
    """Finds the page that a Referer names, and remembers the answer."""

    def __init__(self) -> None:
        # One value, so that no thread pairs a model with another model's pages.
        self._cached: tuple[Model, Callable[[str, str], Referer]] | None = None

    def read(self, model: Model, referer: str, host: str) -> Referer:
        if len(referer) + len(host) > MAX_URL_LENGTH:
            return _UNKNOWN
        cached = self._cached
        if cached is None or cached[0] is not model:
            cached = self._cached = model, lru_cache(maxsize=4096)(partial(_read, model))
        return cached[1](referer, host)


def _read(model: Model, referer: str, host: str) -> Referer:
    _, slash, path = referer.partition("//")[2].partition("/")
    page = model.match_referer(referer, host) if slash else None
    return (page, not path) if page and page.node >= 0 else _UNKNOWN


def is_plausible(model: Model, home: Page, page: Page, trail: Sequence[int]) -> bool:
    """Return whether a visitor with this trail, and a bare Referer, did come from the home page."""
    if trail and home.node not in trail:
        return False
    if trail and trail[-1] == home.node:
        return True
    return any(model.linked(kind, home.node, page.node) for kind in LinkType)
