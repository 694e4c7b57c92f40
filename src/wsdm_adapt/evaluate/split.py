"""Splits the traffic into what a policy may know and the trails that it is tested on."""

from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.history import Segment, ViewLog
from wsdm_adapt.ingest.sessions import SessionRows
from wsdm_adapt.model import Model
from wsdm_adapt.recommend.visits import PageSequences, page_nodes, steps_before
from wsdm_adapt.store.traffic import Traffic

_MIN_SESSIONS = 5
_MAX_DEFAULT_HOLD_OUT = 3000


class Split(NamedTuple):
    """The traffic that policies may know, and the held-out trails."""

    known: Traffic
    # Each page is given by its first node.
    trails: list[list[int]]
    # How many stored sessions were kept from the policies.
    withheld: int


def as_segment(rows: SessionRows, model: Model) -> Segment:
    _, session, time, node = rows.views
    log = ViewLog(session.astype(np.int64), time, node, offered=np.zeros_like(node, bool))
    return Segment.build(log, model.sitemap_size, indexed=False)


def hold_out_newest(traffic: Traffic, model: Model, count: int | None) -> Split:
    """Hold out the newest `count` sessions that have several pages; by default, a fifth of them."""
    sessions = Segment.build(traffic.views, model.sitemap_size, indexed=False)
    visits = PageSequences.of(sessions, page_nodes(model))
    moving = visits.multi_page_rows()
    if len(moving) < _MIN_SESSIONS:
        raise AdaptError(
            f"Evaluating takes {_MIN_SESSIONS} sessions of two or more pages, and the store has"
            f" {len(moving)}. Import some, or name a file of sessions with --test."
        )
    count = count or min(len(moving) // 5, _MAX_DEFAULT_HOLD_OUT)
    if count > len(moving):
        raise AdaptError(
            f"Cannot hold out {count:,} sessions:"
            f" the store has {len(moving):,} of two or more pages."
        )
    first = int(moving[-count])
    later = visits.keys[first:]
    known = _without(traffic, later)
    known = known._replace(steps=steps_before(traffic.steps, int(visits.starts[first])))
    return Split(known, visits.trails(moving[-count:]), len(later))


def hold_out_given(traffic: Traffic, model: Model, given: Segment) -> Split:
    """Hold out the given sessions, and withhold their copies in the store.

    A stored session is a copy if its every view is among the given ones.
    """
    views, page_of = traffic.views, page_nodes(model)
    times = np.unique(given.view_time)
    near = np.flatnonzero(np.isin(views.time, times))

    def stamps(time: Ints, node: Ints) -> Ints:
        """Return one number for each pair of a time and a page."""
        stamp: Ints = times.searchsorted(time) << 32 | page_of[node]
        return stamp

    is_given = np.zeros(len(views.time), np.bool_)
    is_given[near] = np.isin(
        stamps(views.time[near], views.node[near]), stamps(given.view_time, given.view_node)
    )
    same = np.setdiff1d(views.session[is_given], views.session[~is_given])
    visits = PageSequences.of(given, page_of)
    return Split(_without(traffic, same), visits.trails(visits.multi_page_rows()), len(same))


def _without(traffic: Traffic, keys: Ints) -> Traffic:
    """Return the traffic without the sessions that have these keys."""

    def rest(log: ViewLog) -> ViewLog:
        return log.select(~np.isin(log.session, keys))

    views = rest(traffic.views)
    paths = views if traffic.paths is traffic.views else rest(traffic.paths)
    return traffic._replace(views=views, paths=paths)
