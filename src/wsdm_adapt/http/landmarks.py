"""Finds what may be one of the few tags that bear on the block's place.

A regex pays for every "<" in a page. So in all but a short text, arrays sift them instead, by the
three bytes that follow. A few other tags get through, and the scanner passes over those.
"""

import re
from functools import lru_cache

import numpy as np

from wsdm_adapt.arrays import Bools
from wsdm_adapt.http.tokens import NAME_END, NAME_ENDINGS, OPAQUE

# Below this size a search is quicker than setting up the sieve.
_SIEVE_FROM = 4096
# The low five bits of three bytes, which are the same for a letter in either case.
_KEY_BITS = np.array(0x1F1F1F, np.uint32)
_OPENING = np.array(ord("<"), np.uint8)


@lru_cache(maxsize=8)
def _wanted(container: bytes) -> tuple[re.Pattern[bytes], Bools]:
    """The landmarks' pattern, and by key, whether one of them may start so."""
    paired = [name for name in (container, b"body", b"html", b"template") if name]
    names = [*paired, *OPAQUE, b"main", b"base", b"meta", b"frameset", *(b"/" + n for n in paired)]
    pattern = b"<(?:(?i:%b)%b|!--)" % (b"|".join(map(re.escape, names)), NAME_END)
    starts = {
        (name + bytes([ending, following]))[:3]
        for name in (*names, b"!--")
        for ending in NAME_ENDINGS
        for following in range(32)
    }
    sieve = np.zeros(_KEY_BITS + 1, np.bool_)
    sieve[[int.from_bytes(start, "little") & _KEY_BITS for start in starts]] = True
    return re.compile(pattern), sieve


class Landmarks:
    def __init__(self, text: bytes) -> None:
        self._text = text
        # Keys are cut from four bytes, so the last four are left to the regex.
        self._size = size = len(text) - 4 if len(text) >= _SIEVE_FROM else 0
        if size:
            self._openings = (np.frombuffer(text, np.uint8, size) == _OPENING).nonzero()[0]
            four_bytes_after = np.ndarray(size, "<u4", text, 1, (1,))
            self._keys = four_bytes_after[self._openings] & _KEY_BITS

    def offsets(self, container: bytes) -> list[int]:
        """Where they start, the container's tags among them, and last the end of the text."""
        pattern, sieve = _wanted(container)
        offsets: list[int] = self._openings[sieve.take(self._keys)].tolist() if self._size else []
        offsets += [found.start() for found in pattern.finditer(self._text, self._size)]
        offsets.append(len(self._text))
        return offsets
