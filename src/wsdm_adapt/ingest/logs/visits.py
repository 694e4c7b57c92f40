"""Forming sessions from the page views in access logs."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.logs.scan import Dropped, LogScan
from wsdm_adapt.ingest.times import MICROSECONDS
from wsdm_adapt.text.page import clean

# No person does either: it is a crawler that calls itself a browser.
_LONGEST_VISIT = 500
_HURRIED_VISIT = 30  # views, at more than one a second

# Below these, one busy address may well be one person.
_VIEWS_OF_A_CROWD = 50
_AGENTS_OF_A_CROWD = 5
_AGENTS_OF_A_PROXY = 20


class Visits(NamedTuple):
    """One entry for each view. Sessions are numbered from 0, and sorted with their views."""

    session: Ints
    time: Ints
    page: Ints


def peoples_views(scan: LogScan, hosts: Collection[str]) -> Bools:
    """Which of the scan's views were of these hosts, and not by a reader of robots.txt.

    The others are counted in `scan.dropped`.
    """
    is_ours = np.array([not host or host in hosts for host in scan.hosts])[scan.host]
    named = [host for host in scan.hosts if host]
    if not hosts or (len(named) == 1 and not is_ours.any()):
        is_ours[:] = True  # The one host in the log is this site under another name.
    is_robot = np.array([client in scan.robots for client in scan.clients], bool)[scan.client]
    _refuse_proxies(scan, is_ours)
    scan.dropped[Dropped.OTHER_HOST] += int((~is_ours).sum())
    scan.dropped[Dropped.BOT] += int((is_ours & is_robot).sum())
    kept: Bools = is_ours & ~is_robot
    return kept


def form_visits(scan: LogScan, kept: Bools, idle_seconds: float) -> Visits:
    """A session is the views of one address and user agent, up to an idle spell."""
    client, time, page = scan.views(kept)
    # The same line comes twice when a log is given both plain and gzipped.
    alike = np.lexsort((page, time, client))
    is_first = _changes(client[alike]) | _changes(time[alike]) | _changes(page[alike])
    distinct = np.sort(alike[is_first])
    scan.dropped[Dropped.REPEATED] += len(time) - len(distinct)

    order = distinct[np.lexsort((time[distinct], client[distinct]))]
    client, time, page = client[order], time[order], page[order]
    starts = _changes(client) | (np.diff(time, prepend=0) > idle_seconds * MICROSECONDS)
    session = starts.cumsum() - 1
    length = np.bincount(session)
    first = np.flatnonzero(starts)
    seconds = (time[first + length - 1] - time[first]) / MICROSECONDS
    is_robot = (length > _LONGEST_VISIT) | ((length >= _HURRIED_VISIT) & (length > seconds + 1))
    human = ~is_robot[session]
    scan.dropped[Dropped.BOT] += int((~human).sum())
    return Visits(starts[human].cumsum() - 1, time[human], page[human])


def _changes(values: Ints) -> Bools:
    changes: Bools = np.diff(values, prepend=-1) != 0
    return changes


def _refuse_proxies(scan: LogScan, counted: Bools) -> None:
    views_by_client = np.bincount(np.asarray(scan.client)[counted], minlength=len(scan.clients))
    views: Counter[str] = Counter()
    agents: Counter[str] = Counter()
    for (address, _), count in zip(scan.clients, views_by_client.tolist(), strict=True):
        views[address] += count
        agents[address] += count > 0
    suspects = {address for address, count in agents.items() if count >= _AGENTS_OF_A_PROXY}
    for address, count in views.most_common(1):
        if count >= _VIEWS_OF_A_CROWD or agents[address] >= _AGENTS_OF_A_CROWD:
            suspects.add(address)
    share = sum(views[address] for address in suspects) / max(views.total(), 1)
    if share > 0.5:
        busiest = clean(max(suspects, key=views.__getitem__), 60)
        source = f"one address, {busiest}" if len(suspects) == 1 else f"addresses like {busiest}"
        raise AdaptError(
            f"{share:.0%} of the page views come from {source}, so visitors cannot be told apart."
            " If that is a proxy, name the field with the visitor's address, as in"
            " --forwarded-for X-Forwarded-For. If it is a robot, add"
            f" --ignore-address {busiest}"
        )
