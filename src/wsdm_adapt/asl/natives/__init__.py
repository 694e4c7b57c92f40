"""The functions, operations and sets that are built into ASL."""

# Importing a module enters its natives in the tables.
from wsdm_adapt.asl.natives import attributes, elements, operations, recommenders, sets  # noqa: F401
from wsdm_adapt.asl.natives.table import (
    FUNCTIONS,
    NATIVE_SETS,
    OPERATIONS,
    PERMANENT_OPERATIONS,
    Native,
)

__all__ = ["FUNCTIONS", "NATIVE_SETS", "OPERATIONS", "PERMANENT_OPERATIONS", "Native"]
