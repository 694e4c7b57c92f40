"""Overview: traffic, what blocks achieved and cost, and why responses got none."""

import math
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from werkzeug import Response

from wsdm_adapt.arrays import Ints
from wsdm_adapt.console.screen import Screen
from wsdm_adapt.console.traffic import Traffic
from wsdm_adapt.http.outcomes import SERVED, SKIPPED, Served
from wsdm_adapt.store import measures, switch
from wsdm_adapt.store.counts import MEASURE, SECONDS_PER_DAY
from wsdm_adapt.store.views import MICROSECONDS

_SPANS = {"7": "7 days", "30": "30 days", "90": "90 days", "all": "All"}
_MOST_BARS = 90
_DAY = SECONDS_PER_DAY * MICROSECONDS
_SHOWN_TO_PEOPLE = SERVED.keys() - {Served.BOT}


class Chart(NamedTuple):
    labels: Sequence[str]
    # By name. Each is drawn in front of the one before, of which it is a part.
    series: dict[str, list[int]]

    @property
    def ticks(self) -> list[float]:
        """The foot, the middle and the top of the scale."""
        half = max(2, *map(max, self.series.values())) / 2
        unit = 10 ** int(math.log10(half))
        middle = math.ceil(half / unit) * unit
        return [0, middle, 2 * middle]


def show(screen: Screen) -> Response:
    span = screen.request.args.get("days", "")
    span = span if span in _SPANS else "30"
    today = int(screen.engine.clock() // SECONDS_PER_DAY)
    tallies = measures.tallies_by_day(screen.db, 0 if span == "all" else today - int(span) + 1)
    if span == "all":
        history = screen.snapshot.history
        oldest = history.start_of(0) // _DAY if history.count else today
        days = max(today - min([oldest, *map(min, tallies.values())]) + 1, 7)
    else:
        days = int(span)
    width = math.ceil(days / _MOST_BARS)
    count = math.ceil(days / width)
    first = today + 1 - width * count

    def tallied(names: Iterable[str]) -> Ints:
        totals = np.zeros(count, np.int64)
        for name in names:
            for day, number in tallies.get(name, {}).items():
                if day <= today:
                    totals[(day - first) // width] += number
        return totals

    traffic = Traffic(screen.db, screen.snapshot)
    sessions, views = traffic.sessions_and_views(first * _DAY, width * _DAY, count)
    views += tallied([measures.ANONYMOUS_VIEWS])
    shown, clicked = tallied(_SHOWN_TO_PEOPLE), tallied([measures.BLOCK_CLICKS])
    labels = [_day_label(first + width * bar, with_year=width > 1) for bar in range(count)]
    totals = {name: sum(by_day.values()) for name, by_day in tallies.items()}
    outcomes = sorted(
        ((number, name) for name, number in totals.items() if not name.startswith(MEASURE)),
        reverse=True,
    )
    values = {
        "is_off": switch.is_off(screen.db),
        "spans": _SPANS,
        "span": span,
        "days_per_bar": width,
        "traffic": Chart(labels, {"Page views": views.tolist(), "Sessions": sessions.tolist()}),
        "blocks": Chart(labels, {"Shown": shown.tolist(), "Clicked": clicked.tolist()}),
        "served": [(n, name, SERVED[name]) for n, name in outcomes if name in SERVED],
        "skipped": [(n, name, SKIPPED.get(name, "")) for n, name in outcomes if name not in SERVED],
        **_added_time(totals),
    }
    return screen.render("overview", values)


def turn_on_or_off(screen: Screen) -> Response:
    switch.set_off(screen.db, screen.request.form.get("turn") == "off")
    screen.engine.sync()
    return screen.redirect()


def _day_label(day: int, *, with_year: bool) -> str:
    when = date(1970, 1, 1) + timedelta(day)
    return f"{when.day} {when:%b %Y}" if with_year else f"{when.day} {when:%b}"


def _added_time(totals: dict[str, int]) -> dict[str, object]:
    counts = [totals.get(bucket, 0) for bucket in measures.ADDED_TIME_BUCKETS]
    bounds = [f"{bound / 1000:g} ms" for bound in measures.ADDED_TIME_BOUNDS]
    labels = [*(f"≤ {bound}" for bound in bounds), f"> {bounds[-1]}"]
    median, slowest = np.cumsum(counts).searchsorted(np.array([0.5, 0.99]) * sum(counts))
    return {
        "added": Chart(labels, {"Responses": counts}),
        "median_added": labels[median] if any(counts) else "",
        "slowest_added": labels[slowest],
    }
