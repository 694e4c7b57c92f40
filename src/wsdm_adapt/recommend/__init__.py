"""The built-in recommenders: `blend`, its training, and the baselines."""

from wsdm_adapt.recommend.catalogue import BASELINES, NAMES, build_tables, built_in
from wsdm_adapt.recommend.recommender import AIMS, Aim, Pick, Recommender

__all__ = ["AIMS", "BASELINES", "NAMES", "Aim", "Pick", "Recommender", "build_tables", "built_in"]
