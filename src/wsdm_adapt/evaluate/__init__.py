"""Replaying held-out sessions through policies: measures, tests and reports."""

from wsdm_adapt.evaluate.evaluation import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]
