"""`goal`: recommending from the visitor's words. Its modules load only on a site that uses it.

A session is split into `searches`. The default, content model ranks pages as blend does, from
`tables` of its own. The `word_models` instead pick four words by their `features`, and search for
those. `training` finds the goal pages, with the `classifier` if need be, and fits both kinds.
"""

from wsdm_adapt.goal.rankers.searches import NO_ROLES, PageRoles

# A policy asks for a model by this and its name.
PREFIX = "goal-"

__all__ = ["NO_ROLES", "PREFIX", "PageRoles"]
