"""The store: the truth from which every array and model can be rebuilt."""

from wsdm_adapt.store.database import Database
from wsdm_adapt.store.opening import open_store, store_path

__all__ = ["Database", "open_store", "store_path"]
