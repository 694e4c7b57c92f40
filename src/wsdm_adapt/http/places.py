"""Where the owner wants the block, and how to tell that element from the others."""

import re
from functools import lru_cache
from typing import NamedTuple

from wsdm_adapt.http.tokens import attributes

_FIRST_WINDOW = 4096


class Place(NamedTuple):
    """After the marker, at the end of the element with an id, or else after the main content."""

    marker: bool = False
    element_id: bytes = b""

    def is_at(self, name: bytes, attribute_text: bytes) -> bool:
        """Whether the element that opens so is the one to end with the block."""
        is_main = name == b"main" and not self.element_id
        if self.marker or not (is_main or _hint(self).search(attribute_text.lower())):
            return False
        values = attributes(attribute_text)
        if self.element_id:
            return values.get(b"id") == self.element_id
        return b"hidden" not in values and (is_main or values.get(b"role", b"").lower() == b"main")


@lru_cache(maxsize=64)
def _hint(place: Place) -> re.Pattern[bytes]:
    """What the element's opening tag holds once it is in lower case, unless it is <main>."""
    name, value = (b"id", place.element_id.lower()) if place.element_id else (b"role", b"main")
    return re.compile(rb"""%b\s*+=\s*+["']?%b""" % (name, re.escape(value)))


class Hints:
    """Finds the tags of any name that may be the place's. Each byte is searched only once."""

    def __init__(self, place: Place, text: bytes) -> None:
        self._pattern = _hint(place)
        self._text = text
        self._searched_to = 0
        # Those not yet passed, the nearest last.
        self._found: list[int] = []

    def tag_between(self, start: int, end: int) -> int:
        """Where the first such tag may start, or else `end`. Neither bound ever falls."""
        found = self._found
        while True:
            while found and found[-1] < end:
                # A hint is kept until it is passed: a stray "<" may be read before its tag.
                if (at := self._text.rfind(b"<", start, found[-1])) >= 0:
                    return at
                start = max(start, found.pop())
            if self._searched_to >= end:
                return end
            found = self._found = self._search_from(max(start, self._searched_to))

    def _search_from(self, start: int) -> list[int]:
        # Windows grow, since the place is mostly early. They end at a "<", which no hint holds.
        end = self._text.find(b"<", 2 * start + _FIRST_WINDOW)
        self._searched_to = end = end if end >= 0 else len(self._text)
        # A regex that ignores case could not skip ahead, and would take ten times as long.
        lowered = self._text[start:end].lower()
        return [start + each.start() for each in self._pattern.finditer(lowered)][::-1]
