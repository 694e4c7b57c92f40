"""Reads a page's attributes from its tree. For each, the first source that has a good value wins.

The sources, in order: the owner's selectors, JSON-LD, microdata, Open Graph and other meta tags,
and last the page's own content.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from lxml import etree

from wsdm_adapt.places import AttributeSelector
from wsdm_adapt.text.attribute_guesses import PageContent, picture_source, price_text, text_in
from wsdm_adapt.text.attribute_values import ValueContext, read_value, without_loopback
from wsdm_adapt.text.attributes import (
    BUILT_IN,
    NO_ATTRIBUTES,
    AttributeType,
    AttributeValue,
    PageAttributes,
)
from wsdm_adapt.text.outline import Landmarks, compiled_selector
from wsdm_adapt.text.page import MAX_TITLE, clean
from wsdm_adapt.text.prices import read_price
from wsdm_adapt.text.structured_data import (
    Candidate,
    StructuredData,
    json_ld_entities,
    microdata_entities,
)

_MAX_TAGS = 500
_MAX_SELECTED = 30
_META_NAMES = {
    "description": "og:description description twitter:description dc.description",
    "image": "og:image:secure_url og:image og:image:url twitter:image twitter:image:src image_src",
    "canonical": "canonical og:url",
    "published": "article:published_time og:published_time citation_publication_date"
    " dcterms.issued dc.date.issued dcterms.created dc.date pubdate date",
    "modified": "article:modified_time og:updated_time dcterms.modified last-modified",
    "expires": "article:expiration_time product:expiration_time",
    "section": "article:section product:category",
    "tags": "article:tag news_keywords keywords",
    "price": "product:sale_price:amount product:price:amount og:price:amount",
    "currency": "product:price:currency og:price:currency",
    "available": "product:availability og:availability",
}
_OWNER_TYPES = {
    "text": AttributeType.TEXT,
    "list": AttributeType.LABELS,
    "number": AttributeType.NUMBER,
    "date": AttributeType.DATE,
    "flag": AttributeType.FLAG,
    "url": AttributeType.URL,
}
_NOINDEX = re.compile(r"(?:^|,|(?<!:)\s)\s*(?:noindex|none)\b")
_UNAVAILABLE_AFTER = re.compile(r"unavailable_after\s*:(.*)")
# A header that starts with a robot's name speaks only to that robot.
_FOR_ONE_ROBOT = re.compile(r"\s*(?!unavailable_after|max-)[\w-]+\s*:")
_MICRODATA = re.compile(rb"item[sS]cope")


def read_attributes(
    root: etree._Element,
    landmarks: Landmarks,
    body: bytes,
    content: PageContent,
    selectors: Iterable[AttributeSelector],
    robots: str,
) -> PageAttributes:
    """Return a page's attributes. `robots` holds its X-Robots-Tag headers, one to a line."""
    found, meta = _Values(content.context), _meta_values(landmarks)
    for each in selectors:
        type = BUILT_IN.get(each.name) or _OWNER_TYPES[each.type]
        for given in _selected(root, each, type, content.context):
            found.add(each.name, given, type)
    entities = json_ld_entities(meta["json-ld"])
    # Searching the bytes is much quicker than searching the tree, and few pages have any.
    items = microdata_entities(root, content.is_elsewhere) if _MICRODATA.search(body) else []
    addresses = [content.url, *meta["canonical"], *meta["og:url"]]
    declared = [
        StructuredData(each, addresses, content.heading, content.context)
        for each in (entities, items)
        if each
    ]
    for data in declared:
        found.add_all(data.candidates())
    found.add_all(_meta_candidates(meta))
    found.add_all(_robots_candidates(meta["robots"], robots))
    found.add_all(("section", data.breadcrumb()) for data in declared)
    if "section" not in found.values and b"readcrumb" in body:
        found.add_all([("section", content.breadcrumb())])
    found.add_all(content.guesses())
    return found.as_attributes()


class _Values:
    """Keeps the first good value of each attribute."""

    def __init__(self, context: ValueContext) -> None:
        self.values: dict[str, AttributeValue] = {}
        self._context = context
        self._sign = ""

    def add_all(self, candidates: Iterable[Candidate]) -> None:
        for name, given in candidates:
            self.add(name, given, BUILT_IN[name])

    def add(self, name: str, given: object, type: AttributeType) -> None:
        if given is None or name in self.values:
            return
        if name == "title":
            value: AttributeValue = clean(str(given), MAX_TITLE) or None
        else:
            value = read_value(type, given, self._context)
        if value is None:
            return
        self.values[name] = without_loopback(str(value)) if type is AttributeType.URL else value
        if name == "price" and (price := read_price(str(given))):
            self._sign = price.currency
            # A code that the page declares says more than a sign that several currencies share.
            if price.currency.isupper():
                self.values.setdefault("currency", price.currency)

    def as_attributes(self) -> PageAttributes:
        currency = self.values.get("currency", self._sign) if "price" in self.values else None
        return NO_ATTRIBUTES.updated(self.values | {"currency": currency})


def _meta_values(landmarks: Landmarks) -> defaultdict[str, list[str]]:
    """Return what the page's meta and link tags hold, by name, and its JSON-LD as "json-ld"."""
    values: defaultdict[str, list[str]] = defaultdict(list)
    for element in landmarks["link"][:_MAX_TAGS]:
        if (rel := element.get("rel", "").strip().lower()) in ("canonical", "image_src"):
            values[rel].append(element.get("href", ""))
    for element in landmarks["meta"][:_MAX_TAGS]:
        for name in {element.get("property"), element.get("name")}:
            if name:
                values[name.strip().lower()].append(element.get("content", ""))
    for element in landmarks["script"][:_MAX_TAGS]:
        if "ld+json" in element.get("type", "").lower():
            values["json-ld"].append(element.text or "")
    return values


def _meta_candidates(meta: dict[str, list[str]]) -> Iterator[Candidate]:
    for name, keys in _META_NAMES.items():
        for given in filter(None, map(meta.get, keys.split())):
            if name == "tags":
                yield name, given if len(given) > 1 else given[0]
            else:
                yield from ((name, each) for each in given[:3])


def _robots_candidates(tags: list[str], headers: str) -> Iterator[Candidate]:
    lines = (line for line in headers.splitlines() if not _FOR_ONE_ROBOT.match(line))
    for rules in map(str.lower, [*tags, *lines]):
        if _NOINDEX.search(rules):
            yield "noindex", True
        if until := _UNAVAILABLE_AFTER.search(rules):
            yield "expires", until[1].upper()


def _selected(
    root: etree._Element, source: AttributeSelector, type: AttributeType, context: ValueContext
) -> list[object]:
    """Return what the elements that an owner's selector fits may mean, in the page's order."""
    elements = compiled_selector(source.selector)(root)[:_MAX_SELECTED]
    if source.value is not None:
        return [source.value] if elements else []
    given = [_value_of(element, source.attribute, type, context) for element in elements]
    return [given] if type is AttributeType.LABELS and len(given) > 1 else given


def _value_of(
    element: etree._Element, attribute: str, type: AttributeType, context: ValueContext
) -> object:
    if attribute or element.tag == "meta":
        return element.get(attribute or "content")
    if type is AttributeType.URL:
        image = next(element.iter("img"), None)
        return element.get("href") if image is None else picture_source(image, context.base)
    if type in (AttributeType.DATE, AttributeType.DEADLINE):
        return next(element.iter("time"), element).get("datetime") or text_in(element)
    if type is AttributeType.PRICE:
        # What people read has "1.299" for a thousand and more, unlike what programs read.
        price = read_price(text := price_text(element))
        return price.amount if price and not price.currency else text
    return text_in(element)
