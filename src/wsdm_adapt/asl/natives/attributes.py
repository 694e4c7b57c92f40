"""Natives that read a node's attributes, and the time. A time is in seconds since 1970."""

from datetime import datetime

from wsdm_adapt.asl.errors import RunError
from wsdm_adapt.asl.natives.table import function
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import Node, Set, Value
from wsdm_adapt.text.attributes import AttributeValue
from wsdm_adapt.text.dates import read_date


def _known(run: Run, node: Node, name: str) -> AttributeValue:
    """Return an attribute, or None if the node does not have it."""
    index = run.index_of(node)
    if name == "title":
        return run.model.titles[index]
    value = run.snapshot.attributes[index].get(name)
    return None if value in ("", ()) else value


@function("attribute")
def attribute(run: Run, node: Node, name: str, otherwise: float | str | bool | Set) -> Value:
    value = _known(run, node, name)
    if isinstance(value, datetime):
        return value.timestamp()
    if isinstance(value, tuple):
        return Set(value)
    return otherwise if value is None else value


@function("has?")
def has(run: Run, node: Node, name: str) -> bool:
    return _known(run, node, name) is not None


@function("has?")
def has_label(run: Run, node: Node, name: str, label: str) -> bool:
    """Return whether the attribute is this text, or a list that has it, in any case."""
    value = _known(run, node, name)
    texts = value if isinstance(value, tuple) else [value] if isinstance(value, str) else []
    return label.casefold() in map(str.casefold, texts)


@function("available?")
def is_available(run: Run, node: Node) -> bool:
    """Return whether the node is not known to be sold out."""
    return _known(run, node, "available") is not False


@function("currentTime")
def current_time(run: Run) -> float:
    """Return the time, which stays the same throughout a run."""
    run.reads_live_data = True
    moment: float = run.memo.setdefault(current_time, run.snapshot.clock())
    return moment


@function("date")
def date(run: Run, text: str) -> float:
    if (moment := read_date(text)) is None:
        raise RunError(f'"{text[:200]}" is not a date such as "2025-03-31"')
    return moment.timestamp()
