"""`goal`: recommending from the visitor's words. Its modules load only on a site that uses it."""

from wsdm_adapt.recommend.goal.searches import NO_ROLES, PageRoles

# A policy asks for a model by this and its name.
PREFIX = "goal-"

__all__ = ["NO_ROLES", "PREFIX", "PageRoles"]
