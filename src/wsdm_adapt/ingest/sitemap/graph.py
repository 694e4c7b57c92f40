"""Reads a WSDM graph: nodes nested in the links that lead to them."""

import logging
from dataclasses import dataclass, replace
from urllib.parse import quote

from wsdm_adapt.errors import did_you_mean
from wsdm_adapt.ingest.sitemap.document import Document, Element, Location, local_name
from wsdm_adapt.ingest.sitemap.graph_names import GraphNames, Mention
from wsdm_adapt.model import TOP_AUDIENCE, Graph, LinkType

MAX_ELEMENTS = 5_000_000

# The attributes of each element, and the elements that may hold it.
_GRAMMAR = {
    "graph": ((), ("",)),
    "node": (
        ("label", "page", "url", "audienceClass", "title", "lang", "position"),
        ("graph", "link"),
    ),
    "link": (("type", "linktext", "to"), ("node",)),
    "connection": ((), ("node",)),
    "chunk": (("label", "xslFile"), ("connection", "graph")),
    "url": ((), ("chunk",)),
    "page": (("label", "url"), ("graph",)),
    "audienceclass": (("label", "root", "parent"), ("graph",)),
}
_SPELLINGS = {
    element: {name.lower(): name for name in names} for element, (names, _) in _GRAMMAR.items()
}
_LINK_TYPES = {link_type.lower(): link_type for link_type in LinkType}

log = logging.getLogger("wsdm_adapt")


@dataclass(slots=True)
class _Scope:
    """An open element, with what it inherits from those around it."""

    name: str
    attributes: dict[str, str]
    line: int | None = None
    node: int = -1
    audience: str = ""
    has_target: bool = False


def read_graph(document: Document, url_template: str) -> Graph:
    return _GraphReader(document, url_template).read()


class _GraphReader:
    def __init__(self, document: Document, url_template: str) -> None:
        self._document = document
        self._url_template = url_template
        self._names = GraphNames(document)
        self._unknown: set[str] = set()

    def read(self) -> Graph:
        scopes = [_Scope("", {})]
        for count, (event, element) in enumerate(self._document.events()):
            if count > 2 * MAX_ELEMENTS:
                raise self._document.error(f"more than {MAX_ELEMENTS:,} elements.")
            if event == "start":
                scopes.append(self._start(element, scopes[-1]))
            else:
                self._end(element, scopes.pop(), scopes[-1])
        return self._names.resolve()

    def _start(self, element: Element, outer: _Scope) -> _Scope:
        name, line = local_name(str(element.tag)), element.sourceline
        if name not in _GRAMMAR:
            raise self._document.error(f"unknown <{name}>.{did_you_mean(name, _GRAMMAR)}", line)
        _, holders = _GRAMMAR[name]
        if outer.name not in holders:
            homes = " or ".join(f"<{holder}>" for holder in holders if holder) or "nothing"
            raise self._document.error(f"<{name}> goes in {homes}, not in <{outer.name}>.", line)
        scope = _Scope(name, self._attributes(name, element), line, outer.node, outer.audience)
        if "label" in _SPELLINGS[name] and not scope.attributes.get("label"):
            raise self._document.error(f"<{name}> needs a label.", line)
        if name == "node":
            return self._start_node(scope, outer)
        if name == "link" and scope.attributes.get("to"):
            self._add_link(scope, scope.attributes["to"])
        elif name == "page":
            self._names.add_page(
                self._label(scope), self._location(scope), self._default_url(scope)
            )
        elif name == "audienceclass":
            root, parent = scope.attributes.get("root", ""), scope.attributes.get("parent", "")
            self._names.add_audience(self._label(scope), root, parent)
        return scope

    def _end(self, element: Element, scope: _Scope, outer: _Scope) -> None:
        if scope.name == "url":
            outer.attributes["url"] = (element.text or "").strip()
        elif scope.name == "chunk":
            url, stylesheet = scope.attributes.get("url", ""), scope.attributes.get("xslFile", "")
            self._names.add_chunk(self._label(scope), url, stylesheet, scope.node)
        elif scope.name == "link" and not scope.has_target:
            raise self._document.error('<link> needs a nested <node>, or to="label".', scope.line)

    def _start_node(self, scope: _Scope, outer: _Scope) -> _Scope:
        label, given = self._label(scope), scope.attributes
        enclosing = outer.audience or self._names.top_audience
        audience = given.get("audienceClass") or enclosing or TOP_AUDIENCE
        self._names.add_audience(Mention(audience, scope.line), label.name, enclosing)
        position = given.get("position", "0")
        if not (position.isdecimal() and len(position) < 10):
            raise self._document.error(f"position {position!r} is no whole number.", scope.line)
        node = self._names.add_node(
            label,
            title=given.get("title") or label.name,
            language=given.get("lang", "").lower(),
            audience=audience,
            position=int(position),
        )
        # An empty page with no URL is how an exported graph says "on no page".
        if given.get("page") != "" or given.get("url"):
            page = Mention(given["page"], scope.line) if given.get("page") else None
            self._names.place_node(node, page, self._location(scope), self._default_url(scope))
        if outer.name == "link" and outer.attributes.get("to") != label.name:
            if outer.has_target:
                raise self._document.error("a <link> can have only one target.", scope.line)
            self._add_link(outer, label.name)
        return replace(scope, node=node, audience=audience)

    def _add_link(self, link: _Scope, target: str) -> None:
        name = link.attributes.get("type") or LinkType.STRUCTURAL
        if name.lower() not in _LINK_TYPES:
            known = [link_type.value for link_type in LinkType]
            hint = did_you_mean(name, known) or f" Choose from: {', '.join(known)}."
            raise self._document.error(f"unknown link type {name!r}.{hint}", link.line)
        text = link.attributes.get("linktext", "")
        self._names.add_link(_LINK_TYPES[name.lower()], link.node, Mention(target, link.line), text)
        link.has_target = True

    def _attributes(self, name: str, element: Element) -> dict[str, str]:
        known = _SPELLINGS[name]
        attributes = {}
        for key, value in element.items():
            if spelling := known.get(local_name(key)):
                attributes[spelling] = value.strip()
            elif known and key not in self._unknown and len(self._unknown) < 10:
                self._unknown.add(key)
                place = self._document.place(element.sourceline)
                hint = did_you_mean(key, known.values())
                log.warning("%s: the attribute %r is ignored.%s", place, key, hint)
        return attributes

    def _label(self, scope: _Scope) -> Mention:
        return Mention(scope.attributes["label"], scope.line)

    def _location(self, scope: _Scope) -> Location | None:
        url = scope.attributes.get("url")
        return self._locate(url, scope) if url else None

    def _default_url(self, scope: _Scope) -> str:
        label = quote(scope.attributes["label"], safe="")
        return self._locate(self._url_template.replace("{label}", label), scope).url

    def _locate(self, url: str, scope: _Scope) -> Location:
        location = self._document.locate(url)
        if location is None:
            raise self._document.error(f"{url[:200]!r} is not the URL of a page.", scope.line)
        return location
