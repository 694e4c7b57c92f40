"""Which page a visitor came from. An unknown source is better than an invented one."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from wsdm_adapt.http.headers import Fields
from wsdm_adapt.http.responses import Terms
from wsdm_adapt.model import LinkType, Model, Page
from wsdm_adapt.model.urls import MAX_URL_LENGTH

# The sitemap's page that a Referer names, and whether it names no more than an origin would.
_Reading = tuple[Page | None, bool]


def _read(model: Model, referer: str, host: str) -> _Reading:
    page = model.match_referer(referer, host)
    _, slash, path = referer.partition("//")[2].partition("/")
    return page if page and page.node >= 0 and slash else None, not path


class Referers:
    def __init__(self) -> None:
        # One value, so that no thread pairs a model with another model's pages.
        self._cached: tuple[Model, Callable[[str, str], _Reading]] | None = None

    def source(
        self,
        model: Model,
        page: Page,
        fields: Fields,
        terms: Terms,
        trail: Sequence[int],
    ) -> Page | None:
        referer = fields.get("referer")
        if not referer or len(referer) > MAX_URL_LENGTH:
            return None
        cached = self._cached
        if cached is None or cached[0] is not model:
            cached = self._cached = model, lru_cache(maxsize=4096)(partial(_read, model))
        host = fields.get("x-forwarded-host") or fields.get("host", "")
        source, is_bare = cached[1](referer, host)
        if source is None or source is page:
            return None
        if not is_bare:
            return source
        # A browser that withholds the path sends what it would send from the home page.
        if terms.hides_referer_paths:
            return None
        if trail and source.node not in trail:
            return None
        if trail and trail[-1] == source.node:
            return source
        linked = any(model.linked(kind, source.node, page.node) for kind in LinkType)
        return source if linked else None
