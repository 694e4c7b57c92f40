"""Advice: pages that are often sought but deep, dead ends, and pages that nobody reaches."""

from typing import NamedTuple

import numpy as np
from werkzeug import Response

from wsdm_adapt.arrays import Bools, Floats, Ints
from wsdm_adapt.console.screen import Screen
from wsdm_adapt.console.traffic import TrafficStats
from wsdm_adapt.engine.policy import advice_for
from wsdm_adapt.model import LinkType, Model
from wsdm_adapt.model.links import Distances
from wsdm_adapt.store import policy_journal

DEEP_CLICKS = 3
LEAST_SESSIONS = 5
LEAST_VIEWS = 20
STOP_SHARE = 0.8
_ROWS = 10
_ROWS_WHEN_OPENED = 500
# A page with more children than this cannot link to them all, so only the links read on it count.
_MOST_CHILDREN_SHOWN = 50


class FlaggedPages(NamedTuple):
    """The worst pages of one kind, and how many of that kind there are in all."""

    nodes: list[int]
    total: int


def show(screen: Screen) -> Response:
    snapshot, model = screen.snapshot, screen.snapshot.model
    traffic = TrafficStats(screen.db, snapshot)
    endings = traffic.endings()
    source, target = _links_on_pages(model)
    links_out = np.bincount(source, minlength=model.size)
    links_in = np.bincount(target, minlength=model.size)
    depth = Distances(model.size, source, target, model.size).starting_at(model.audiences[0].root)

    is_page = np.isin(np.arange(model.size), [page.node for page in model.pages]) & model.alive
    is_page[list(snapshot.withdrawn)] = False
    # `visits` has only the newest anonymous steps, and the tables have a whole year's.
    is_reached = traffic.visits > 0
    is_reached[: model.sitemap_size] |= snapshot.archive.tables["popularity"] > 0
    has_been_read = np.zeros(model.size, np.bool_)
    has_been_read[: model.sitemap_size] = [bool(title) for title in snapshot.corpus.titles]
    stop_share = endings.stops / np.maximum(endings.views, 1)
    # Pages that have not been read seem to have no links, which says nothing of their depth.
    is_deep = (depth >= DEEP_CLICKS) & (depth < model.size)
    is_dead_end = (has_been_read & (links_out == 0) & is_reached) | (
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
        "deep": flag("deep", is_deep & is_sought, endings.arrivals * (depth - 1)),
        "dead": flag("dead", is_dead_end, endings.stops),
        "unreached": flag("unreached", ~is_reached, -links_in),
        "opened": opened,
        "has_traffic": is_reached.any(),
        "endings": endings,
        "stop_share": stop_share,
        "depth": depth,
        "links_in": links_in,
        "links_out": links_out,
        "has_been_read": has_been_read,
        "limits": {"clicks": DEEP_CLICKS, "share": STOP_SHARE},
        "from_policies": _from_policies(screen),
    }
    return screen.render("advice", values)


def _links_on_pages(model: Model) -> tuple[Ints, Ints]:
    """Return the sources and targets of the links that the site's pages can be taken to show."""
    parent, child = model.link_arrays(LinkType.STRUCTURAL)
    is_crowded = np.bincount(parent, minlength=model.size) > _MOST_CHILDREN_SHOWN
    is_crowded &= np.bincount(model.link_arrays(LinkType.SEMANTIC)[0], minlength=model.size) > 0
    others = [model.link_arrays(kind) for kind in LinkType if kind is not LinkType.STRUCTURAL]
    is_shown = ~is_crowded[parent]
    source, target = map(
        np.concatenate, zip((parent[is_shown], child[is_shown]), *others, strict=True)
    )
    return source[source != target], target[source != target]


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
