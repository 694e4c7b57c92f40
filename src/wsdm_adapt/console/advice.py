"""Advice: pages that are often sought but deep, dead ends, and pages that nobody reaches."""

from typing import NamedTuple

import numpy as np
from werkzeug import Response

from wsdm_adapt.arrays import Bools, Floats, Ints
from wsdm_adapt.console.links import ClickableLinks
from wsdm_adapt.console.screen import Screen
from wsdm_adapt.console.traffic import TrafficStats
from wsdm_adapt.engine.policy import advice_for
from wsdm_adapt.store import policy_journal

DEEP_CLICKS = 3
LEAST_SESSIONS = 5
LEAST_VIEWS = 20
STOP_SHARE = 0.8
_ROWS = 10
_ROWS_WHEN_OPENED = 500


class FlaggedPages(NamedTuple):
    """The worst pages of one kind, and how many of that kind there are in all."""

    nodes: list[int]
    total: int


def show(screen: Screen) -> Response:
    snapshot, model = screen.snapshot, screen.snapshot.model
    traffic = TrafficStats(screen.db, snapshot)
    endings = traffic.endings()
    links = ClickableLinks(snapshot, traffic)
    depth = links.depth

    is_page = np.isin(np.arange(model.size), [page.node for page in model.pages]) & model.alive
    is_page[list(snapshot.withdrawn)] = False
    # `visits` has only the newest anonymous steps, and the tables have a whole year's.
    is_reached = traffic.visits > 0
    is_reached[: model.sitemap_size] |= snapshot.archive.tables["popularity"] > 0
    stop_share = endings.stops / np.maximum(endings.views, 1)
    is_dead_end = (links.is_read & (links.own == 0) & is_reached) | (
        (stop_share >= STOP_SHARE) & (endings.views >= LEAST_VIEWS)
    )
    opened = screen.request.args.get("more")

    def flag(name: str, holds: Bools, weight: Ints | Floats) -> FlaggedPages:
        nodes = np.flatnonzero(holds & is_page)
        worst = nodes[np.argsort(-weight[nodes], kind="stable")]
        return FlaggedPages(
            worst[: _ROWS_WHEN_OPENED if name == opened else _ROWS].tolist(), len(nodes)
        )

    is_sought = endings.arrivals >= LEAST_SESSIONS
    values = {
        "deep": flag("deep", (depth >= DEEP_CLICKS) & is_sought, endings.arrivals * (depth - 1)),
        "dead": flag("dead", is_dead_end, endings.stops),
        "unreached": flag("unreached", ~is_reached, -links.incoming),
        "opened": opened,
        "has_traffic": is_reached.any(),
        "endings": endings,
        "stop_share": stop_share,
        "links": links,
        "unread": int((is_page & ~links.is_read).sum()),
        "limits": {"clicks": DEEP_CLICKS, "share": STOP_SHARE},
        "from_policies": _from_policies(screen),
    }
    return screen.render("advice", values)


def _from_policies(screen: Screen) -> list[str]:
    """Return advice from the changes that policies made.

    A site that renders from the model has followed this advice by itself.
    """
    if screen.engine.config.site.renders_pages:
        return []
    with screen.db.reading():
        entries, vetoed = policy_journal.entries(screen.db), policy_journal.vetoed(screen.db)
    changes = [entry.change for entry in entries if entry.change not in vetoed]
    return advice_for(screen.snapshot.archive.model, changes)
