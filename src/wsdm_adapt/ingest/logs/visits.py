"""Forms people's sessions from the page views in logs, and refuses to form false ones."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Ints, count_values, pointers, row_numbers
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.logs.addresses import PRIVATE, network_of
from wsdm_adapt.ingest.logs.scan import Dropped, LogScan
from wsdm_adapt.ingest.times import MICROSECONDS
from wsdm_adapt.text.page import clean

# No person does either: it is a crawler that calls itself a browser.
_MAX_SESSION_VIEWS = 500
_MIN_VIEWS_FOR_RATE_CHECK = 30  # views, at more than one a second

# Below these, one busy address may well be one person.
_SHARED_ADDRESS_VIEWS = 50
_SHARED_ADDRESS_AGENTS = 5
_PROXY_AGENTS = 20
_PRIVATE_ADDRESS_VIEWS = 10
# Below this, clicks that change their address may be a few phones on the move.
_MIN_MOVED_CLICKS = 10
_CLICKS_SAMPLED = 500_000

_FORWARD_ADVICE = (
    "Name the field with the visitor's address, as in --forwarded-for X-Forwarded-For. If the log"
    " has none, import the proxy's own log."
)


class LogSessions(NamedTuple):
    """Views as columns. Sessions are numbered from 0, and sorted with their views."""

    session: Ints
    time: Ints
    page: Ints


def human_views(scan: LogScan, hosts: Collection[str], *, force: bool = False) -> Bools:
    """Return which views were of these hosts, and by neither a proxy nor a reader of robots.txt.

    The others are counted in `scan.dropped`. Raises an error if most addresses seem to be a
    proxy's, unless `force` says that they are visitors'.
    """
    is_ours = np.array([not host or host in hosts for host in scan.hosts])[scan.host]
    named = [host for host in scan.hosts if host]
    if not hosts or (len(named) == 1 and not is_ours.any()):
        is_ours[:] = True  # The one host in the log is this site under another name.
    is_proxy = np.zeros_like(is_ours) if force else _proxy_views(scan, is_ours)
    is_robot = np.array([client in scan.robots for client in scan.clients], bool)[scan.client]
    kept: Bools = is_ours & ~is_proxy & ~is_robot
    if not force:
        _refuse_changing_addresses(scan, kept)
    scan.drop(Dropped.OTHER_HOST, np.flatnonzero(~is_ours))
    scan.drop(Dropped.PROXY, np.flatnonzero(is_proxy))
    scan.drop(Dropped.BOT, np.flatnonzero(is_ours & ~is_proxy & is_robot))
    return kept


def form_sessions(scan: LogScan, kept: Bools, idle_seconds: float) -> LogSessions:
    """Group the kept views into sessions, dropping repeated lines and crawlers.

    A session is the views of one address and user agent, up to an idle spell. The scan is left
    with only its counts.
    """
    client, time, page = scan.views(kept)
    scan.forget_views()
    order = _in_order_without_repeats(client, time, page)
    scan.dropped[Dropped.REPEATED] += len(time) - len(order)
    client, time, page = client[order], time[order], page[order]
    starts = _changes(client)
    starts[1:] |= np.diff(time) > idle_seconds * MICROSECONDS
    first = np.flatnonzero(starts)
    length = np.diff(first, append=len(time))
    seconds = (time[first + length - 1] - time[first]) / MICROSECONDS
    is_robot = (length > _MAX_SESSION_VIEWS) | (
        (length >= _MIN_VIEWS_FOR_RATE_CHECK) & (length > seconds + 1)
    )
    human = ~is_robot.repeat(length)
    scan.drop(Dropped.BOT, np.flatnonzero(kept)[order[~human]])
    return LogSessions(row_numbers(pointers(length[~is_robot])), time[human], page[human])


def _in_order_without_repeats(client: Ints, time: Ints, page: Ints) -> Ints:
    """Return the views' positions by client and then time.

    The same line comes twice when a log is given both plain and gzipped.
    """
    alike = np.lexsort((page, time, client)).astype(np.int32)
    distinct = alike[_changes(client[alike]) | _changes(time[alike]) | _changes(page[alike])]
    distinct.sort()
    return distinct[np.lexsort((time[distinct], client[distinct]))]


def _changes(values: Ints) -> Bools:
    """Return, for each value, whether it differs from the one before."""
    changes = np.ones(len(values), np.bool_)
    changes[1:] = values[1:] != values[:-1]
    return changes


def _proxy_views(scan: LogScan, counted: Bools) -> Bools:
    """Return which of the counted views surely have a proxy's address.

    Raises an error if most come from those, or from addresses that many visitors seem to share.
    """
    views_by_client = count_values(np.asarray(scan.client)[counted], len(scan.clients))
    views: Counter[str] = Counter()
    agents: Counter[str] = Counter()
    for (address, _), count in zip(scan.clients, views_by_client.tolist(), strict=True):
        views[address] += count
        agents[address] += count > 0
    networks = {address: network for address in views if (network := network_of(address))}
    # On an intranet, visitors have private addresses too, but few browsers each. Elsewhere, such
    # lines are most likely the app's own record of what its proxy has logged.
    is_intranet = sum(views[address] for address in networks) * 2 > views.total()
    least_agents = _SHARED_ADDRESS_AGENTS if is_intranet else 2
    proxies = {
        address
        for address, network in networks.items()
        if network != PRIVATE or agents[address] >= least_agents
    }
    suspects = proxies | {address for address, count in agents.items() if count >= _PROXY_AGENTS}
    for address, count in views.most_common(1):
        is_private = network_of(address) == PRIVATE
        is_busy = count >= (_PRIVATE_ADDRESS_VIEWS if is_private else _SHARED_ADDRESS_VIEWS)
        if is_busy or agents[address] >= _SHARED_ADDRESS_AGENTS:
            suspects.add(address)

    def views_from(addresses: Collection[str]) -> Bools:
        is_among = np.array([address in addresses for address, _ in scan.clients], bool)
        chosen: Bools = is_among[scan.client] & counted
        return chosen

    share = sum(views[address] for address in suspects) / max(views.total(), 1)
    if share > 0.5:
        busiest = max(suspects, key=views.__getitem__)
        shown = clean(busiest, 60)
        source = f"one address, {shown}" if len(suspects) == 1 else f"addresses like {shown}"
        if (network := network_of(busiest)) in ("", PRIVATE):
            cause = f"{source}, so visitors cannot be told apart. Is that a proxy?"
            other = f" If it is a robot, add --ignore-address {shown}"
        else:
            cause, other = f"{source}, where {network} stands in for the visitors.", ""
        raise AdaptError(
            f"{share:.0%} of the page views come from {cause} {_FORWARD_ADVICE}{other}"
            f"\n{scan.example_of(np.flatnonzero(views_from([busiest])))}"
        )
    return views_from(proxies)


def _refuse_changing_addresses(scan: LogScan, kept: Bools) -> None:
    """Raise an error if most clicks come from another address than the page that they were on.

    That shows any CDN or balancer which spreads one visitor over many addresses.
    """
    positions = np.flatnonzero(kept)[:_CLICKS_SAMPLED]
    client, page, source = (
        np.asarray(column)[positions].astype(np.int64)
        for column in (scan.client, scan.page, scan.source)
    )
    numbers: dict[str, int] = {}
    agents = [numbers.setdefault(agent, len(numbers)) for _, agent in scan.clients]
    agent = np.array(agents, np.int64)[client]

    def saw_source(viewer: Ints) -> Bools:
        return np.isin(viewer << 32 | source, viewer << 32 | page)

    is_click = (source >= 0) & (source != page) & saw_source(agent)
    moved = positions[is_click & ~saw_source(client)]
    if len(moved) >= _MIN_MOVED_CLICKS and len(moved) * 2 > is_click.sum():
        raise AdaptError(
            f"{len(moved) / is_click.sum():.0%} of the clicks come from another address than the"
            f" page that they were on, as they do behind a CDN. {_FORWARD_ADVICE} If the addresses"
            f" are the visitors' own, add --force.\n{scan.example_of(moved)}"
        )
