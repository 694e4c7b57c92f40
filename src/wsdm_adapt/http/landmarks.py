"""Finds what may be one of the few tags that bear on the block's place.

A regex pays for every "<" in a page. So in all but a short text, arrays sift them instead, by the
three bytes that follow. A few other tags get through, and the scanner passes over those.

Where the block ends a <div>, every <div> inside it counts, and a shop's page has hundreds. Arrays
count all those that are plainly tags, and only the doubtful ones are landmarks.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.http.tokens import NAME_END, NAME_ENDINGS, OPAQUE, SPACE

# Below this size a search is quicker than setting up the sieve.
_SIEVE_FROM = 4096
# Fewer <div> tags than this are quicker to read one by one.
_COUNT_FROM = 32
# The low five bits of three bytes, which are the same for a letter in either case.
_KEY_BITS = np.array(0x1F1F1F, np.uint32)
_OPENING, _CLOSING, _DOUBLE_QUOTE, _SINGLE_QUOTE = (np.array(byte, np.uint8) for byte in b"<>\"'")
_DIV_WITH_ATTRIBUTES, _BARE_DIV, _END_OF_DIV = (
    np.array(int.from_bytes(text, "little"), np.uint32) for text in (b"div ", b"div>", b"/div")
)
_CHANGE_OF_DEPTH = np.array([-1, 1])
_IS_BEFORE_A_VALUE = np.isin(np.arange(256), list(b"=\v" + SPACE))
# Keys are cut from four bytes, and "</div>" is longer, so the last few are left to the regex.
_TAIL = len(b"</div>")


@lru_cache(maxsize=16)
def _wanted(container: bytes) -> tuple[re.Pattern[bytes], Bools]:
    """Return the landmarks' pattern and, by key, whether one of them may start so."""
    paired = [container, b"main", b"body", b"html", b"template"]
    names = [*paired, *OPAQUE, b"base", b"meta", b"frameset", *(b"/" + name for name in paired)]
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
    """The landmarks of one text, for one container at a time."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        # Where the counted <div> tags are.
        self.divs: Sequence[int] = ()
        self._size = size = len(text) - _TAIL if len(text) >= _SIEVE_FROM else 0
        if size:
            self._bytes = np.frombuffer(text, np.uint8)
            self._openings = (self._bytes[:size] == _OPENING).nonzero()[0]
            self._names = np.ndarray(size, "<u4", text, 1, (1,))[self._openings]
            self._keys = self._names & _KEY_BITS

    def offsets(self, container: bytes, start: int) -> list[int]:
        """Return where they are from `start` on, and last the end of the text.

        The container's tags are among them, but for those that go into `divs`.
        """
        pattern, sieve = _wanted(container)
        offsets: list[int] = []
        self.divs = ()
        if start < self._size:
            first = self._openings.searchsorted(start) if start else 0
            found = sieve.take(self._keys[first:]).nonzero()[0] + first
            if container == b"div" and len(found) >= _COUNT_FROM:
                found = self._take_plain_divs(found)
            offsets = self._openings[found].tolist()
        offsets += [each.start() for each in pattern.finditer(self._text, max(start, self._size))]
        offsets.append(len(self._text))
        return offsets

    def count_divs(self, start: int, end: int, depth: int) -> tuple[int, int]:
        """Return how far the open <div> elements reach towards `end`, and how many are open there.

        It stops before the tag that closes the last of them. No landmark may lie in between.
        """
        first, last = bisect_left(self.divs, start), bisect_left(self.divs, end)
        if first == last:
            return end, depth
        # The sum at which none is open.
        closed = (self._sums.item(first - 1) if first else 0) - depth
        nearest = first + int((self._sums[first:last] == closed).argmax())
        if self._sums.item(nearest) == closed:
            return self.divs[nearest], 1
        return end, self._sums.item(last - 1) - closed

    def _take_plain_divs(self, found: Ints) -> Ints:
        """Move the sure <div> tags into `divs`, and return the rest of the openings found.

        The proof that they are in no other tag is that of `tokens.is_plainly_outside_tags`.
        """
        text, at, names = self._bytes, self._openings[found], self._names[found]
        opens = (names == _DIV_WITH_ATTRIBUTES) | (names == _BARE_DIV)
        is_plain = opens | ((names == _END_OF_DIV) & (text[at + len(b"</div")] == _CLOSING))
        text = text[: at[-1]]
        # An index of -1, for a tag with nothing before it, gives a later place and so fails.
        closings = (text == _CLOSING).nonzero()[0]
        if not len(closings):
            return found
        closing = closings[closings.searchsorted(at) - 1]
        is_plain &= (closing > self._openings[found - 1]) & (closing < at)
        for quote in (_DOUBLE_QUOTE, _SINGLE_QUOTE):
            if len(quotes := (text == quote).nonzero()[0]):
                latest = quotes[quotes.searchsorted(closing) - 1]
                is_plain &= (latest > closing) | ~_IS_BEFORE_A_VALUE.take(text[latest - 1])
        self.divs = at[is_plain].data
        # Up to each of them, the opening tags less the closing ones.
        self._sums: Ints = _CHANGE_OF_DEPTH.take(opens[is_plain]).cumsum()
        return np.compress(~is_plain, found)
