"""Decides whether a block is placed well, from a page's layout with it and without it.

Nothing here comes from the product but the block's class name.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from playwright.sync_api import Page
from pydantic import BaseModel

from gallery.sites import SamplePage
from gallery.workspace import GalleryError

BLOCK = "nav.wsdm-adapt"

# Lengths are in CSS pixels.
_ROUNDING = 1
_MAX_OVERHANG = 4
_MAX_INDENT = 32
_MIN_SHARE_OF_COLUMN = 0.6
_MAX_GAP = 120
_MIN_LINK_SIZE = 12
_MIN_SHARE_OF_TEXT_SIZE = 0.85
_MIN_SMALL_PRINT_SIZE = 10
_MIN_CONTRAST = 3

_SCRIPT = Path(__file__).with_name("measure.js").read_text()


class Box(BaseModel):
    """A rectangle, measured from the document's top left corner."""

    left: float
    right: float
    top: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def shares_columns_with(self, other: "Box") -> bool:
        return min(self.right, other.right) - max(self.left, other.left) > _ROUNDING

    def overlaps(self, other: "Box") -> bool:
        depth = min(self.bottom, other.bottom) - max(self.top, other.top)
        return self.shares_columns_with(other) and depth > _MAX_OVERHANG


class VisibleItem(BaseModel):
    """A run of text, a picture or a control of the host's page."""

    name: str
    box: Box
    role: Literal["text", "either side", "fixed", "other"]
    weight: str


class BlockLine(BaseModel):
    """A run of text in the block."""

    box: Box
    is_link: bool
    font_size: float
    contrast: float


class BlockLayout(BaseModel):
    """A block as drawn. `inside` is the tag of any list, table, form or panel around it."""

    box: Box
    inside: str | None
    lines: list[BlockLine]
    clickable: list[bool]


class PageLayout(BaseModel):
    """A page as drawn. `column` is its text's; the size and contrast are of a link there."""

    width: float
    column: Box | None
    font_size: float
    link_contrast: float | None
    items: list[VisibleItem]
    blocks: list[BlockLayout]


def measure(tab: Page, page: SamplePage) -> PageLayout:
    """Return the layout of the page that a tab shows."""
    selectors = {"text": page.text, "eitherSide": page.either_side, "blockSelector": BLOCK}
    return PageLayout.model_validate(tab.evaluate(_SCRIPT, selectors))


def find_faults(plain: PageLayout, adopted: PageLayout) -> list[str]:
    """Return what is wrong with the adopted page, which is nothing if it is placed well."""
    if plain.column is None or not any(item.role == "text" for item in plain.items):
        raise GalleryError("The page's selector finds no visible text.")
    if len(adopted.blocks) != 1:
        return [f"{len(adopted.blocks)} blocks" if adopted.blocks else "no block"]
    block = adopted.blocks[0]
    if not any(line.is_link for line in block.lines):
        return ["no visible link"]
    return [
        *_column_faults(block, plain.items, plain.column),
        *_order_faults(block, adopted.items, plain.column),
        *_type_faults(block, plain),
        *_link_faults(block),
        *_movement_faults(plain, adopted),
    ]


def _column_faults(block: BlockLayout, items: list[VisibleItem], column: Box) -> Iterator[str]:
    # A theme that hangs its own headings in the margin may do so with the block's.
    margin = min(column.left, *(item.box.left for item in items if item.role == "text"))
    overhang = max(
        column.left - block.box.left,
        *(max(margin - line.box.left, line.box.right - column.right) for line in block.lines),
    )
    if overhang > _MAX_OVERHANG:
        yield f"{overhang:.0f} px outside the column"
    elif (indent := block.box.left - column.left) > _MAX_INDENT:
        yield f"indented by {indent:.0f} px"
    elif block.box.width < _MIN_SHARE_OF_COLUMN * column.width:
        yield f"only {block.box.width:.0f} px wide"
    if block.inside:
        yield f"inside a list, table, form or panel (<{block.inside}>)"


def _order_faults(block: BlockLayout, items: list[VisibleItem], column: Box) -> Iterator[str]:
    top = min(line.box.top for line in block.lines)
    text_end = max((item.box.bottom for item in items if item.role == "text"), default=0)
    if top < text_end - _MAX_OVERHANG:
        yield "not below the text"
        return
    between = [
        item
        for item in items
        if item.role != "fixed"
        and item.box.shares_columns_with(column)
        and text_end - _ROUNDING <= item.box.top < top
    ]
    gap = top - max([text_end, *(item.box.bottom for item in between)])
    if strangers := [item for item in between if item.role == "other"]:
        yield f"after {strangers[0].name!r}, which is not the text"
    elif gap > _MAX_GAP:
        yield f"{gap:.0f} px below the text"
    for item in items:
        if item.role != "fixed" and any(item.box.overlaps(line.box) for line in block.lines):
            yield f"overlaps {item.name!r}"
            break


def _type_faults(block: BlockLayout, plain: PageLayout) -> Iterator[str]:
    text_size = plain.font_size
    link_size = min(line.font_size for line in block.lines if line.is_link)
    smallest = min(line.font_size for line in block.lines)
    if link_size < max(_MIN_LINK_SIZE, _MIN_SHARE_OF_TEXT_SIZE * text_size):
        yield f"{link_size:.3g} px links under {text_size:.3g} px text"
    elif smallest < _MIN_SMALL_PRINT_SIZE:
        yield f"{smallest:.3g} px type"
    # A theme whose own links are paler than the minimum sets the standard for the block.
    enough = min(_MIN_CONTRAST, plain.link_contrast or _MIN_CONTRAST)
    if (contrast := min(line.contrast for line in block.lines)) < enough:
        yield f"contrast of {contrast:.1f}"


def _link_faults(block: BlockLayout) -> Iterator[str]:
    if covered := block.clickable.count(False):
        yield f"{covered} of {len(block.clickable)} links cannot be clicked"


def _movement_faults(plain: PageLayout, adopted: PageLayout) -> Iterator[str]:
    if adopted.width > plain.width + _ROUNDING:
        yield f"widens the page by {adopted.width - plain.width:.0f} px"
    if [item.name for item in plain.items] != [item.name for item in adopted.items]:
        yield "changes what else is visible"
        return
    text_end = max(item.box.bottom for item in plain.items if item.role == "text")
    for before, after in zip(plain.items, adopted.items, strict=True):
        old, new = before.box, after.box
        drop = new.top - old.top
        if old.top >= text_end - _ROUNDING:
            # What is below the text makes way.
            drop = min(drop, 0)
        changes = [drop, new.left - old.left, new.height - old.height]
        # A table of contents may embolden another entry once the page is long enough to scroll.
        if before.weight == after.weight:
            changes.append(new.width - old.width)
        if max(map(abs, changes)) > _ROUNDING:
            yield f"moves {before.name!r}"
            return
