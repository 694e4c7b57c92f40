"""Splits sessions between groups, each of which gets another policy's block, or none."""

import hashlib
import json
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from wsdm_adapt.asl import Interpreter
from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.natives import PERMANENT_OPERATIONS
from wsdm_adapt.config import Config
from wsdm_adapt.engine.policy import PolicyRunner
from wsdm_adapt.engine.policy.sources import Definition
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.errors import ConfigError
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.model import split_address

_KEYS = 2**63


class Group(NamedTuple):
    """One group of an experiment."""

    label: str
    shows_block: bool
    # None: the site's own.
    policy: PolicyRunner | None

    @property
    def name(self) -> str:
        """Its name in the configuration."""
        return self.label.partition(":")[2]


def labels(config: Config) -> list[str]:
    """Return the groups' stored labels. They change with the groups or the goal."""
    groups = {name: group.model_dump() for name, group in sorted(config.experiment.items())}
    definition = json.dumps([groups, sorted(config.goal.pages)], sort_keys=True)
    digest = hashlib.sha256(definition.encode()).hexdigest()[:8]
    return [f"{digest}:{name}" for name in config.experiment]


class Experiment:
    """Assigns sessions to the configured groups."""

    def __init__(self, config: Config, clock: Callable[[], float]) -> None:
        in_order = sorted(zip(labels(config), config.experiment.items(), strict=True))
        self.groups = [
            Group(label, group.block, _own_policy(config, name, clock))
            for label, (name, group) in in_order
        ]
        shares = list(accumulate(group.share for _, (_, group) in in_order))
        self._bounds = [int(_KEYS * (share / shares[-1])) for share in shares[:-1]]
        fits = compile_page_globs(config.goal.pages)
        self.is_goal: Callable[[str], bool] = lambda url: fits((split_address(url) or ("", url))[1])

    def group_of(self, session: int) -> Group:
        """Return a session's group, on which all workers agree, since it follows from the key."""
        return self.groups[bisect_right(self._bounds, session)]

    def activate(self, snapshot: Snapshot) -> None:
        """Activate the groups' own policies in memory."""
        for group in self.groups:
            if group.policy:
                group.policy.adapt(snapshot.model)
                group.policy.state.sync(None, snapshot)


def _own_policy(config: Config, name: str, clock: Callable[[], float]) -> PolicyRunner | None:
    group = config.experiment[name]
    if not (group.use or group.params):
        return None
    own = config.with_policy(group.use or config.policy.use, group.params)
    if obstacle := _what_it_would_store(Definition.read(own).compile(own)):
        raise ConfigError(
            f"{config.path}: [experiment.{name}]: a group's own policy can store nothing, but"
            f" {obstacle} You can also name the policy in [policy] use, and leave `use` and"
            " `params` out of its group."
        )
    return PolicyRunner(own, clock)


def _what_it_would_store(interpreter: Interpreter) -> str | None:
    """Return the first thing that a policy would store, with its place and the remedy."""
    if interpreter.triggers:
        return f"{interpreter.triggers[0].at} is a trigger, which needs a schedule. Take it out."
    for program in interpreter.programs:
        persistent = program.analysis.persistent_rules
        if rules := [*filter(_changes_model, s.walk(program.tree)), *persistent]:
            return f"{rules[0].at} {_lasting_effect(rules[0])}"
    return None


def _changes_model(tree: s.Syntax) -> bool:
    return isinstance(tree, s.Operation) and tree.name in PERMANENT_OPERATIONS


def _lasting_effect(rule: s.Syntax) -> str:
    match rule:
        case s.Operation(name=name) if name in PERMANENT_OPERATIONS:
            return "changes the site's model. Take that out."
        case s.Operation(name=name) if "SessionLink" in name:
            return (
                "keeps session links from one page to the next. Begin `when load` with"
                " `clearSessionLinks(navigationAid, currentSession());`, or with their own type."
            )
        case s.Operation(name=name):
            return f"logs with `{name}` in a request. Take that out."
        case s.Monitor():
            return "registers a monitor in a request. Take that out."
    return "writes a cell that outlasts the request. Take that out."
