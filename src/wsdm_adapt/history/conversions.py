"""Conversions, the times that a session reached one of `[goal] pages`, and the pages behind them.

An action, such as adding to the basket, is credited to the page that it was sent from. A goal
that names no page, such as a receipt, confirms its session's actions. In a session that has none,
it is credited to the last few pages, since some may be mere steps, such as a listed basket.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Floats, Ints, pointers, row_positions
from wsdm_adapt.history.segment import Segment

_CONFIRMED_ACTION = 2
# For the last page before a goal, the one before it, and so on.
_BEFORE_A_GOAL = np.array([1, 0.5, 0.25])
# Added to the credit that a page is expected to earn, so that one goal by chance lifts it little.
_SMOOTHING = 2
# Pages that sell nothing, such as guides, must still be offered where they fit.
_MAX_LIFT = 16
# So that the added view does not look like a crawler's pace. It is in microseconds.
_PAUSE = 60_000_000
_NONE: Ints = np.empty(0, np.int64)


class Conversions(NamedTuple):
    """The stored conversions as columns, and the goals that views alone tell of."""

    session: Ints = _NONE
    time: Ints = _NONE
    # The page that an action was sent from, or else -1.
    node: Ints = _NONE
    # The nodes of the sitemap's pages that are goals.
    listed_goals: Ints = _NONE
    # Those of pages such as a listed receipt, whose credit goes to the pages before them.
    never_offered: Ints = _NONE


class Credits(NamedTuple):
    """Which pages led each session to a goal, and how strongly. No pair is listed twice."""

    row: Ints
    page: Ints
    strength: Floats


def credit_pages(sessions: Segment, conversions: Conversions, page_of: Ints) -> Credits:
    """Return the credits of these sessions. `page_of` gives the first node of each node's page."""
    is_known = np.isin(conversions.session, sessions.sorted_keys)
    key, time, node = (column[is_known] for column in conversions[:3])
    row = sessions.sorted_key_row[sessions.sorted_keys.searchsorted(key)].astype(np.int64)
    is_action = node >= 0
    arrival = np.minimum(
        _last_views_before(sessions, row[~is_action], time[~is_action]),
        _first_listed_goals(sessions, conversions.listed_goals, page_of),
    )
    has_arrived = arrival < len(sessions.view_node)
    acted, page = np.divmod(np.unique((row << 32 | page_of[node])[is_action]), 2**32)
    of_actions = Credits(acted, page, np.where(has_arrived[acted], _CONFIRMED_ACTION, 1.0))
    has_arrived[acted] = False
    offered_page_of = np.where(np.isin(page_of, conversions.never_offered), -1, page_of)
    arrived = np.flatnonzero(has_arrived)
    of_arrivals = _credit_last_pages(sessions, arrived, arrival, offered_page_of)
    return Credits._make(map(np.concatenate, zip(of_actions, of_arrivals, strict=True)))


def ending_at_goals(sessions: Segment, credits: Credits) -> Segment:
    """Return the sessions, where each that has credits ends by revisiting its strongest page.

    Recommenders take a session's last page for its goal, and give a revisit no other weight.
    Only the views by session are brought up to date.
    """
    # Chance settles a tie, as between two products in one basket.
    shuffled = np.random.default_rng(0).permutation(len(credits.row))
    order = shuffled[np.argsort(-credits.strength[shuffled], kind="stable")]
    rows, strongest = np.unique(credits.row[order], return_index=True)
    ends, lengths = sessions.view_ptr[rows + 1], np.diff(sessions.view_ptr)
    lengths[rows] += 1
    return replace(
        sessions,
        view_ptr=pointers(lengths),
        view_node=np.insert(sessions.view_node, ends, credits.page[order[strongest]]),
        view_time=np.insert(sessions.view_time, ends, sessions.view_time[ends - 1] + _PAUSE),
        view_offered=np.insert(sessions.view_offered, ends, False),
        view_source=sessions.view_source[:0],
    )


def conversion_lift(sessions: Segment, credits: Credits, page_of: Ints) -> Floats:
    """Return, by page, 1 plus its credit over what the site's average page would earn by its views.

    A page that earns none stays at 1, however busy, so such pages keep their order.

    There must be a credit. Sessions before the first, such as imported ones, could earn none.
    """
    size = len(page_of)
    since = sessions.seen_node[sessions.seen_ptr[credits.row.min()] :]
    viewers = np.bincount(since, minlength=size) * (page_of == np.arange(size))
    earned = np.bincount(credits.page, credits.strength, size)
    expected = viewers * (earned.sum() / viewers.sum())
    return np.array(np.minimum(1 + earned / (expected + _SMOOTHING), _MAX_LIFT), np.float32)


def _last_views_before(sessions: Segment, rows: Ints, times: Ints) -> Ints:
    """Return, by session, the position of its last view up to the first of its times.

    The position is past all views for a session that has no such time.
    """
    owner = np.arange(len(rows)).repeat(np.diff(sessions.view_ptr)[rows])
    is_earlier = sessions.view_time[row_positions(sessions.view_ptr, rows)] <= times[owner]
    earlier = np.bincount(owner[is_earlier], minlength=len(rows))
    last = np.full(sessions.count, len(sessions.view_node))
    np.minimum.at(last, rows, sessions.view_ptr[rows] + earlier - 1)
    return last


def _first_listed_goals(sessions: Segment, goals: Ints, page_of: Ints) -> Ints:
    """Return, by session, the position of its first view of a goal that it did not land on."""
    at = np.flatnonzero(np.isin(sessions.view_node, goals))
    row = sessions.view_ptr.searchsorted(at, "right") - 1
    landing = sessions.view_node[sessions.view_ptr[row]]
    is_reached = page_of[sessions.view_node[at]] != page_of[landing]
    first = np.full(sessions.count, len(sessions.view_node))
    np.minimum.at(first, row[is_reached], at[is_reached])
    return first


def _credit_last_pages(sessions: Segment, rows: Ints, arrival: Ints, page_of: Ints) -> Credits:
    """Return the credits of the last distinct pages that these sessions saw up to their arrival."""
    at = row_positions(sessions.view_ptr, rows)
    row = rows.repeat(np.diff(sessions.view_ptr)[rows])
    page = page_of[sessions.view_node[at]]
    pairs = (row.astype(np.int64) << 32 | page)[(at <= arrival[row]) & (page >= 0)]
    newest_first = pairs[::-1]
    distinct = newest_first[np.sort(np.unique(newest_first, return_index=True)[1])]
    row, page = np.divmod(distinct, 2**32)
    age = np.arange(len(row)) - (-row).searchsorted(-row)
    is_recent = age < len(_BEFORE_A_GOAL)
    return Credits(row[is_recent], page[is_recent], _BEFORE_A_GOAL[age[is_recent]])
