"""Runs the configured policies for a site, and keeps its workers in step through the store."""

from wsdm_adapt.engine.policy.advice import advice_for, describe
from wsdm_adapt.engine.policy.runner import PolicyRunner
from wsdm_adapt.engine.policy.sources import bundled_names, read_source

__all__ = ["PolicyRunner", "advice_for", "bundled_names", "describe", "read_source"]
