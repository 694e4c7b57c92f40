"""Copies of the sitemap that the wrapped app serves, for processes that have no such app."""

from typing import TYPE_CHECKING

from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils


def create_tables(schema: "sqlite_utils.Database") -> None:
    schema.table("documents").create({"url": str, "body": bytes}, pk="url")


def save(db: Database, bodies: dict[str, bytes]) -> None:
    conflict = (
        "ON CONFLICT (url) DO UPDATE SET body = excluded.body WHERE documents.body != excluded.body"
    )
    with db.transaction():
        db.insert_rows("documents (url, body)", bodies.items(), conflict)


def read(db: Database, url: str) -> bytes | None:
    body: bytes | None = db.value("SELECT body FROM documents WHERE url = ?", [url])
    return body
