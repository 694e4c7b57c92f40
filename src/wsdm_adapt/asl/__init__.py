"""ASL, the Adaptation Specification Language: one file for each stage from text to effects."""

from wsdm_adapt.asl.errors import LoadError, PolicyError, RunError
from wsdm_adapt.asl.evaluator import Evaluator
from wsdm_adapt.asl.facts import Effects, Facts
from wsdm_adapt.asl.interpreter import Interpreter, evaluator_for
from wsdm_adapt.asl.program import Program
from wsdm_adapt.asl.run import Run

__all__ = [
    "Effects",
    "Evaluator",
    "Facts",
    "Interpreter",
    "LoadError",
    "PolicyError",
    "Program",
    "Run",
    "RunError",
    "evaluator_for",
]
