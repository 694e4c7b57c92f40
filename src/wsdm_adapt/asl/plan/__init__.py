"""The compiler from ASL to array plans: trace, solve recurrences, lower, emit."""

from wsdm_adapt.asl.plan.planner import Planner

__all__ = ["Planner"]
