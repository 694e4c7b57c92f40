"""The built-in recommenders: `blend`, the `baselines`, and `goal` in a package of its own.

Off the request path, `structure` (sitemap, links, text) and `usage` (the moves in `visits`) relate
pages to each other, and `tables` packs that into a short row for each page, as `layout` says.

For a request, `blend` has `signals` retrieve the trail's candidates and compute their features,
which we call signals. The `ranker` scores them, and `reasons` explains the best.

To learn a site's own ranker, `training` holds out the newest sessions and hands the others to
`fitting`.
"""

from wsdm_adapt.recommend.catalogue import BASELINES, NAMES, build_tables, built_in
from wsdm_adapt.recommend.recommender import AIMS, Aim, Pick, Recommender

__all__ = ["AIMS", "BASELINES", "NAMES", "Aim", "Pick", "Recommender", "build_tables", "built_in"]
