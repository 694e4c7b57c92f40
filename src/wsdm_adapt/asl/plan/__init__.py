"""The compiler from ASL to array plans: trace, solve recurrences, lower, emit."""

from wsdm_adapt.asl.plan.explanation import Finding, explain
from wsdm_adapt.asl.plan.planner import Planner

__all__ = ["Finding", "Planner", "explain"]
