"""A policy that has passed every load-time check."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.analysis import analyse
from wsdm_adapt.asl.checks import check
from wsdm_adapt.asl.constants import fill_in_params
from wsdm_adapt.asl.errors import LoadError
from wsdm_adapt.asl.parser import parse_policy, parse_snippet
from wsdm_adapt.asl.values import Scalar


class Program:
    def __init__(self, source: str, file: str, params: Mapping[str, Scalar] | None = None) -> None:
        """Of `params`, only those that the policy declares are used."""
        self._load(source, fill_in_params(parse_policy(source, file), params or {}), ())

    @classmethod
    def snippet(cls, source: str, policies: Sequence["Program"]) -> "Program":
        """Rules to run once. They may use the policies' tracking variables."""
        rules = parse_snippet(source, "snippet")
        for tree in s.walk(rules):
            if isinstance(tree, s.Monitor):
                raise LoadError("a snippet is not kept, so it cannot register a monitor", tree.at)
        program = cls.__new__(cls)
        policy = s.Policy(rules.at, (), (), (s.Initialization(rules.at, rules),))
        program._load(source, policy, [name for each in policies for name in each.cells])
        program.counters.update(*(each.counters for each in policies))
        return program

    def _load(self, source: str, tree: s.Policy, cells: Iterable[str]) -> None:
        self.tree = tree
        self.file = tree.at.file
        self.params = [param.name for param in tree.params]
        self.scripts = {script.name: script for script in tree.scripts}
        self.cells = {*cells, *(each.name for each in s.walk(tree) if isinstance(each, s.Declare))}
        self.wildcards = check(tree, self.cells)
        self.findings = analyse(tree, self.wildcards)
        self.counters = self.findings.counters
        self.counting = self.findings.counting
        self._digest = hashlib.sha256(source.encode(errors="replace")).hexdigest()[:10]

    def name_of(self, statement: s.Syntax) -> str:
        """What the store calls a monitor or trigger. No other source gives the same name."""
        return f"{self._digest}:{statement.at.line}:{statement.at.column}"
