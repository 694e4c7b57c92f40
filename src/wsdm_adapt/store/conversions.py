"""The goals that sessions reached by an action, or at a URL outside the sitemap.

A row names the owner's pattern, and never the URL that fitted it. Only a session's first
conversion by each pattern and page is kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.config import Config
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.history.conversions import Conversions
from wsdm_adapt.model import Model, Page
from wsdm_adapt.store import nodes, settings, views
from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils

CONVERSIONS = "conversions"


@dataclass(slots=True)
class LiveConversion:
    """A conversion as a request reports it."""

    model: Model
    session: int
    seconds: float  # since 1970
    pattern: str
    # The page that an action was sent from, if the sitemap lists it.
    source: Page | None


def create_tables(schema: "sqlite_utils.Database") -> None:
    columns = {"session": int, "pattern": str, "source": int, "time": int}
    schema.table("conversions").create(columns, pk=("session", "pattern", "source"))


def add_conversions(db: Database, conversions: Sequence[LiveConversion]) -> None:
    for each in conversions:
        source = nodes.numbers_for(db, each.model, [each.source])[each.source]
        time = round(each.seconds * views.MICROSECONDS)
        db.insert_rows(
            "conversions (session, pattern, source, time)",
            [(each.session, each.pattern, source, time)],
            "ON CONFLICT DO NOTHING",
        )
        # Erasure and retention go by the session's row, which another worker may never write.
        views.save_sessions(db, [(each.session, views.live_name(each.session), time, time, 1)])
    settings.advance(db, CONVERSIONS)


def patterns_reached(db: Database) -> set[str]:
    """Return the patterns by which some stored session has converted."""
    return {pattern for (pattern,) in db.query("SELECT DISTINCT pattern FROM conversions")}


def read_conversions(db: Database, sitemap: Model, config: Config) -> Conversions:
    """Return the conversions by `[goal] pages`, and none by a pattern that has left it."""
    if not (patterns := config.goal.pages):
        return Conversions()
    chosen = "conversions WHERE pattern IN ?"
    session, time, source = db.integer_columns(["session", "time", "source"], chosen, [patterns])
    node = nodes.Translation(sitemap)(db, source)
    # An action on a page that has left the sitemap says nothing of the pages before it.
    is_kept = (node >= 0) | (source == nodes.UNKNOWN)
    goals, excluded = (_nodes_at(sitemap, each) for each in (patterns, config.editorial.exclude))
    return Conversions(session[is_kept], time[is_kept], node[is_kept], goals, excluded)


def _nodes_at(sitemap: Model, patterns: Sequence[str]) -> Ints:
    fits = compile_page_globs(patterns)
    return np.array([p.node for p in sitemap.pages if p.node >= 0 and fits(p.url)], np.int64)
