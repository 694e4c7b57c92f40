"""Runs the configured policies for a site, and keeps its workers in step through the store.

For a request, `runner` has the `active` policy raise its events, and `showing` reads off the links.
In the background, `sync` follows the files (`sources`) and the store (`facts`, `journal`), and
`triggers` hands out the `tasks` that are due. For the owner there are the `workbench`, the
`dry_run` and the `advice`.
"""

from wsdm_adapt.engine.policy.advice import advice_for, describe, undone_element
from wsdm_adapt.engine.policy.runner import PolicyRunner
from wsdm_adapt.engine.policy.sources import read_source

__all__ = ["PolicyRunner", "advice_for", "describe", "read_source", "undone_element"]
