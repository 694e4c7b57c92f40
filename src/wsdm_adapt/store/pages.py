"""The titles, words and links of pages, by the id of each page's first node.

A page is kept with its site's menus and footer still in it, since what most pages share changes
as more of them are seen. Where one URL answers in several languages, each further language is an
edition: a row of its own that holds only a title.
"""

import json
import time
import zlib
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from wsdm_adapt.places import TagStep
from wsdm_adapt.store import settings
from wsdm_adapt.store.database import Database
from wsdm_adapt.text import PageLink, PageText, Passage
from wsdm_adapt.text.attributes import NO_ATTRIBUTES, decode_values, encode_values
from wsdm_adapt.text.page import IMPORTED, Box, BoxKind, Outline, Sign

if TYPE_CHECKING:
    import sqlite_utils

PAGES = "pages"
_EDITION = "\n"  # which no node's id contains
_PARTS = "passages", "links", "summary", "outline", "pictures", "menu_links"
_COLUMNS = "id", "title", "language", "size", "content"


class PageRecord(NamedTuple):
    """A page as the store keeps it, with its content compressed."""

    id: str
    title: str
    language: str
    size: int  # of the content before compression
    content: bytes
    version: str = ""

    @classmethod
    def of(cls, node_id: str, page: PageText) -> "PageRecord":
        parts = {name: getattr(page, name) for name in _PARTS}
        parts["attributes"] = encode_values(page.attributes.known())
        text = json.dumps(
            parts, ensure_ascii=False, check_circular=False, separators=(",", ":")
        ).encode()
        return cls(
            node_id, page.title, page.language, len(text), zlib.compress(text, 1), page.version
        )


def edition_id(node_id: str, language: str) -> str:
    return node_id + _EDITION + language


def create_tables(schema: "sqlite_utils.Database") -> None:
    # The content comes last, so that reading the other columns does not page through it.
    # Nothing reads `body_checksum` or `proposed_title`, but format 1 has them.
    columns = {"id": str, "title": str, "language": str, "body_checksum": int}
    columns |= {"proposed_title": int, "size": int, "content": bytes}
    schema.table("pages").create(columns, pk="id")


def create_version_table(schema: "sqlite_utils.Database") -> None:
    # It is apart from the pages, so that reading all of it does not page through their content.
    schema.table("page_versions").create({"id": str, "version": str, "first_read": int}, pk="id")


def save(db: Database, records: Iterable[PageRecord]) -> int:
    """Store the pages, and return how many of them were new or changed."""
    columns = ", ".join(_COLUMNS)
    given = ", ".join(f"excluded.{name}" for name in _COLUMNS)
    stored = ", ".join(f"pages.{name}" for name in _COLUMNS)
    sql = (
        f"INSERT INTO pages ({columns}, body_checksum, proposed_title) VALUES (?, ?, ?, ?, ?, 0, 0)"
        f" ON CONFLICT (id) DO UPDATE SET ({columns}) = ({given})"
        f" WHERE ({stored}) != ({given})"
    )
    with db.transaction():
        changed, versions = 0, {}
        for record in records:
            changed += db.execute(sql, record[: len(_COLUMNS)]).rowcount
            versions[record.id] = record.version
        conflict = "ON CONFLICT (id) DO UPDATE SET version = excluded.version"
        rows = [(*each, int(time.time())) for each in versions.items()]
        db.insert_rows("page_versions (id, version, first_read)", rows, conflict)
        if changed:
            settings.advance(db, PAGES)
    return changed


def first_read(db: Database) -> dict[str, int]:
    """Return when each page was first stored, in Unix time, as far as that is known."""
    return dict(db.rows("id, first_read", "page_versions"))


def to_read(db: Database, node_ids: Iterable[str], version: str) -> list[str]:
    """Return those of these ids whose pages were never read, and then those that are out of date.

    `version` is the `reading_version` in force. An imported page is never out of date.
    """
    with db.reading():
        stored = {node_id for (node_id,) in db.rows("id", "pages")}
        rows = db.rows("id", "page_versions WHERE version IN ?", [[version, IMPORTED]])
    current = {node_id for (node_id,) in rows} & stored
    return sorted((each for each in node_ids if each not in current), key=stored.__contains__)


def read(db: Database, node_id: str) -> PageText:
    return unpack(*read_packed(db, node_id))


def read_packed(db: Database, node_id: str) -> tuple[str, str, bytes]:
    """Return what `unpack` takes, which is quick to read and to send to another process."""
    sql = "SELECT title, language, content FROM pages WHERE id = ?"
    title, language, content = db.query(sql, [node_id]).fetchone()
    return title, language, bytes(content)


def unpack(title: str, language: str, content: bytes) -> PageText:
    parts = json.loads(zlib.decompress(content))
    passages = (Passage(text, tuple(map(tuple, marked))) for text, marked in parts["passages"])
    links = map(PageLink._make, parts["links"])
    outline = _outline(*parts["outline"]) if parts.get("outline") else None
    attributes = NO_ATTRIBUTES.updated(decode_values(parts.get("attributes", "{}")))
    page = PageText(title, language, tuple(passages), tuple(links), parts["summary"], outline)
    return page._replace(
        attributes=attributes,
        pictures=tuple(parts.get("pictures", ())),
        menu_links=tuple(map(PageLink._make, parts.get("menu_links", ()))),
    )


def _outline(boxes: list[Any], has_main: bool, is_column: bool, *rest: Any) -> Outline:
    link_spans, names, selector, selected, headings, signs = rest
    return Outline(
        tuple(
            Box(parent, TagStep.from_list(step), BoxKind(kind), *more)
            for parent, step, kind, *more in boxes
        ),
        has_main,
        is_column,
        tuple(map(tuple, link_spans)),
        tuple(names),
        selector,
        tuple(map(TagStep.from_list, selected)),
        tuple(headings),
        tuple(map(Sign, signs)),
    )


def outlines(db: Database) -> Iterator[Outline | None]:
    """Yield each page's outline. One that was imported, or read for its title alone, has none."""
    for node_id in headings(db)[0]:
        yield read(db, node_id).outline


def headings(db: Database) -> tuple[dict[str, PageText], list[tuple[str, PageText]]]:
    """Return each page's title and declared language by its id, and then those of the editions."""
    first, further = {}, []
    for row_id, title, language in db.rows("id, title, language", "pages"):
        node_id, is_edition, _ = row_id.partition(_EDITION)
        if is_edition:
            further.append((node_id, PageText(title, language)))
        else:
            first[node_id] = PageText(title, language)
    return first, further


def find(db: Database, node_id: str) -> PageText | None:
    """Return the page, or None if it has not been stored."""
    with db.reading():
        return read(db, node_id) if languages(db, [node_id]) else None


def languages(db: Database, node_ids: Collection[str]) -> dict[str, str]:
    """Return the declared language of each of these pages that has been stored."""
    return dict(db.rows("id, language", "pages WHERE id IN ?", [list(node_ids)]))


def weight(db: Database) -> int:
    """Return the bytes of stored text, by which the time to build a corpus is estimated."""
    return int(db.value("SELECT coalesce(sum(size), 0) FROM pages"))
