"""Finds, in a page's bytes, the opening tags that a place's steps describe."""

import re
from collections.abc import Sequence
from functools import lru_cache

from wsdm_adapt.http.tokens import NAME_END, attributes
from wsdm_adapt.places import MAIN, Place, TagStep

_FIRST_WINDOW = 2048


class StepMatcher:
    """Tells a step's tag from the others."""

    def __init__(self, step: TagStep) -> None:
        self._is_main = step == MAIN
        self._tag = b"" if self._is_main else step.tag.encode()
        self._wanted = [
            (name.encode(), None if value is None else value.encode())
            for name, value in step.attributes
        ]
        # Bytes that the tag holds. A hint never holds a "<" but at its start.
        name, value = self._wanted[-1] if self._wanted else (b"", None)
        self.clue = (value or b"").rpartition(b"<")[2] or name or b"<" + self._tag
        word = re.escape(self.clue.lower())
        if self._is_main:
            hint = rb"""role\s*+=\s*+["']?main"""
        elif self._wanted:
            # A pattern that starts with its fixed text lets the regex engine skip ahead.
            hint = rb"%b(?<![\w-]%b)(?![\w-])" % (word, word)
        else:
            hint = word + (b"(?=%b)" % NAME_END if self._tag else b"[a-z]")
        self.hint = re.compile(hint)

    def matches(self, name: bytes, attribute_text: bytes) -> bool:
        """Return whether the element that opens so is one that the step describes."""
        if self._is_main and name == b"main":
            return b"hidden" not in attributes(attribute_text)
        if self._tag and name != self._tag:
            return False
        if not self._wanted:
            return True
        if not self.hint.search(attribute_text.lower()):
            return False
        values = attributes(attribute_text)
        if self._is_main:
            return b"hidden" not in values and values.get(b"role", b"").lower() == b"main"
        return all(_has(values.get(key), key, wanted) for key, wanted in self._wanted)


def _has(value: bytes | None, name: bytes, wanted: bytes | None) -> bool:
    if value is None or wanted is None:
        return value is not None
    return wanted in value.split() if name == b"class" else value == wanted


matcher_for = lru_cache(maxsize=1024)(StepMatcher)


def likeliest(places: Sequence[Place], text: bytes) -> Place:
    """Return the first place whose tags the text seems to hold, or else the first of all."""
    for place in places:
        if all(matcher_for(step).clue in text for step in place.steps):
            return place
    return places[0]


class Hints:
    """Finds the tags, of any name, that may be a step's. Each byte is searched only once."""

    def __init__(self, matcher: StepMatcher, text: bytes) -> None:
        self._pattern = matcher.hint
        self._text = text
        self._searched_to = 0
        self._window = _FIRST_WINDOW
        # Those not yet passed, the nearest last.
        self._found: list[int] = []

    def tag_between(self, start: int, end: int) -> int:
        """Return where the first such tag may start, or else `end`. Neither bound ever falls."""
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
        # Windows grow, since the tag is mostly near. They end at a "<", so they cut no hint.
        end = self._text.find(b"<", start + self._window)
        self._searched_to = end = end if end >= 0 else len(self._text)
        self._window *= 2
        # A regex that ignores case could not skip ahead, and would take ten times as long.
        lowered = self._text[start:end].lower()
        return [start + each.end() - 1 for each in self._pattern.finditer(lowered)][::-1]
