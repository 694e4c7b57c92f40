"""The built-in recommenders: `blend`, the `baselines`, and `goal` in a package of its own.

Off the request path, `structure` (sitemap, links, text) and `usage` (the votes in `visits`) relate
pages to each other, and `tables` packs that into a short row for each page, as `layout` says.

For a request, `blend` reads the `trail`, takes its candidates and their `signals` from the tables,
has the `ranker` score them, and gives `reasons` for the best.

To learn a site's own ranker, `training` replays sessions into `examples` for `fitting`.
"""

from wsdm_adapt.recommend.catalogue import BASELINES, NAMES, build_tables, built_in
from wsdm_adapt.recommend.recommender import AIMS, Aim, Pick, Recommender

__all__ = ["AIMS", "BASELINES", "NAMES", "Aim", "Pick", "Recommender", "build_tables", "built_in"]
