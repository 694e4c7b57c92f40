"""What a policy is sure to do, found by walking it with a guess at each variable's value.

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


class _Is(Enum):
    UNKNOWN = auto()
    CHANGING = auto()  # May differ from one round of the loop over `Nodes` to the next.
    NODES = auto()
    EACH_NODE = auto()  # The iterator of the activation's loop over `Nodes`.
    LOADED_NODE = auto()
    CURRENT_SESSION = auto()
    SESSION = auto()  # Some session, which may or may not be the current one.
    SESSIONS = auto()


class _Offer(NamedTuple):
    """A session link, with the guess at its type."""

    type: object


_Guess: TypeAlias = _Is | LinkType | _Offer
_Known: TypeAlias = dict[str, _Guess]
_SCRATCH = "a scratch cell"
_SESSIONS = (_Is.CURRENT_SESSION, _Is.SESSION)


@dataclass
class Findings:
    # View counters, and the writes that keep them. The history answers for those.
    counters: set[str] = field(default_factory=set)
    counting: set[s.Write] = field(default_factory=set)
    # PermanentLink types that every `load` clears.
    passing_types: set[LinkType] = field(default_factory=set)
    # Monitors that a loop registers alike on every node, with the names that hold that node.
    # One wildcard stands for them all.
    alike: dict[s.Monitor, frozenset[str]] = field(default_factory=dict)
    # The other loops that register on every node. They are run again for each later node.
    covering: set[s.Loop] = field(default_factory=set)
    # Monitors that only add to plain cells, and so count anonymous steps too.
    tallies: set[s.Monitor] = field(default_factory=set)
    # The rules with which a request can do something that outlasts it.
    lasting: list[s.Rule] = field(default_factory=list)
    # Whether one request can change what the next one of its session is shown.
    remembers: bool = False
    # Each cell name that may be read for any of `Sessions`, with the place where that session
    # stands: 0 for the owner, 1 for the first index.
    read_of_any_session: set[tuple[str, int]] = field(default_factory=set)


@dataclass(frozen=True)
class _Place:
    event: str = ""  # Of the innermost monitor.
    # Whether this runs exactly once: in the activation, or else in each event.
    certain: bool = False
    loop: s.Loop | None = None  # The activation's loop over `Nodes` that this is in.
    monitor: s.Monitor | None = None


class _Registration(NamedTuple):
    """One way in which a `monitor` statement is reached."""

    monitor: s.Monitor
    loop: s.Loop | None
    # The variables that hold its node, if it is registered alike on every node.
    holders: frozenset[str] | None


class _Effect(NamedTuple):
    """Something that a monitor does."""

    monitor: s.Monitor
    rule: s.Rule
    # The guess at what it is done to.
    subject: object


def analyse(policy: s.Policy, wildcards: dict[s.Monitor, str]) -> Findings:
    walker = _Walker(policy, wildcards)
    for clause in policy.clauses:
        walker.clause(clause)
    return walker.conclude()


class _Walker:
    def __init__(self, policy: s.Policy, wildcards: dict[s.Monitor, str]) -> None:
        self._scripts = {script.name: script for script in policy.scripts}
        self._wildcards = wildcards
        self._found = Findings()
        # By name, each indexed write that is reached; None for one that is no plain count.
        self._indexed: dict[str, list[s.Write | None]] = {"views": []}
        self._not_from_zero: set[str] = set()
        self._registrations: list[_Registration] = []
        self._covering: set[s.Loop] = set()
        self._effects: list[_Effect] = []
        self._read_in_events: set[str] = set()
        self._walks_sessions = "Sessions" in s.names_in(policy)

    def clause(self, tree: s.Initialization | s.Trigger) -> None:
        place = _Place(certain=isinstance(tree, s.Initialization))
        self._note_reads(tree, {}, place)
        self.rule(tree.body, {}, place)

    def rule(self, tree: s.Rule, known: _Known, place: _Place) -> None:
        self._note_reads(tree, known, place)
        match tree:
            case s.Block():
                for rule in tree.rules:
                    self.rule(rule, known, place)
            case s.Branch(condition=s.Literal(value=bool(always))):
                if always:
                    self.rule(tree.body, known, place)
            case s.Branch():
                inside = dict(known)
                self.rule(tree.body, inside, replace(place, certain=False))
                known.update({k: _Is.CHANGING for k, v in inside.items() if known.get(k) != v})
            case s.Loop():
                self._loop(tree, known, place)
            case s.Call():
                script = self._scripts[tree.script]
                values = [self._guess(argument, known, place) for argument in tree.arguments]
                self.rule(script.body, dict(zip(script.parameters, values, strict=True)), place)
            case s.Assign():
                known[tree.name] = self._guess(tree.value, known, place)
            case s.Monitor():
                self._monitor(tree, known, place)
            case s.Write():
                self._write(tree, known, place)
            case s.Operation():
                self._operation(tree, known, place)
            case s.Declare():
                if tree.initial and not s.same(tree.initial, s.Literal(tree.at, 0.0)):
                    self._not_from_zero.add(tree.name)
                    self._effect(tree, place, self._guess(tree.owner, known, place))

    def _guess(self, tree: s.Expression | None, known: _Known, place: _Place) -> _Guess:
        match tree:
            case s.Name(name="Sessions"):
                return _Is.SESSIONS
            case s.Name(name="Nodes"):
                return _Is.NODES
            case s.Name(name=name):
                constant = CONSTANTS.get(name)
                return constant if isinstance(constant, LinkType) else known.get(name, _Is.UNKNOWN)
            case s.Apply(function="currentSession"):
                return _Is.CURRENT_SESSION
            case s.Apply(function="currentNode") if place.event == "load":
                return _Is.LOADED_NODE
            case (
                s.Step(kind="FILTER" | "SORT", source=source)
                | s.Apply(function="subset", arguments=(source, *_))
            ) if self._guess(source, known, place) is _Is.SESSIONS and not place.loop:
                return _Is.SESSIONS
        return _Is.CHANGING if place.loop and not isinstance(tree, s.Literal) else _Is.UNKNOWN

    def _loop(self, tree: s.Loop, known: _Known, place: _Place) -> None:
        source = self._guess(tree.source, known, place)
        for name in filter(None, map(s.assigned_by, s.walk(tree))):
            known[name] = _Is.CHANGING
        if source is _Is.NODES and place.certain and not place.monitor and not place.loop:
            self.rule(tree.body, known | {tree.variable: _Is.EACH_NODE}, replace(place, loop=tree))
        else:
            member = _Is.SESSION if source is _Is.SESSIONS and not place.loop else _Is.CHANGING
            self.rule(tree.body, known | {tree.variable: member}, replace(place, certain=False))

    def _monitor(self, tree: s.Monitor, known: _Known, place: _Place) -> None:
        target = self._guess(tree.target, known, place)
        self._effect(tree, place, target)
        copied = {name: known[name] for name in s.names_in(tree) if name in known}
        on_each = tree.event == "load" and target is _Is.EACH_NODE and place.certain
        holders = frozenset(name for name in copied if copied[name] is _Is.EACH_NODE)
        is_alike = on_each and _Is.CHANGING not in copied.values()
        self._registrations.append(_Registration(tree, place.loop, holders if is_alike else None))
        if on_each and place.loop:
            self._covering.add(place.loop)

        # What was the current session or node at registration is just some session or node.
        later: dict[_Guess, _Guess] = {
            _Is.CURRENT_SESSION: _Is.SESSION,
            _Is.LOADED_NODE: _Is.UNKNOWN,
            _Is.EACH_NODE: _Is.LOADED_NODE if on_each else _Is.UNKNOWN,
        }
        inside = {name: later.get(guess, guess) for name, guess in copied.items()}
        if tree.event == "load" and tree in self._wildcards:
            inside[self._wildcards[tree]] = _Is.LOADED_NODE
        on_all = not place.loop and (tree.target is None or tree in self._wildcards)
        is_certain = place.certain and not place.monitor and (on_each or on_all)
        within = _Place(tree.event, certain=is_certain and not tree.condition, monitor=tree)
        self._note_reads(tree, inside, within)
        self.rule(tree.body, inside, within)

    def _write(self, tree: s.Write, known: _Known, place: _Place) -> None:
        owner = self._guess(tree.cell.owner, known, place)
        indexes = [self._guess(index, known, place) for index in tree.cell.indexes]
        if len(indexes) == 1:
            counts = (
                place.certain
                and (owner, indexes[0]) == (_Is.LOADED_NODE, _Is.CURRENT_SESSION)
                and s.same(s.increment_of(tree), s.Literal(tree.at, 1.0))
            )
            self._indexed.setdefault(tree.cell.name, []).append(tree if counts else None)
        is_scratch = indexes and owner in _SESSIONS and _Is.SESSION in (owner, *indexes)
        self._effect(tree, place, _SCRATCH if is_scratch else owner)

    def _operation(self, tree: s.Operation, known: _Known, place: _Place) -> None:
        values = [self._guess(argument, known, place) for argument in tree.arguments]
        result: _Guess = _Offer(values[0]) if tree.name == "addSessionLink" else _Is.CHANGING
        is_on_link = tree.name.endswith(("SessionLink", "SessionLinks"))
        if tree.name == "clearSessionLinks" and place.event == "load" and place.certain:
            kind, session = values
            if isinstance(kind, LinkType) and session is _Is.CURRENT_SESSION:
                self._found.passing_types.add(kind)
        self._effect(tree, place, _Offer(values[0]) if is_on_link else None)
        if tree.result:
            known[tree.result] = result

    def _effect(self, tree: s.Rule, place: _Place, subject: object) -> None:
        if place.monitor:
            self._effects.append(_Effect(place.monitor, tree, subject))

    def _note_reads(self, tree: s.Syntax, known: _Known, place: _Place) -> None:
        """Of the tree's own expressions, leaving aside the rules inside it."""
        parts = list(s.children(tree))
        if isinstance(tree, s.Write):
            # Adding to a cell shows nobody what it held.
            parts = [*s.children(tree.cell), s.increment_of(tree) or tree.value]
        elif isinstance(tree, s.Cell):
            self._note_cell(tree, known, place)
        for part in parts:
            if isinstance(tree, s.Step) and part is tree.body:
                self._note_reads(part, known | {tree.variable: _Is.CHANGING}, place)
            elif isinstance(part, s.Expression):
                self._note_reads(part, known, place)

    def _note_cell(self, cell: s.Cell, known: _Known, place: _Place) -> None:
        if place.monitor:
            self._read_in_events.add(cell.name)
        for position, part in enumerate((cell.owner, *cell.indexes)):
            if self._walks_sessions and self._guess(part, known, place) is not _Is.CURRENT_SESSION:
                self._found.read_of_any_session.add((cell.name, position))

    def conclude(self) -> Findings:
        found = self._found
        for name, writes in self._indexed.items():
            if len(writes) <= 1 and None not in writes and name not in self._not_from_zero:
                found.counters.add(name)
                found.counting.update(filter(None, writes))
        self._conclude_loops()
        effects = [effect for effect in self._effects if effect.rule not in found.counting]
        do_more = {effect.monitor for effect in effects if not _only_counts(effect.rule)}
        found.tallies = {effect.monitor for effect in effects} - do_more
        found.lasting = [effect.rule for effect in effects if not self._is_passing(effect.subject)]
        found.remembers = any(map(self._is_read_later, found.lasting))
        return found

    def _conclude_loops(self) -> None:
        """A loop's monitors become wildcards all together or not at all, to keep their order."""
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
        self._found.covering = self._covering & mixed
        for monitor, _, holders in self._registrations:
            if holders and monitor not in unlike:
                self._found.alike[monitor] = holders

    def _is_passing(self, subject: object) -> bool:
        if isinstance(subject, _Offer):
            return subject.type in self._found.passing_types
        return subject is _SCRATCH

    def _is_read_later(self, rule: s.Rule) -> bool:
        if isinstance(rule, s.Write):
            return rule.cell.name in {"score", "reason", "emphasis", *self._read_in_events}
        return not (isinstance(rule, s.Operation) and rule.name == "alert")


def _only_counts(rule: s.Rule) -> bool:
    if isinstance(rule, s.Write):
        return not rule.cell.indexes and s.increment_of(rule) is not None
    return isinstance(rule, s.Declare)
