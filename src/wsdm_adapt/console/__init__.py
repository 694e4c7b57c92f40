"""The owner's pages, at /_adapt/console."""

from wsdm_adapt.console.app import answer

__all__ = ["answer"]
