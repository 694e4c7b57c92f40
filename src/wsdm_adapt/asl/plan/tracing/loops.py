"""Turns the trace of one round into the whole loop's variables, cells and effects."""

from collections.abc import Mapping
from functools import cache

from wsdm_adapt.asl.plan.formulas import algebra as a
from wsdm_adapt.asl.plan.formulas.budget import Unplannable
from wsdm_adapt.asl.plan.formulas.cases import prune
from wsdm_adapt.asl.plan.formulas.sets import Part
from wsdm_adapt.asl.plan.formulas.terms import TRUE, Kind, Term, new_hole, unknown
from wsdm_adapt.asl.plan.tracing.recurrences import Recurrence, Solver, increase
from wsdm_adapt.asl.plan.tracing.scope import CellAddress, Effect, PendingWrite, Scope


def close(
    part: Part, outer: Scope, inner: Scope, variables: Mapping[Term, Recurrence]
) -> dict[Term, Term]:
    """Add the loop's cells and effects to `outer`, and return each hole's value after the loop."""
    axis, this_round = part.axis, inner.round
    assert axis and this_round
    _require_no_aliasing(inner)

    # A cell that is the same in every round is carried like a variable. The others are written.
    carried = {address: cell for address, cell in inner.cells.items() if axis not in address.axes}
    effects = inner.effects + [
        as_effect(address, cell, this_round.holes.get(address))
        for address, cell in inner.cells.items()
        if address not in carried
    ]
    recurrences = dict(variables)
    for address, cell in carried.items():
        initial = outer.cell(address)
        hole = this_round.holes.setdefault(address, new_hole(address.kind, address.name))
        if initial.kind is not hole.kind or cell.value.kind is not hole.kind:
            raise Unplannable(f"`{address.name}` holds values of several types")
        recurrences[hole] = Recurrence(initial, cell.value)
    only_read = {hole.data: x for x, hole in this_round.holes.items() if x not in carried}

    @cache
    def fill_reads(term: Term) -> Term:
        """Replace the holes of cells that are not carried with what those cells held."""
        if not term.holes:
            return term
        term = a.rebuild(term, map(fill_reads, term.args))
        if term.op == "hole" and term.data in only_read:
            # Its parts are the hole's own, as an axis among them may have been renamed since.
            return _before_round(only_read[term.data]._replace(parts=term.args), axis, outer, inner)
        return term

    recurrences = {hole: r._replace(update=fill_reads(r.update)) for hole, r in recurrences.items()}
    solver = Solver(axis, part.is_ordered, recurrences)
    solver.solve()
    fill_solved = a.substitution(solver.during)

    def resolve(term: Term) -> Term:
        # Twice, since the length of a set resolves to a counter, and then the counter does.
        term = fill_solved(fill_solved(fill_reads(term)))
        if left := term.holes & recurrences.keys():
            name = min(hole.data.name for hole in left)
            raise Unplannable(f"what it does for one member depends on the `{name}` of the last")
        return term

    for address, cell in carried.items():
        if any(each.holes & recurrences.keys() for each in address.parts):
            raise Unplannable(f"which `{address.name}` it writes depends on the round before")
        final = solver.final[this_round.holes[address]]
        written = a.exists(axis, resolve(cell.written))
        assign(outer, address, cell._replace(value=final, written=written))
    for effect in effects:
        _add_effect(outer, effect.mapped(resolve), part)
    outer.changed += inner.changed
    outer.changed_links = inner.changed_links
    return solver.final


def _require_no_aliasing(scope: Scope) -> None:
    """Raise Unplannable if two writes of one round may hit the same cell.

    They are done apart from each other, so none may undo another.
    """
    writes = [(x.address, x.action) for x in scope.effects if x.address and x.address.parts]
    for place, (address, _) in enumerate(writes):
        aliases = [
            action for x, action in writes[:place] + writes[place + 1 :] if x.may_be(address)
        ]
        if any(map(address.may_be, scope.cells)) or set(aliases) - {"add"}:
            raise _aliasing_error(address)


def _before_round(address: CellAddress, axis: Term, outer: Scope, inner: Scope) -> Term:
    """Return what a cell holds as a round starts.

    A cell that only this round writes still holds what it did before the loop.
    """
    aliases = [other for other in (*inner.cells, *inner.changed) if address.may_be(other)]
    if not aliases or (aliases == [address] and address in inner.cells and axis in address.parts):
        return outer.cell(address)
    return unknown(address.kind, f"one round may read a `{address.name}` that another writes")


def _add_effect(outer: Scope, effect: Effect, part: Part) -> None:
    """Make one round's effect the whole loop's. An effect can run along only one axis."""
    axis, address = part.axis, effect.address
    assert axis
    depends = any(axis in term.axes for term in effect.args)
    if effect.action == "declare" and not depends and effect.axis is None:
        outer.effects.append(effect._replace(guard=a.exists(axis, effect.guard)))
        return
    if effect.axis is None and (part.is_ordered or (address and axis in address.parts)):
        effect = effect._replace(axis=axis)
    elif effect.action == "add" and address and axis not in address.axes:
        # The loops change places: each cell gets the sum of what all rounds would add to it.
        total = a.reduction("sum", axis, effect.guard, effect.args[-1])
        effect = effect._replace(args=(*address.parts, total), guard=a.exists(axis, effect.guard))
    else:
        raise Unplannable("it has effects in an inner loop", effect.at)
    if address and address.parts:
        if any(map(address.may_be, outer.cells)):
            raise _aliasing_error(address)
        outer.changed += (address,)
    outer.effects.append(effect)


def assign(scope: Scope, address: CellAddress, cell: PendingWrite) -> None:
    """Note a write to a cell, on top of any earlier one."""
    if any(other != address and other.may_be(address) for other in scope.cells):
        raise _aliasing_error(address)
    if earlier := scope.cells.get(address):
        written = a.either(cell.written, earlier.written)
        # What is added to a value that has just been set is no count that workers must merge.
        is_set = earlier.written is TRUE and earlier.ways == {"write"}
        cell = cell._replace(written=written, ways=earlier.ways | (set() if is_set else cell.ways))
    scope.cells[address] = cell


def as_effect(address: CellAddress, cell: PendingWrite, before: Term | None) -> Effect:
    """Return the one write that does what all assignments to the cell did.

    The cell held `before` till then.
    """
    hole = new_hole(address.kind, address.name)
    value = prune(a.substitute(cell.value, before, hole) if before else cell.value, cell.written)
    if cell.ways == {"add"}:
        step = increase(value, hole) if address.kind is Kind.NUMBER else None
        if not step and value.op == "+" and value.args[0] is hole and before:
            step = a.substitute(value.args[1], hole, before)
        if not step:
            raise Unplannable(f"what it adds to `{address.name}` depends on that cell", cell.at)
        return Effect("add", (*address.parts, step), cell.at, cell.written, address=address)
    is_shared = all(part.kind not in (Kind.SESSION, Kind.ME) for part in address.parts)
    if "add" in cell.ways and is_shared and hole in value.holes:
        raise Unplannable(f"it both sets and adds to `{address.name}`", cell.at)
    value = a.substitute(value, hole, before) if before else value
    return Effect("write", (*address.parts, value), cell.at, cell.written, address=address)


def _aliasing_error(address: CellAddress) -> Unplannable:
    return Unplannable(f"it writes `{address.name}` in two places that may be the same cell")
