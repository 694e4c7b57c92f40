"""`goal`'s recommenders, set up with the owner's URL patterns."""

from collections.abc import Callable, Mapping
from functools import cache

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.config import Config
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.goal.rankers import NO_ROLES, PageRoles
from wsdm_adapt.model import Model
from wsdm_adapt.recommend import Recommender


def recommenders_for_goal(
    config: Config, archive: Archive, weights: str | None
) -> Mapping[str, Recommender]:
    """Return goal's recommenders by name."""
    # Only a site that uses goal pays for loading it.
    from wsdm_adapt.goal.rankers.recommenders import goal_recommenders

    roles = page_roles(config, archive.sitemap)
    return goal_recommenders(archive.tables, archive.corpus.lexicon, roles, weights)


def page_roles(config: Config, model: Model) -> PageRoles:
    """Return the tests for goal pages and search pages."""

    def test_for(patterns: list[str]) -> Callable[[int], bool]:
        fits = compile_page_globs(patterns)
        return cache(lambda node: (page := model.page_of(node)) is not None and fits(page.url))

    # Some sites answer searches at "/", which is still their home page.
    goals, search = config.goal.pages, (config.goal.search_url or "").rstrip("/")
    if not (goals or search):
        return NO_ROLES
    return PageRoles(test_for(goals), test_for([search, f"{search}?*"] if search else []))
