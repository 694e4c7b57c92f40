"""A policy that has passed every load-time check."""

import hashlib
from collections.abc import Mapping

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.analysis import analyse
from wsdm_adapt.asl.checks import check
from wsdm_adapt.asl.constants import fill_in_params
from wsdm_adapt.asl.parser import parse_policy
from wsdm_adapt.asl.values import Scalar


class Program:
    def __init__(self, source: str, file: str, params: Mapping[str, Scalar] | None = None) -> None:
        """Of `params`, only those that the policy declares are used."""
        self.source = source
        self.file = file
        self.tree = fill_in_params(parse_policy(source, file), params or {})
        self.params = [param.name for param in self.tree.params]
        self.scripts = {script.name: script for script in self.tree.scripts}
        self.wildcards = check(self.tree)
        self.findings = analyse(self.tree, self.wildcards)
        self.counters = self.findings.counters
        self.counting = self.findings.counting
        self._digest = hashlib.sha256(source.encode(errors="replace")).hexdigest()[:10]

    def name_of(self, statement: s.Syntax) -> str:
        """What the store calls a monitor or trigger. No other source gives the same name."""
        return f"{self._digest}:{statement.at.line}:{statement.at.column}"
