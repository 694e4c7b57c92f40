"""Which page a visitor came from. An unknown source is better than an invented one."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from wsdm_adapt.http.headers import Fields
from wsdm_adapt.http.responses import ResponseHead
from wsdm_adapt.model import LinkType, Model, Page
from wsdm_adapt.model.urls import MAX_URL_LENGTH


class Referers:
    def __init__(self) -> None:
        # One value, so that no thread pairs a model with another model's pages.
        self._cached: tuple[Model, Callable[[str, str], Page | None]] | None = None

    def source(
        self,
        model: Model,
        page: Page,
        fields: Fields,
        head: ResponseHead | None,
        trail: Sequence[int] = (),
    ) -> Page | None:
        referer = fields.get("referer")
        if not referer or len(referer) > MAX_URL_LENGTH:
            return None
        cached = self._cached
        if cached is None or cached[0] is not model:
            cached = self._cached = model, lru_cache(maxsize=2048)(model.match_referer)
        source = cached[1](referer, fields.get("x-forwarded-host") or fields.get("host", ""))
        if source is None or source is page or source.node < 0:
            return None
        _, slash, path = referer.partition("//")[2].partition("/")
        if path:
            return source
        # A browser that withholds the path sends what it would send from the home page.
        if not slash or (head and head.hides_referer_paths):
            return None
        if trail and source.node not in trail:
            return None
        if trail and trail[-1] == source.node:
            return source
        linked = any(model.linked(kind, source.node, page.node) for kind in LinkType)
        return source if linked else None
