"""The last stage: from terms and effects to closures.

`emitter` decides what is computed once and lines up dimensions. `values`, `sets`, `reductions` and
`history` each give the closures for some operations. `effects` and `bulk` carry out what a plan
does.
"""

# Importing a module enters its closures in the emitter's table.
from wsdm_adapt.asl.plan.emitting import history, reductions, sets, values  # noqa: F401
from wsdm_adapt.asl.plan.emitting.bulk import batches
from wsdm_adapt.asl.plan.emitting.emitter import Emitter

__all__ = ["Emitter", "batches"]
