"""The last stage: from formulas and effects to closures."""

# Importing a module enters its closures in the emitter's table.
from wsdm_adapt.asl.plan.emitting import folds, history, reductions, sets, values  # noqa: F401
from wsdm_adapt.asl.plan.emitting.bulk import batches
from wsdm_adapt.asl.plan.emitting.emitter import Emitter

__all__ = ["Emitter", "batches"]
