"""Finds what looks like one of the few tags that bear on the block's place."""

import re
from functools import lru_cache

import numpy as np

from wsdm_adapt.arrays import Bools
from wsdm_adapt.http.tokens import NAME_END, OPAQUE

# Below this size a search is quicker than setting up the sieve.
_SIEVE_FROM = 6144


@lru_cache(maxsize=32)
def _wanted(container: bytes) -> tuple[re.Pattern[bytes], Bools]:
    """Their pattern, and a table of the first two bytes of their names."""
    closing = sorted({b"body", b"html", b"template", container} - {b""})
    opening = sorted({*closing, *OPAQUE, b"main", b"base", b"frameset"})
    opened, closed = (b"|".join(map(re.escape, names)) for names in (opening, closing))
    pattern = rb"<(?:/(?:%b)%b|(?:%b)%b|!--|meta(?=[^<>]*robots))"
    starts = np.zeros((256, 256), np.bool_)
    for name in (*opening, b"!-", b"meta"):
        starts[name[1] if name[1:] else slice(None), name[0]] = True
    return re.compile(pattern % (closed, NAME_END, opened, NAME_END)), starts.ravel()


class Landmarks:
    """A regex pays for every "<" in a page. Arrays sift out nearly all at a third of the cost."""

    def __init__(self, text: bytes, container: bytes) -> None:
        self._text = text
        # Those not yet passed, the nearest last.
        self._candidates: list[int] | None = None
        if len(text) >= _SIEVE_FROM:
            values = np.frombuffer(text, np.uint8)
            self._opening = (values[:-3] == ord("<")).nonzero()[0]
            is_closing = values[1:].take(self._opening) == ord("/")
            pairs = np.ndarray(len(text) - 2, "<u2", text, offset=1, strides=(1,))
            self._name_starts = pairs[self._opening + is_closing]
        self.watch(container)

    def watch(self, container: bytes) -> None:
        """From now on, the tags of this name count too."""
        self._pattern, starts = _wanted(container)
        if len(self._text) >= _SIEVE_FROM:
            self._candidates = self._opening[starts.take(self._name_starts)][::-1].tolist()

    def after(self, position: int) -> int:
        """Where the next one starts, or else the end of the text. `position` never falls."""
        text, candidates = self._text, self._candidates
        if candidates is None:
            found = self._pattern.search(text, position)
            return found.start() if found else len(text)
        while candidates:
            at = candidates[-1]
            if at >= position and self._pattern.match(text, at):
                return at
            candidates.pop()
        return len(text)
