"""Finds, before a policy runs, the nodes and recommenders that it names and the site lacks."""

from collections.abc import Iterator, Sequence

from wsdm_adapt.asl import syntax as s
from wsdm_adapt.asl.errors import LoadError, RunError, nearest
from wsdm_adapt.asl.natives.recommenders import require_recommender
from wsdm_adapt.asl.program import Program
from wsdm_adapt.asl.run import SiteData

_RECOMMENDER_FUNCTIONS = ("recommended", "score")
# By the function that looks an element up, the natives that make it or ask whether it is there.
_EXCUSES = {"node": ("addNode", "node?"), "page": ("addPage",), "chunk": (), "audience": ()}


def check_site_names(programs: Sequence[Program], site: SiteData) -> None:
    """Raise LoadError at the first literal name whose look-up is certain to fail on this site."""
    calls = [call for program in programs for call in _calls(program.tree)]
    mentioned = {(native, name) for _, native, name in calls}
    for at, native, name in calls:
        if name is None:
            continue
        if native in _RECOMMENDER_FUNCTIONS:
            try:
                require_recommender(site, name)
            except RunError as error:
                raise LoadError(error.cause, at) from None
        elif native in _EXCUSES and getattr(site.model, native)(name) is None:
            # A name that is worked out may be any, but hardly a URL.
            spellings = [name] if name.startswith("/") else [name, None]
            if not any(
                (other, each) in mentioned for other in _EXCUSES[native] for each in spellings
            ):
                hint = nearest(name, site.model.node_ids) if native == "node" else ""
                raise LoadError(f'there is no {native} "{name[:200]}"{hint}', at)


def _calls(tree: s.Syntax) -> Iterator[tuple[s.Position, str, str | None]]:
    """Yield each call that can be reached, with its first argument if that is a literal string."""
    if isinstance(tree, s.Branch) and _is_false(tree.condition):
        return
    if isinstance(tree, s.Apply | s.Operation) and tree.arguments:
        first = tree.arguments[0]
        name = first.value if isinstance(first, s.Literal) else None
        native = tree.function if isinstance(tree, s.Apply) else tree.name
        yield tree.at, native, name if isinstance(name, str) else None
    for child in s.children(tree):
        yield from _calls(child)


def _is_false(condition: s.Syntax) -> bool:
    """Return whether a condition never holds, as when a parameter turns a rule off."""
    match condition:
        case s.Literal(value=False) | s.Not(operand=s.Literal(value=True)):
            return True
        case s.Logic(operator=operator, left=left, right=right):
            return (any if operator == "AND" else all)(map(_is_false, (left, right)))
    return False
