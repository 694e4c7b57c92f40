"""What a page says of itself in schema.org's terms, as JSON-LD or as microdata.

A page often describes other things too: its publisher, the items that it lists, related products.
Only its own entities count.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote, urlsplit

from lxml import etree

from wsdm_adapt.text.attribute_values import ValueContext, checked_url, read_value
from wsdm_adapt.text.attributes import AttributeType

Entity = dict[str, Any]
# An attribute's name, and something that may be its value.
Candidate = tuple[str, object]

_MAX_JSON = 500_000
_MAX_ENTITIES = 200
_MAX_PROPERTIES = 3_000
_MAX_DEPTH = 6
_MAX_OWN = 5

_PROPERTIES = {
    "description": "description",
    "image": "image",
    "primaryImageOfPage": "image",
    "thumbnailUrl": "image",
    "datePublished": "published",
    "datePosted": "published",
    "uploadDate": "published",
    "dateModified": "modified",
    "articleSection": "section",
    "category": "section",
    "recipeCategory": "section",
}
_NEVER_THE_SUBJECT = re.compile(
    "WebSite|Blog|Person|Brand|ImageObject|SiteNavigationElement|WP[A-Z].*|.*Organization"
    "|Corporation|ListItem|BreadcrumbList|Comment|.*Rating|Offer|.*Action|PostalAddress"
)
_LISTINGS = {"CollectionPage", "SearchResultsPage"}
_OF_A_BUSINESS = {"address", "logo", "openingHours", "openingHoursSpecification", "telephone"}
_WRAPPING = re.compile(r"^\s*(?:<!--|(?://|/\*)?\s*<!\[CDATA\[(?:\s*\*/)?)")
_DECODER = json.JSONDecoder(strict=False)
_VALUE_ATTRIBUTES = {
    **dict.fromkeys(("a", "area", "link"), "href"),
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "video"), "src"),
    "data": "value",
    "meter": "value",
    "time": "datetime",
}


def json_ld_entities(scripts: Iterable[str]) -> list[Entity]:
    """Return the entities at the top of these scripts. One that is not JSON is passed over."""
    entities: list[Entity] = []
    room = _MAX_JSON
    for script in scripts:
        if len(script) > room:
            continue
        room -= len(script)
        try:
            data = _DECODER.raw_decode(_WRAPPING.sub("", script).lstrip())[0]
        except (ValueError, RecursionError):
            continue
        for each in _entities_in(data):
            entities += [each, *_entities_in(each.get("@graph"))]
    return entities[:_MAX_ENTITIES]


def microdata_entities(
    root: etree._Element, is_elsewhere: Callable[[etree._Element], bool]
) -> list[Entity]:
    """Return the page's items in the form of JSON-LD, but for those that stand for other pages."""
    entities: dict[etree._Element, Entity] = {}
    tops = []
    for element in root.xpath("//*[@itemscope or @itemprop]")[:_MAX_PROPERTIES]:
        value: object
        if element.get("itemscope") is None:
            value = _microdata_value(element)
        else:
            value = entities[element] = {"@type": element.get("itemtype", "").split()}
        owner = next((entities[each] for each in element.iterancestors() if each in entities), None)
        names = element.get("itemprop", "").split() if owner is not None else []
        if owner is not None:
            for name in names:
                owner.setdefault(name, []).append(value)
        # Themes mark a post as a part of their Blog or WebPage, which is not what the page is.
        if element in entities and {*names} <= {"blogPost", "mainContentOfPage"}:
            tops.append(element)
    kept = (each for each in tops[:_MAX_ENTITIES] if not is_elsewhere(each))
    return [entities[each] for each in kept]


class StructuredData:
    """Finds a page's own entities among those that it declares, and reads their attributes."""

    def __init__(
        self, entities: list[Entity], addresses: Iterable[str], heading: str, context: ValueContext
    ) -> None:
        """`addresses` are the page's own URLs, such as the canonical one."""
        self._entities = [entity for entity in entities if _types(entity)]
        self._by_id = {
            id: each for each in self._entities if isinstance(id := each.get("@id"), str)
        }
        self._context = context
        self._paths = {self._path(address) for address in addresses} - {None}
        self._heading = heading.casefold()
        pages = [
            each for each in self._entities if _is_page(each) and self._is_here(each) is not False
        ]
        self._own = [*self._subjects(pages)[:_MAX_OWN], *pages[:_MAX_OWN]]

    def candidates(self) -> Iterator[Candidate]:
        """Yield what the page's own entities say, the likeliest for each attribute first."""
        yield "types", [name for entity in self._own for name in _types(entity)]
        for entity in self._own:
            for key, name in _PROPERTIES.items():
                for value in self._values(entity, key)[:3]:
                    yield name, _url_of(value) if name == "image" else _text_of(value)
            tags = [_text_of(each) for each in self._values(entity, "keywords")]
            yield "tags", tags[0] if len(tags) == 1 else tags
            yield from self._offer(entity)
        # An article about an event outlasts the event.
        for entity in self._own[:1]:
            is_event = any(name.endswith(("Event", "Festival")) for name in _types(entity))
            for key in ("validThrough", "expires", *(["endDate"] if is_event else [])):
                yield "expires", self._first(entity, key)

    def breadcrumb(self) -> object:
        """Return the name of the last step before this page, unless that is the home page."""
        entities = [*self._entities, *self._related(self._own, "breadcrumb")]
        for entity in [each for each in entities if "BreadcrumbList" in _types(each)][:_MAX_OWN]:
            names = []
            for step in self._related([entity], "itemListElement"):
                item = self._first(step, "item")
                name = self._first(step, "name") or (isinstance(item, dict) and _text_of(item))
                is_last = not item or self._path(_url_of(item)) in self._paths
                if not is_last and str(name).casefold() != self._heading:
                    names.append((name, self._path(_url_of(item))))
            if names:
                name, path = names[-1]
                is_home = path == "" or (len(names) == 1 and str(name).casefold() == "home")
                return None if is_home else name or None
        return None

    def _subjects(self, pages: list[Entity]) -> list[Entity]:
        """Return the entities that the page is about, articles first."""
        subjects = self._related(pages, "mainEntity")
        others = [each for each in self._entities if _may_be_subject(each)]
        counts = Counter(tuple(_types(each)) for each in others)
        is_listing = any(_LISTINGS.intersection(_types(each)) for each in pages)
        for entity in others:
            is_here = self._is_here(entity)
            name = self._first(entity, "headline") or self._first(entity, "name")
            is_named = isinstance(name, str) and name.strip().casefold() == self._heading
            is_alone = counts[tuple(_types(entity))] == 1
            if is_here is None:
                is_here = is_named or (is_alone and not is_listing)
            # Its URL may be a spelling of the page's that we do not know.
            if is_here or (is_named and is_alone):
                subjects.append(entity)
        return sorted(subjects, key=lambda each: not _is_article(each))

    def _is_here(self, entity: Entity) -> bool | None:
        """Return whether the entity's URL is this page's, or None if it has none."""
        urls = [*self._values(entity, "url"), *self._values(entity, "mainEntityOfPage")]
        urls = urls or [self._first(offer, "url") for offer in self._offers(entity)[:_MAX_OWN]]
        paths = {self._path(_url_of(url)) for url in urls[:_MAX_OWN]} - {None}
        if not self._paths.isdisjoint([*paths, self._path(entity.get("@id"))]):
            return True
        return False if paths else None

    def _path(self, url: object) -> str | None:
        """Return what is alike in all spellings of a page's URL."""
        if not (isinstance(url, str) and (checked := checked_url(url, self._context.base))):
            return None
        parts = urlsplit(checked)
        path = re.sub(r"(?:/index\.\w+|\.html?|/)$", "", unquote(parts.path))
        # Where the page's own URL has a query, that may be all that tells it from the others.
        return f"{path}?{parts.query}" if "?" in self._context.base and parts.query else path

    def _offer(self, entity: Entity) -> Iterator[Candidate]:
        """Yield whether anything can be bought, and the lowest price of what can."""
        offers = self._offers(entity)
        states = [self._read(AttributeType.FLAG, offer, "availability") for offer in offers]
        if any(states):
            yield "available", True
        elif False in states and not any(
            state is None and "offers" not in offer
            for offer, state in zip(offers, states, strict=True)
        ):
            yield "available", False
        on_sale = [each for each, state in zip(offers, states, strict=True) if state is not False]
        for group in [each for each in on_sale if "offers" not in each], offers:
            if prices := [price for offer in group if (price := self._price(offer))]:
                same_currency = (price for price in prices if price[2] == prices[0][2])
                _, given, currency = min(same_currency, key=lambda price: price[0])
                yield "price", given
                yield "currency", currency or self._first(offers[0], "priceCurrency")
                return

    def _offers(self, entity: Entity) -> list[Entity]:
        """Return the entity's offers, its variants', and those within aggregate offers."""
        offers = self._related([entity, *self._related([entity], "hasVariant")], "offers")
        return [*offers, *self._related(offers, "offers")]

    def _price(self, offer: Entity) -> tuple[float, object, object] | None:
        """Return an offer's amount, the same as it was given, and its currency."""
        for source in offer, *self._related([offer], "priceSpecification"):
            if re.search("ListPrice|Strikethrough|SRP", str(self._first(source, "priceType"))):
                continue
            for key in "price", "lowPrice", "minPrice":
                if isinstance(amount := self._read(AttributeType.PRICE, source, key), float):
                    currency = self._first(source, "priceCurrency")
                    currency = currency or self._first(offer, "priceCurrency")
                    return amount, self._first(source, key), currency
        return None

    def _read(self, type: AttributeType, entity: Entity, key: str) -> object:
        return read_value(type, _text_of(self._first(entity, key)), self._context)

    def _values(self, entity: Entity, key: str) -> list[object]:
        """Return a property's values, with references replaced by what they refer to."""
        return [
            self._by_id.get(value["@id"], value) if _is_reference(value) else value
            for value in _as_list(entity.get(key))
        ]

    def _first(self, entity: Entity, key: str) -> object:
        return next(iter(self._values(entity, key)), None)

    def _related(self, entities: list[Entity], key: str) -> list[Entity]:
        values = (value for entity in entities for value in self._values(entity, key))
        return list(islice((each for each in values if isinstance(each, dict)), _MAX_ENTITIES))


def _as_list(value: object) -> list[Any]:
    if isinstance(value, list):
        return value[:_MAX_ENTITIES]
    return [] if value is None else [value]


def _entities_in(value: object) -> list[Entity]:
    values = (inner for outer in _as_list(value) for inner in _as_list(outer))
    return [each for each in values if isinstance(each, dict)]


def _is_reference(value: object) -> bool:
    return isinstance(value, dict) and len(value) <= 2 and isinstance(value.get("@id"), str)


def _types(entity: Entity) -> list[str]:
    names = (name for name in _as_list(entity.get("@type"))[:5] if isinstance(name, str))
    return [name.rpartition("/")[2].rpartition(":")[2] for name in names]


def _is_page(entity: Entity) -> bool:
    return any(name.endswith("Page") for name in _types(entity))


def _is_article(entity: Entity) -> bool:
    return any(name.endswith(("Article", "BlogPosting")) for name in _types(entity))


def _may_be_subject(entity: Entity) -> bool:
    if _is_page(entity) or any(map(_NEVER_THE_SUBJECT.fullmatch, _types(entity))):
        return False
    # A business has hundreds of types, and is declared on every page of its site.
    return "offers" in entity or _OF_A_BUSINESS.isdisjoint(entity)


def _text_of(value: object) -> object:
    return _inner(value, "@value", "name", "@id")


def _url_of(value: object) -> object:
    return _inner(value, "contentUrl", "url", "@id")


def _inner(value: object, *keys: str) -> object:
    """Return a value, or what an entity has under the first of these keys."""
    for _ in range(_MAX_DEPTH):
        if isinstance(value, list):
            value = value[0] if value else None
        elif isinstance(value, dict):
            # An id with a fragment names the entity, and is neither its text nor its address.
            key = next((key for key in keys if key in value), "")
            value = None if key == "@id" and "#" in str(value[key]) else value.get(key)
        else:
            return value
    return None


def _microdata_value(element: etree._Element) -> str:
    for name in "content", _VALUE_ATTRIBUTES.get(str(element.tag), "content"):
        if (value := element.get(name)) is not None:
            return value
    return "".join(islice(element.itertext(), 50))
