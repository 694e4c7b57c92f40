"""The tables of feedback and of other sites, which every store has. `goal/store/` queries them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite_utils


def create_tables(schema: "sqlite_utils.Database") -> None:
    # `remark` is JSON in which pages are ids: its kind, and then its fields.
    schema.table("feedback").create(
        {"id": int, "session": int, "time": int, "remark": str}, pk="id"
    )
    schema.table("feedback").create_index(["session"])
    schema.table("feedback").create_index(["time"])
    schema.table("site_indexes").create({"url": str, "arrays": bytes}, pk="url")
    columns = {"words": str, "session": int, "time": int, "answer": str}
    schema.table("outside_answers").create(columns, pk="words")
