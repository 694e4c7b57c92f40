"""Finds where a page's own content ends, from its outline and what the site's pages share.

The search goes down from the main element, or the body, for as long as one child holds the
page's own text. It stops where children are plainly stacked, and backs out of rows of cards, tabs
and the like, where a block would become one more cell.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from math import sqrt
from typing import NamedTuple

from wsdm_adapt.places import MAIN, Place, Position, TagStep
from wsdm_adapt.text.page import Box, BoxKind, Outline, PageText, Passage

# Shares of an element's text. A child with most of it holds the content, as does one with much of
# it and the heading. One that has not even some is a trimming.
_MOST = 0.8
_MUCH = 0.6
_SOME = 0.1
_TRACE = 0.02
# A menu is all links, but so is a table of contents, which is its page's content.
_LINK_WEIGHT = 0.3
# Of text that most pages have. It is not 0, for a page that has no other.
_SHARED_WEIGHT = 0.005
# In characters. A short page's column is known by its heading.
_HEADING_BONUS = 200
_LONGEST_CARD = 400
_LONG_TEXT = 2_000

# The tags and names that lead to a box, which pages of one template share.
_Path = tuple[TagStep, ...]


class Content(NamedTuple):
    """A page's place, and the page with only the text and links that belong to its content."""

    place: Place | None
    page: PageText


class Layouts:
    """What a sample of a site's pages shows of its templates."""

    def __init__(self, sample: Sequence[PageText]) -> None:
        self.size = sum(bool(page.passages) for page in sample)
        counts = Counter(text for page in sample for text in {p.text for p in page.passages})
        self.pages_with_text = {text: count for text, count in counts.items() if count > 1}
        # Boxes that come several at a time on some page.
        self.repeated: set[_Path] = set()
        # Boxes that hold the content on most of the pages that have them.
        self.usual: set[_Path] = set()
        present, holding = Counter[_Path](), Counter[_Path]()
        searches = [_Search(self, page, page.outline) for page in sample if page.outline]
        for search in searches:
            present.update(set(search.paths))
            holding.update(set(search.paths_with_content()))
            self.repeated.update(search.paths_with_twins())
        least = min(len(searches), 3)
        self.usual = {p for p, n in holding.items() if n >= least and 2 * n > present[p]}
        self.repeated -= self.usual

    def weights(self, passages: Iterable[Passage]) -> Iterator[float]:
        """Yield each passage's length, less what is in links and what other pages have too."""
        most = max(self.size / 2, 1)
        for text, marked in passages:
            length: float = len(text)
            for tag, words in marked:
                if tag == "a":
                    length -= (1 - _LINK_WEIGHT) * min(len(words), length)
            if pages := self.pages_with_text.get(text):
                # A listing repeats what a few others say, and that is its content all the same.
                length = length * _SHARED_WEIGHT if pages > most else length / sqrt(pages)
            yield length

    def content_of(self, page: PageText) -> Content:
        """Return the page's content. A page that came with no outline or no text has no place."""
        if page.outline is None or not page.passages:
            return Content(None, page)
        return _Search(self, page, page.outline).content()


class _Search:
    """One page's boxes, weighed by how much of their text is the page's own."""

    def __init__(self, site: Layouts, page: PageText, outline: Outline) -> None:
        self._site, self._page, self._outline = site, page, outline
        self._boxes = boxes = outline.boxes
        self._sums = [0.0, *accumulate(site.weights(page.passages))]
        headings = [n for n, (_, marks) in enumerate(page.passages) for t, _ in marks if t == "h1"]
        # A site's name may be a first heading too, on every page.
        self._heading = min(headings, key=lambda n: self._pages_with(page.passages[n]), default=-1)
        self._headings = headings
        self._shares: dict[int, float] = {}
        self._children: defaultdict[int, list[int]] = defaultdict(list)
        self.paths: list[_Path] = [()]
        for number, box in enumerate(boxes[1:], 1):
            self._children[box.parent].append(number)
            self.paths.append((*self.paths[box.parent], TagStep(*box.step[:2])))

    def paths_with_content(self) -> Iterator[_Path]:
        for number, box in enumerate(self._boxes[1:], 1):
            if self._share(number) >= _MOST and not box.twins:
                yield self.paths[number]

    def paths_with_twins(self) -> Iterator[_Path]:
        return (path for path, box in zip(self.paths, self._boxes, strict=True) if box.twins)

    def content(self) -> Content:
        chain = self._descend(0)
        if chain:
            place = self._place_in(chain)
        else:
            # Even the main element is a grid. Beside a sidebar, a cell is better than a column.
            is_after = self._outline.has_main and not self._outline.main_is_column
            place = self._place([0], "after") if is_after else self._place_in([0])
        return Content(place, self._bounded(chain or [0]))

    # Weights

    def _pages_with(self, passage: Passage) -> int:
        return self._site.pages_with_text.get(passage.text, 1)

    def _weight(self, number: int) -> float:
        box = self._boxes[number]
        return self._sums[box.end] - self._sums[box.first]

    def _length(self, number: int) -> int:
        box = self._boxes[number]
        return sum(len(each.text) for each in self._page.passages[box.first : box.end])

    def _has_heading(self, number: int) -> bool:
        return self._boxes[number].first <= self._heading < self._boxes[number].end

    def _is_around(self, number: int) -> bool:
        """Return whether a box frames the content. A name such as "has-sidebar" may mislead."""
        box = self._boxes[number]
        if box.kind not in (BoxKind.NAMED_SIDEBAR, BoxKind.NAMED_FRAME):
            return box.kind.is_around
        if self._has_heading(box.parent):
            return not self._has_heading(number)
        return self._weight(number) < _MOST * self._weight(box.parent)

    def _share(self, number: int) -> float:
        """Return a box's share of its parent's text, leaving out what frames the content."""
        if number not in self._shares:
            parent = self._boxes[number].parent
            weights = {each: self._weight(each) for each in self._children[parent]}
            around = {each: weights[each] for each in weights if self._is_around(each)}
            total = max(self._weight(parent) - sum(around.values()), 1e-9)
            for each, weight in weights.items():
                self._shares[each] = 0 if each in around else weight / total
        return self._shares[number]

    # The way down

    def _descend(self, number: int) -> list[int]:
        """Return the boxes from this one to the one that ends with the block. Empty if none can."""
        box = self._boxes[number]
        if box.kind is BoxKind.WIDGET and number and not self._has_heading(number):
            return []
        shares = {each: share for each in self._children[number] if (share := self._share(each))}
        is_row = self._is_row(number)
        if self._is_collection(shares):
            if is_row or self._is_grid(number, shares):
                return []
            last = self._boxes[max(shares)]
            # The bands of a home page span the window, and each keeps its text in a column.
            is_band = last.step.tag == "section" and last.step.attributes and not box.has_prose
            child = self._next_in_stack(number) if is_band else None
        elif is_row:
            child = self._column_in(number, shares)
        else:
            child = self._next_in_stack(number)
        below = self._descend(child) if child else []
        return [number, *below] if below or not is_row else []

    def _is_row(self, number: int) -> bool:
        """Return whether a box sets its children side by side."""
        box, children = self._boxes[number], self._children[number]
        if box.kind in (BoxKind.ROW, BoxKind.PICTURE_ROW):
            return True
        if box.has_prose:
            return False
        if any(self._boxes[each].kind is BoxKind.COLUMN for each in children):
            return True
        # After several parts of the content, an <aside> is just one more part.
        kinds = {self._boxes[each].kind for each in children if self._is_around(each)}
        has_sidebar = not kinds.isdisjoint((BoxKind.SIDEBAR, BoxKind.NAMED_SIDEBAR))
        own = [n for n in children if self._share(n) and not self._is_shared(self._boxes[n])]
        return has_sidebar and len(own) <= 1

    def _parts(self, number: int) -> list[int]:
        """Return the children that are parts of the content, in order."""
        parts: list[int] = []
        is_complete = False
        for child in self._children[number]:
            share, box = self._share(child), self._boxes[child]
            # Sections follow each other, so one with any text of its own is more of the content.
            follows = parts and box.step.tag == self._boxes[parts[-1]].step.tag == "section"
            is_more = share and follows and not self._is_shared(box)
            if is_more or (share >= _SOME and not is_complete):
                parts.append(child)
            # What follows a whole article may be a sidebar that no name gives away.
            is_article = self._has_heading(child) and self._length(child) > _LONGEST_CARD
            is_complete |= share >= (_MUCH if is_article else _MOST)
        return parts

    def _is_collection(self, shares: dict[int, float]) -> bool:
        """Return whether these children are like items, such as cards. A listing may have one."""
        if any(
            share > 1 - _TRACE and self._length(n) > _LONGEST_CARD for n, share in shares.items()
        ):
            return False
        # The page's own heading is no item's. But each item may have an <h1>, mostly as a link.
        repeated, boxes = self._site.repeated, self._boxes
        headed = [
            n for n in shares if any(boxes[n].first <= h < boxes[n].end for h in self._headings)
        ]
        if len(headed) == 1 and self._has_heading(headed[0]):
            passage = self._page.passages[self._heading]
            if dict(passage.marked).get("a") != passage.text:
                return False
        items = sum(boxes[each].twins > 0 or self.paths[each] in repeated for each in shares)
        return 2 * items > len(shares)

    def _is_grid(self, number: int, shares: dict[int, float]) -> bool:
        """Return whether a collection's items may lie side by side, though no name says so."""
        box, last = self._boxes[number], self._boxes[max(shares)]
        if box.has_prose or box.kind is BoxKind.COLUMN or last.step.tag == "section":
            return False
        # A framework's rows of columns are stacked.
        if ("class", "row") in last.step.attributes:
            return False
        return sum(map(self._length, shares)) < _LONGEST_CARD * len(shares)

    def _column_in(self, number: int, shares: dict[int, float]) -> int | None:
        """Return the column of a row that holds the content, if the row is the page's layout."""
        if sum(shares.values()) < 1 / 2:
            return None
        if len(shares) > 1 and self._weight(number) < self._weight(0) / 2:
            return None
        return max(shares, key=lambda n: self._weight(n) + _HEADING_BONUS * self._has_heading(n))

    def _next_in_stack(self, number: int) -> int | None:
        """Return the child to go into, of a box that is not known to be a row."""
        box, parts = self._boxes[number], self._parts(number)
        # A closing call to action is passed over, as a footer would be.
        while len(parts) > 1 and self._boxes[parts[-1]].kind is BoxKind.BANNER:
            parts.pop()
        if not parts:
            return None
        last = parts[-1]
        kind, holds_most = self._boxes[last].kind, self._share(last) >= _MOST
        if kind is BoxKind.CHAPTER:
            # Some themes style only what is inside the page's one outermost chapter.
            return last if self._children[number] == [last] and not box.has_prose else None
        if kind is BoxKind.TEXT or (kind is BoxKind.CARD and not holds_most):
            return None
        # A dark site's every page lies in what seems a banner.
        is_banner = kind is BoxKind.BANNER and self.paths[last] not in self._site.usual
        if (is_banner or kind is BoxKind.PICTURE_ROW) and self._length(last) < _LONG_TEXT:
            return None
        if box.has_prose:
            # This box will do. A child is better only if it is the template's wrapper of the text.
            is_wrapper = self.paths[last] in self._site.usual or self._is_row(last)
            return last if is_wrapper and self._ends(last) else None
        if box.kind is BoxKind.COLUMN or (number and self._is_row(box.parent)):
            return last if holds_most and self._ends(last) else None
        # Whether the parts are stacked or side by side, the end of the last one is safe.
        return last

    def _ends(self, number: int) -> bool:
        """Return whether no passage but the frame's follows a box in its parent."""
        box = self._boxes[number]
        later = (each for each in self._children[box.parent] if each > number)
        frame = [self._boxes[each] for each in later if self._is_around(each)]
        return self._boxes[box.parent].end - box.end == sum(b.end - b.first for b in frame)

    # The result

    def _frame_after_content(self, number: int) -> int | None:
        """Return the first of the footers and menus that end a box."""
        found, end = None, self._boxes[number].end
        for child in reversed(self._children[number]):
            box = self._boxes[child]
            # In the body, what other pages have too is the site's footer, whatever its name.
            is_shared = not (number or self._outline.has_main) and self._is_shared(box)
            if box.end < end or not (self._is_around(child) or is_shared):
                break
            found, end = child, box.first
        return found if end > self._boxes[number].first else None

    def _is_shared(self, box: Box) -> bool:
        return all(self._pages_with(each) > 1 for each in self._page.passages[box.first : box.end])

    def _place_in(self, chain: list[int]) -> Place:
        if frame := self._frame_after_content(chain[-1]):
            place = self._place(chain, "before")
            steps = [*place.steps[:-1], *(s._replace(encloses=True) for s in place.steps[-1:])]
            return place._replace(steps=(*steps, self._boxes[frame].step))
        return self._place(chain, "end")

    def _place(self, chain: list[int], position: Position) -> Place:
        """Return the shortest path to a box. Each step costs every scan some microseconds."""
        boxes = [self._boxes[number] for number in chain[1:]]
        starts = [n for n, box in enumerate(boxes) if box.is_first and box.step != TagStep("div")]
        steps = [box.step for box in boxes[max(starts, default=0) :]]
        return Place((MAIN, *steps) if self._outline.has_main else tuple(steps), position)

    def _bounded(self, chain: list[int]) -> PageText:
        """Return the page without what lies outside its content, but for its heading."""
        number = chain[0]
        for child in chain[1:]:
            if self._share(child) < _MOST:
                break
            number = child
        page, box = self._page, self._boxes[number]
        frame = self._frame_after_content(number) if number == chain[-1] else None
        first, end = box.first, self._boxes[frame].first if frame else box.end
        passages = page.passages[first:end]
        if self._heading >= 0 and not first <= self._heading < end:
            heading = page.passages[self._heading]
            passages = (heading, *passages) if self._heading < first else (*passages, heading)
        spans = zip(page.links, self._outline.link_spans, strict=True)
        links = (link for link, (since, until) in spans if since < end and until >= first)
        return page._replace(passages=passages, links=tuple(links))
