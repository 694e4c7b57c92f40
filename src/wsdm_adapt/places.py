"""Where a block goes, in a form that a scan of the page's bytes can follow without a tree.

A place is a few opening tags to pass in order. The block goes at the end of the last one's
element, before it or after it.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Self

from cssselect import HTMLTranslator, SelectorError, parse, parser

MARKER = "<!-- wsdm-adapt -->"
MARKER_PATTERN = re.compile(rb"<!--\s{0,8}wsdm-adapt\s{0,8}-->", re.IGNORECASE)

ATTRIBUTE_NAME = r"[a-z][a-z0-9_]{0,39}"
ATTRIBUTE_NAME_RULE = (
    'a name is up to 40 lower-case letters, digits and "_", and starts with a letter'
)

Position = Literal["end", "before", "after"]

_PREFIXES = {"class": ".", "id": "#"}
_WORD = re.compile(r"#?[\w-]+")
_ID = re.compile(r"#?\w[^\s<>\"'#\[(]*")


class AttributeSelector(NamedTuple):
    """Where the owner says that pages have an attribute: one key of [attributes]."""

    name: str
    selector: str
    attribute: str = ""
    type: str = "text"
    value: bool | float | str | None = None


class Selectors(NamedTuple):
    """The owner's settings that bear on how a page is read."""

    # The CSS selector of [block] place, or "".
    place: str = ""
    attributes: tuple[AttributeSelector, ...] = ()


NO_SELECTORS = Selectors()


class TagStep(NamedTuple):
    """An opening tag to look for, from where the step before it ended."""

    # Empty for a tag of any name.
    tag: str = ""
    # Names and values. `class` must list its value, and None fits any value.
    attributes: tuple[tuple[str, str | None], ...] = ()
    # How many such tags to pass over first.
    skip: int = 0
    # Whether the later steps are looked for only until this element ends.
    encloses: bool = False

    @classmethod
    def from_list(cls, fields: list[Any]) -> Self:
        """Return the step that JSON has made into lists."""
        tag, attributes, *rest = fields
        return cls(tag, tuple(map(tuple, attributes)), *rest)


# The first <main> or role="main" that is not hidden.
MAIN = TagStep("main", (("role", "main"),), encloses=True)


class Place(NamedTuple):
    """A block's place. With no steps, it is the end of the body."""

    steps: tuple[TagStep, ...] = (MAIN,)
    position: Position | Literal["marker"] = "end"
    # Whether a page that lacks it gets no block. Otherwise the block ends what encloses it.
    is_required: bool = False

    def to_json(self) -> str:
        return json.dumps(self, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        steps, *rest = json.loads(text)
        return cls(tuple(map(TagStep.from_list, steps)), *rest)


NOWHERE = Place((), is_required=True)


def as_selector(place: str) -> str:
    """Return `[block] place` as a CSS selector. A bare word is an id."""
    if _WORD.fullmatch(place) or (_ID.fullmatch(place) and not is_selector(place)):
        escaped = place.removeprefix("#").replace("\\", "\\\\")
        return f'[id="{escaped}"]'
    return place


def is_selector(text: str) -> bool:
    """Return whether this is a CSS selector that can be tried on a page's tree."""
    try:
        HTMLTranslator().css_to_xpath(text)
    except SelectorError:
        return False
    return True


def places_for(selector: str, position: Position) -> list[Place]:
    """Return a place for each part of a selector list that a scan can follow.

    A scan takes a child for any descendant. It cannot follow siblings, pseudo-classes or tests on
    part of a value, so those need the page's tree.
    """
    paths = (_steps(each.parsed_tree) for each in parse(selector))
    return [Place(steps, position, is_required=True) for steps in paths if steps]


def names_needed(selector: str) -> list[set[str]]:
    """Return, for each part of a selector list, the tags, ".classes" and "#ids" that it names."""
    return [set(_names(each.parsed_tree)) for each in parse(selector)]


def _names(tree: parser.Tree) -> Iterator[str]:
    if isinstance(tree, parser.Element):
        yield from [tree.element.lower()] if tree.element else []
        return
    yield from _names(tree.selector)
    if isinstance(tree, parser.CombinedSelector):
        yield from _names(tree.subselector)
    elif (attribute := _attribute(tree)) and attribute[0] in _PREFIXES and attribute[1]:
        yield _PREFIXES[attribute[0]] + attribute[1]


def _steps(tree: parser.Tree) -> tuple[TagStep, ...] | None:
    if isinstance(tree, parser.Element):
        return (TagStep((tree.element or "").lower(), encloses=True),)
    if isinstance(tree, parser.CombinedSelector) and tree.combinator in (" ", ">"):
        outer, inner = _steps(tree.selector), _steps(tree.subselector)
        return outer + inner if outer and inner else None
    if (attribute := _attribute(tree)) and (steps := _steps(tree.selector)):
        return (steps[0]._replace(attributes=(*steps[0].attributes, attribute)),)
    return None


def _attribute(tree: parser.Tree) -> tuple[str, str | None] | None:
    """Return the test that a selector ends with, if a step can make it."""
    if isinstance(tree, parser.Class):
        return "class", tree.class_name
    if isinstance(tree, parser.Hash):
        return "id", tree.id
    if isinstance(tree, parser.Attrib) and tree.operator == "exists":
        return tree.attrib.lower(), None
    # A step cannot ask for the whole of `class`.
    if isinstance(tree, parser.Attrib) and tree.operator == "=" and tree.attrib != "class":
        return tree.attrib.lower(), tree.value.value if tree.value else None
    return None
