"""The store: the truth from which every array and model can be rebuilt."""

from wsdm_adapt.store.database import Database
from wsdm_adapt.store.opening import cache_folder, open_store

__all__ = ["Database", "cache_folder", "open_store"]
