"""Recognises a policy that only hands on a recommender's picks, as the default one does.

    when load do begin
      clearSessionLinks(navigationAid, currentSession());
      addSessionLinks(navigationAid, currentSession(), currentNode(),
                      recommended("blend", blockSize()))
    end

A request can ask that recommender itself, and need not start a run. Parameters have been filled in
by now, so the rules may also stand in scripts, and under conditions that are settled.
"""

from collections.abc import Iterator, Mapping, Sequence

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.program import Program
from wsdm_adapt.asl.values import CONSTANTS


def forwarded_recommender(programs: Sequence[Program]) -> str | None:
    """Return the recommender's name, if filling the block from it is all that a view does."""
    monitors = [
        (program, tree)
        for program in programs
        for tree in s.walk(program.tree)
        if isinstance(tree, s.Monitor)
    ]
    match monitors:
        case [(program, s.Monitor(event="load", target=None, condition=None, body=body))]:
            match [_as_term(rule, known) for rule, known in _in_order(program, body, {})]:
                case [
                    ["clearSessionLinks", cleared, ["currentSession"]],
                    [
                        "addSessionLinks",
                        added,
                        ["currentSession"],
                        ["currentNode"],
                        ["recommended", str(name), ["blockSize"]],
                    ],
                ] if cleared is added is CONSTANTS["navigationAid"]:
                    return name
    return None


def _in_order(
    program: Program, rule: s.Rule, known: Mapping[str, object]
) -> Iterator[tuple[s.Rule, Mapping[str, object]]]:
    """Yield the rules that run, each with what its script was given."""
    match rule:
        case s.RuleBlock():
            for each in rule.rules:
                yield from _in_order(program, each, known)
        case s.Branch(condition=s.Literal(value=bool(holds))):
            yield from _in_order(program, rule.body, known) if holds else ()
        case s.Call() if all(isinstance(each, s.Literal) for each in rule.arguments):
            script = program.scripts[rule.script]
            given = (_as_term(each, known) for each in rule.arguments)
            known = dict(zip(script.parameters, given, strict=True))
            yield from _in_order(program, script.body, known)
        case _:
            yield rule, known


def _as_term(tree: s.Syntax, known: Mapping[str, object]) -> object:
    """Return a call as a list of its name and arguments, a constant as its value, or else None."""
    match tree:
        case s.Operation(name=name) | s.Apply(function=name):
            return [name, *(_as_term(each, known) for each in tree.arguments)]
        case s.Literal():
            return tree.value
        case s.Name():
            return CONSTANTS.get(tree.name, known.get(tree.name))
    return None
