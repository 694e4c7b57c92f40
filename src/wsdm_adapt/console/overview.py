"""The console's overview: traffic, what blocks achieved and cost, and why responses got none."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple, Self

import numpy as np
from werkzeug import Response

from wsdm_adapt.archive.source import memory_advice
from wsdm_adapt.arrays import Ints
from wsdm_adapt.console.screen import Screen
from wsdm_adapt.console.traffic import TrafficStats
from wsdm_adapt.engine.outcome_advice import outcome_advice
from wsdm_adapt.http.outcomes import SERVED, SHOWN_TO_PEOPLE, SKIPPED
from wsdm_adapt.store import counts, settings
from wsdm_adapt.store.counts import MEASURE, SECONDS_PER_DAY
from wsdm_adapt.store.views import MICROSECONDS

_SPANS = {"7": "7 days", "30": "30 days", "90": "90 days", "all": "All"}
_MOST_BARS = 90
_DAY = SECONDS_PER_DAY * MICROSECONDS

# By name, then by day.
Tallies = Mapping[str, Mapping[int, int]]


class Chart(NamedTuple):
    """What the overview needs to draw one chart."""

    labels: Sequence[str]
    # By name. Each is drawn in front of the one before, of which it is a part.
    series: dict[str, list[int]]

    @property
    def ticks(self) -> list[float]:
        """Return the values at the bottom, middle and top of the axis."""
        half = max(2, *map(max, self.series.values())) / 2
        unit = 10 ** int(math.log10(half))
        middle = math.ceil(half / unit) * unit
        return [0, middle, 2 * middle]


class Period(NamedTuple):
    """The days that the charts cover, which end today, cut into bars of equal width."""

    first_day: int
    days_per_bar: int
    bars: int

    @classmethod
    def ending(cls, today: int, days: int) -> Self:
        days_per_bar = math.ceil(days / _MOST_BARS)
        bars = math.ceil(days / days_per_bar)
        return cls(today + 1 - days_per_bar * bars, days_per_bar, bars)

    @property
    def labels(self) -> list[str]:
        days = (self.first_day + self.days_per_bar * bar for bar in range(self.bars))
        dates = (date(1970, 1, 1) + timedelta(day) for day in days)
        rest = "%b %Y" if self.days_per_bar > 1 else "%b"
        return [f"{when.day} {when:{rest}}" for when in dates]

    def totals(self, tallies: Tallies, names: Iterable[str]) -> Ints:
        """Return the sum of the named tallies for each bar."""
        totals = np.zeros(self.bars, np.int64)
        for name in names:
            for day, number in tallies.get(name, {}).items():
                if (bar := (day - self.first_day) // self.days_per_bar) < self.bars:
                    totals[bar] += number
        return totals


def show(screen: Screen) -> Response:
    span = screen.request.args.get("days", "")
    span = span if span in _SPANS else "30"
    period, tallies = _tallies_in(screen, span)
    sessions, views = TrafficStats(screen.db, screen.snapshot).sessions_and_views(
        period.first_day * _DAY, period.days_per_bar * _DAY, period.bars
    )
    views += period.totals(tallies, [counts.ANONYMOUS_VIEWS])
    shown = period.totals(tallies, SHOWN_TO_PEOPLE)
    clicked = period.totals(tallies, [counts.BLOCK_CLICKS])
    totals = {name: sum(by_day.values()) for name, by_day in tallies.items()}
    outcomes = sorted(
        ((number, name) for name, number in totals.items() if not name.startswith(MEASURE)),
        reverse=True,
    )
    labels = period.labels
    values = {
        "is_off": screen.is_off,
        "advice": outcome_advice(screen.engine.config, screen.db, screen.engine.clock()),
        "memory_advice": memory_advice(screen.engine.config, screen.db, screen.snapshot.archive),
        "spans": _SPANS,
        "span": span,
        "days_per_bar": period.days_per_bar,
        "traffic": Chart(labels, {"Page views": views.tolist(), "Sessions": sessions.tolist()}),
        "blocks": Chart(labels, {"Shown": shown.tolist(), "Clicked": clicked.tolist()}),
        "served": [(n, name, SERVED[name]) for n, name in outcomes if name in SERVED],
        "skipped": [(n, name, SKIPPED.get(name, "")) for n, name in outcomes if name not in SERVED],
        **_added_time(totals),
    }
    return screen.render("overview", values)


def turn_on_or_off(screen: Screen) -> Response:
    settings.set_switched_off(screen.db, screen.request.form.get("turn") == "off")
    screen.engine.sync(read_pages=False)
    return screen.redirect()


def _tallies_in(screen: Screen, span: str) -> tuple[Period, Tallies]:
    today = int(screen.engine.clock() // SECONDS_PER_DAY)
    if span != "all":
        period = Period.ending(today, int(span))
        return period, counts.tallies_by_day(screen.db, period.first_day)
    tallies, history = counts.tallies_by_day(screen.db, 0), screen.snapshot.history
    first_session = history.start_of(0) // _DAY if history.count else today
    first_day = min([first_session, *map(min, tallies.values())])
    return Period.ending(today, max(today - first_day + 1, 7)), tallies


def _added_time(totals: dict[str, int]) -> dict[str, object]:
    in_buckets = [totals.get(bucket, 0) for bucket in counts.ADDED_TIME_BUCKETS]
    bounds = [f"{bound / 1000:g} ms" for bound in counts.ADDED_TIME_BOUNDS]
    labels = [*(f"≤ {bound}" for bound in bounds), f"> {bounds[-1]}"]
    median, slowest = np.cumsum(in_buckets).searchsorted(np.array([0.5, 0.99]) * sum(in_buckets))
    return {
        "added": Chart(labels, {"Responses": in_buckets}),
        "median_added": labels[median] if any(in_buckets) else "",
        "slowest_added": labels[slowest],
    }
