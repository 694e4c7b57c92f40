"""Which nodes a block may link to, whatever a policy asks for."""

import re
from functools import lru_cache

import numpy as np

from wsdm_adapt.arrays import Bools
from wsdm_adapt.config import Config
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.model import Model, Page
from wsdm_adapt.model.elements import understands
from wsdm_adapt.model.urls import host_of

# A crawler lists these in sitemaps, and a browser may fetch a link without a click.
_ACTION = re.compile(
    r"""
    [/=] (?: (?:log|sign)[-_]?(?:out|off) | unsubscribe | add[-_]to[-_](?:cart|basket)
           | (?:cart|basket|wishlist)/(?:add|remove|delete|clear|empty|update)
           | \d+/(?:delete|remove|cancel|vote|like) | (?:delete|remove|cancel|vote)/\d+
           | wp-admin | wp-login )
         (?: \.(?:php|aspx?|jsp|do) )? (?: [/?&] | $ )
    | [?&] (?: add-to-cart= | (?:action|do)=(?:delete|remove|edit) )
    """,
    re.VERBOSE,
)


def is_action(url: str) -> bool:
    """Return whether fetching the URL looks as if it would do something, such as sign out."""
    return _ACTION.search(url.lower()) is not None


def _listed_nodes(config: Config, model: Model) -> Bools:
    """Return, by node, whether it is on a page that is neither an action nor excluded."""
    is_excluded = compile_page_globs(config.editorial.exclude)
    is_allowed = compile_page_globs(config.editorial.allow)
    listed = np.zeros(model.size, np.bool_)
    for page in model.pages:
        url = page.url
        if not is_excluded(url) and (not is_action(url) or is_allowed(url)):
            for node in model.nodes_on(page):
                listed[node] = True
    return listed


class Offerable:
    def __init__(self, config: Config, model: Model, withdrawn: frozenset[int]) -> None:
        self._model = model
        self._open = _listed_nodes(config, model) & model.alive
        for node in withdrawn:
            page = model.page_of(node)
            self._open[list(model.nodes_on(page)) if page else node] = False
        self.where = lru_cache(maxsize=256)(self._select)

    def __call__(self, page: Page) -> Bools:
        """Return, by node, whether a block on this page may link to it."""
        return self.where(page.origin, language_of(self._model, page))

    def _select(self, origin: str, language: str) -> Bools:
        """Return, by node, whether any page of this origin and language may link to it."""
        model = self._model
        chosen = self._open.copy()
        spoken = set(model.languages)
        if foreign := {other for other in spoken if not understands(language, other)}:
            chosen &= np.array([other not in foreign for other in model.languages])
        if origin and len(model.hosts) > 1:
            host = host_of(origin)
            pages = map(model.page_of, range(model.size))
            chosen &= np.array([not (p and p.origin) or host_of(p.origin) == host for p in pages])
        chosen.flags.writeable = False
        return chosen


def language_of(model: Model, page: Page) -> str:
    return model.languages[page.node] if page.node >= 0 else ""
