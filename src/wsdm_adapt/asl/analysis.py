"""Works out what a policy is sure to do, by walking it with an abstract value for each variable.

    when load do begin
      me := currentSession();                 # `me` is the current session,
      n := currentNode();                     # `n` is the loaded node,
      n[me].seen := n[me].seen + 1            # and this is certain to run on every load:
    end                                       # so `seen` is a view counter.

The walk follows each call into its script. It never guesses wrong, only less: a variable that a
branch or loop may change is CHANGING from there on, and nothing inside either is `certain`.
"""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.values import CONSTANTS
from wsdm_adapt.model import LinkType


class _Abstract(Enum):
    """What is known of a value before the policy runs."""

    UNKNOWN = auto()
    CHANGING = auto()  # May differ from one round of the loop over `Nodes` to the next.
    NODES = auto()
    EACH_NODE = auto()  # The iterator of the activation's loop over `Nodes`.
    LOADED_NODE = auto()
    CURRENT_SESSION = auto()
    SESSION = auto()  # Some session, which may or may not be the current one.
    SESSIONS = auto()


class _AbstractLink(NamedTuple):
    """A session link, with the abstract value of its type."""

    type: object


_AbstractValue: TypeAlias = _Abstract | LinkType | _AbstractLink
_Environment: TypeAlias = dict[str, _AbstractValue]
_SCRATCH = "a scratch cell"
_SESSIONS = (_Abstract.CURRENT_SESSION, _Abstract.SESSION)


@dataclass
class PolicyAnalysis:
    """What is known of a policy before it runs, which lets a request skip work."""

    # View counters, and the writes that keep them. The history answers for those.
    counters: set[str] = field(default_factory=set)
    counting: set[s.Write] = field(default_factory=set)
    # PermanentLink types that every `load` clears.
    transient_types: set[LinkType] = field(default_factory=set)
    # Monitors that a loop registers alike on every node, with the names that hold that node.
    # One wildcard stands for them all.
    as_wildcard: dict[s.Monitor, frozenset[str]] = field(default_factory=dict)
    # The other loops that register on every node. They are run again for each later node.
    rerun_loops: set[s.Loop] = field(default_factory=set)
    # Monitors that only add to plain cells, and so count anonymous steps too.
    counting_monitors: set[s.Monitor] = field(default_factory=set)
    # The rules with which a request can do something that outlasts it.
    persistent_rules: list[s.Rule] = field(default_factory=list)
    # Whether one request can change what the next one of its session is shown.
    remembers: bool = False
    # Each cell name that may be read for any of `Sessions`, with the place where that session
    # stands: 0 for the owner, 1 for the first index.
    read_of_any_session: set[tuple[str, int]] = field(default_factory=set)


@dataclass(frozen=True)
class _RuleContext:
    """Where in the policy the walk stands."""

    event: str = ""  # Of the innermost monitor.
    # Whether this runs exactly once: in the activation, or else in each event.
    certain: bool = False
    loop: s.Loop | None = None  # The activation's loop over `Nodes` that this is in.
    monitor: s.Monitor | None = None


class _MonitorUse(NamedTuple):
    """One way in which a `monitor` statement is reached."""

    monitor: s.Monitor
    loop: s.Loop | None
    # The variables that hold its node, if it is registered alike on every node.
    holders: frozenset[str] | None


class _MonitorAction(NamedTuple):
    """Something that a monitor does."""

    monitor: s.Monitor
    rule: s.Rule
    # The abstract value of what it is done to.
    subject: object


def analyse(policy: s.PolicyTree, wildcards: dict[s.Monitor, str]) -> PolicyAnalysis:
    walker = _PolicyAnalyser(policy, wildcards)
    for clause in policy.clauses:
        walker.clause(clause)
    return walker.conclude()


class _PolicyAnalyser:
    """Walks a policy's rules, and gathers what `conclude` turns into a `PolicyAnalysis`."""

    def __init__(self, policy: s.PolicyTree, wildcards: dict[s.Monitor, str]) -> None:
        self._scripts = {script.name: script for script in policy.scripts}
        self._wildcards = wildcards
        self._found = PolicyAnalysis()
        # By name, each indexed write that is reached; None for one that is no plain count.
        self._indexed: dict[str, list[s.Write | None]] = {"views": []}
        self._not_from_zero: set[str] = set()
        self._registrations: list[_MonitorUse] = []
        self._rerun_loops: set[s.Loop] = set()
        self._effects: list[_MonitorAction] = []
        self._read_in_events: set[str] = set()
        self._walks_sessions = "Sessions" in s.names_in(policy)

    def clause(self, tree: s.Initialization | s.TriggerClause) -> None:
        context = _RuleContext(certain=isinstance(tree, s.Initialization))
        self._note_reads(tree, {}, context)
        self.rule(tree.body, {}, context)

    def rule(self, tree: s.Rule, known: _Environment, context: _RuleContext) -> None:
        self._note_reads(tree, known, context)
        match tree:
            case s.RuleBlock():
                for rule in tree.rules:
                    self.rule(rule, known, context)
            case s.Branch(condition=s.Literal(value=bool(always))):
                if always:
                    self.rule(tree.body, known, context)
            case s.Branch():
                inside = dict(known)
                self.rule(tree.body, inside, replace(context, certain=False))
                known.update(
                    {k: _Abstract.CHANGING for k, v in inside.items() if known.get(k) != v}
                )
            case s.Loop():
                self._loop(tree, known, context)
            case s.Call():
                script = self._scripts[tree.script]
                values = [
                    self._abstract_value(argument, known, context) for argument in tree.arguments
                ]
                self.rule(script.body, dict(zip(script.parameters, values, strict=True)), context)
            case s.Assign():
                known[tree.name] = self._abstract_value(tree.value, known, context)
            case s.Monitor():
                self._monitor(tree, known, context)
            case s.Write():
                self._write(tree, known, context)
            case s.Operation():
                self._operation(tree, known, context)
            case s.Declare():
                if tree.initial and not s.same(tree.initial, s.Literal(tree.at, 0.0)):
                    self._not_from_zero.add(tree.name)
                    self._effect(tree, context, self._abstract_value(tree.owner, known, context))

    def _abstract_value(
        self, tree: s.Expression | None, known: _Environment, context: _RuleContext
    ) -> _AbstractValue:
        """Return what is known of the expression's value at this point."""
        match tree:
            case s.Name(name="Sessions"):
                return _Abstract.SESSIONS
            case s.Name(name="Nodes"):
                return _Abstract.NODES
            case s.Name(name=name):
                constant = CONSTANTS.get(name)
                return (
                    constant
                    if isinstance(constant, LinkType)
                    else known.get(name, _Abstract.UNKNOWN)
                )
            case s.Apply(function="currentSession"):
                return _Abstract.CURRENT_SESSION
            case s.Apply(function="currentNode") if context.event == "load":
                return _Abstract.LOADED_NODE
            case (
                s.Step(kind="FILTER" | "SORT", source=source)
                | s.Apply(function="subset", arguments=(source, *_))
            ) if (
                self._abstract_value(source, known, context) is _Abstract.SESSIONS
                and not context.loop
            ):
                return _Abstract.SESSIONS
        return (
            _Abstract.CHANGING
            if context.loop and not isinstance(tree, s.Literal)
            else _Abstract.UNKNOWN
        )

    def _loop(self, tree: s.Loop, known: _Environment, context: _RuleContext) -> None:
        source = self._abstract_value(tree.source, known, context)
        for name in filter(None, map(s.assigned_by, s.walk(tree))):
            known[name] = _Abstract.CHANGING
        if (
            source is _Abstract.NODES
            and context.certain
            and not context.monitor
            and not context.loop
        ):
            self.rule(
                tree.body, known | {tree.variable: _Abstract.EACH_NODE}, replace(context, loop=tree)
            )
        else:
            member = (
                _Abstract.SESSION
                if source is _Abstract.SESSIONS and not context.loop
                else _Abstract.CHANGING
            )
            self.rule(tree.body, known | {tree.variable: member}, replace(context, certain=False))

    def _monitor(self, tree: s.Monitor, known: _Environment, context: _RuleContext) -> None:
        target = self._abstract_value(tree.target, known, context)
        self._effect(tree, context, target)
        copied = {name: known[name] for name in s.names_in(tree) if name in known}
        on_each = tree.event == "load" and target is _Abstract.EACH_NODE and context.certain
        holders = frozenset(name for name in copied if copied[name] is _Abstract.EACH_NODE)
        is_alike = on_each and _Abstract.CHANGING not in copied.values()
        self._registrations.append(_MonitorUse(tree, context.loop, holders if is_alike else None))
        if on_each and context.loop:
            self._rerun_loops.add(context.loop)

        # What was the current session or node at registration is just some session or node.
        later: dict[_AbstractValue, _AbstractValue] = {
            _Abstract.CURRENT_SESSION: _Abstract.SESSION,
            _Abstract.LOADED_NODE: _Abstract.UNKNOWN,
            _Abstract.EACH_NODE: _Abstract.LOADED_NODE if on_each else _Abstract.UNKNOWN,
        }
        inside = {name: later.get(value, value) for name, value in copied.items()}
        if tree.event == "load" and tree in self._wildcards:
            inside[self._wildcards[tree]] = _Abstract.LOADED_NODE
        on_all = not context.loop and (tree.target is None or tree in self._wildcards)
        is_certain = context.certain and not context.monitor and (on_each or on_all)
        within = _RuleContext(tree.event, certain=is_certain and not tree.condition, monitor=tree)
        self._note_reads(tree, inside, within)
        self.rule(tree.body, inside, within)

    def _write(self, tree: s.Write, known: _Environment, context: _RuleContext) -> None:
        owner = self._abstract_value(tree.cell.owner, known, context)
        indexes = [self._abstract_value(index, known, context) for index in tree.cell.indexes]
        if len(indexes) == 1:
            counts = (
                context.certain
                and (owner, indexes[0]) == (_Abstract.LOADED_NODE, _Abstract.CURRENT_SESSION)
                and s.same(s.increment_of(tree), s.Literal(tree.at, 1.0))
            )
            self._indexed.setdefault(tree.cell.name, []).append(tree if counts else None)
        is_scratch = indexes and owner in _SESSIONS and _Abstract.SESSION in (owner, *indexes)
        self._effect(tree, context, _SCRATCH if is_scratch else owner)

    def _operation(self, tree: s.Operation, known: _Environment, context: _RuleContext) -> None:
        values = [self._abstract_value(argument, known, context) for argument in tree.arguments]
        result: _AbstractValue = (
            _AbstractLink(values[0]) if tree.name == "addSessionLink" else _Abstract.CHANGING
        )
        is_on_link = tree.name.endswith(("SessionLink", "SessionLinks"))
        if tree.name == "clearSessionLinks" and context.event == "load" and context.certain:
            kind, session = values
            if isinstance(kind, LinkType) and session is _Abstract.CURRENT_SESSION:
                self._found.transient_types.add(kind)
        self._effect(tree, context, _AbstractLink(values[0]) if is_on_link else None)
        if tree.result:
            known[tree.result] = result

    def _effect(self, tree: s.Rule, context: _RuleContext, subject: object) -> None:
        if context.monitor:
            self._effects.append(_MonitorAction(context.monitor, tree, subject))

    def _note_reads(self, tree: s.Syntax, known: _Environment, context: _RuleContext) -> None:
        """Note the cells that the tree's own expressions read, leaving aside its inner rules."""
        parts = list(s.children(tree))
        if isinstance(tree, s.Write):
            # Adding to a cell shows nobody what it held.
            parts = [*s.children(tree.cell), s.increment_of(tree) or tree.value]
        elif isinstance(tree, s.Cell):
            self._note_cell(tree, known, context)
        for part in parts:
            if isinstance(tree, s.Step) and part is tree.body:
                self._note_reads(part, known | {tree.variable: _Abstract.CHANGING}, context)
            elif isinstance(part, s.Expression):
                self._note_reads(part, known, context)

    def _note_cell(self, cell: s.Cell, known: _Environment, context: _RuleContext) -> None:
        if context.monitor:
            self._read_in_events.add(cell.name)
        for position, part in enumerate((cell.owner, *cell.indexes)):
            if (
                self._walks_sessions
                and self._abstract_value(part, known, context) is not _Abstract.CURRENT_SESSION
            ):
                self._found.read_of_any_session.add((cell.name, position))

    def conclude(self) -> PolicyAnalysis:
        found = self._found
        for name, writes in self._indexed.items():
            if len(writes) <= 1 and None not in writes and name not in self._not_from_zero:
                found.counters.add(name)
                found.counting.update(filter(None, writes))
        self._conclude_loops()
        effects = [effect for effect in self._effects if effect.rule not in found.counting]
        do_more = {effect.monitor for effect in effects if not _only_counts(effect.rule)}
        found.counting_monitors = {effect.monitor for effect in effects} - do_more
        found.persistent_rules = [
            effect.rule for effect in effects if not self._is_transient(effect.subject)
        ]
        found.remembers = any(map(self._is_read_later, found.persistent_rules))
        return found

    def _conclude_loops(self) -> None:
        """Decide which monitors become wildcards, and which loops are rerun for later nodes.

        A loop's monitors become wildcards all together or not at all, to keep their order.
        """
        ways: dict[s.Monitor, set[frozenset[str] | None]] = {}
        for monitor, _, holders in self._registrations:
            ways.setdefault(monitor, set()).add(holders)
        unlike = {monitor for monitor, each in ways.items() if None in each or len(each) > 1}
        while True:
            mixed = {loop for monitor, loop, _ in self._registrations if loop and monitor in unlike}
            more = {monitor for monitor, loop, _ in self._registrations if loop in mixed}
            if more <= unlike:
                break
            unlike |= more
        self._found.rerun_loops = self._rerun_loops & mixed
        for monitor, _, holders in self._registrations:
            if holders and monitor not in unlike:
                self._found.as_wildcard[monitor] = holders

    def _is_transient(self, subject: object) -> bool:
        """Return whether an effect on this subject is gone by the next request."""
        if isinstance(subject, _AbstractLink):
            return subject.type in self._found.transient_types
        return subject is _SCRATCH

    def _is_read_later(self, rule: s.Rule) -> bool:
        """Return whether the rule can change what a later request is shown."""
        if isinstance(rule, s.Write):
            return rule.cell.name in {"score", "reason", "emphasis", *self._read_in_events}
        return not (isinstance(rule, s.Operation) and rule.name == "alert")


def _only_counts(rule: s.Rule) -> bool:
    """Return whether the rule only declares a cell, or adds to one that has no index."""
    if isinstance(rule, s.Write):
        return not rule.cell.indexes and s.increment_of(rule) is not None
    return isinstance(rule, s.Declare)
