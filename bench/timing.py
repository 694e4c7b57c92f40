"""The unit B, and the timing and verdicts that every benchmark shares."""

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np
from flask import Flask

T = TypeVar("T")

MISSED = "MISSED"


class Budget(NamedTuple):
    """In B."""

    median: float
    p99: float | None = None

    def times(self, factor: float) -> "Budget":
        return Budget(self.median * factor, self.p99 and self.p99 * factor)


def html_page(size: int = 50_000) -> str:
    paragraph = '<p class="text">Words about <a href="/other">a subject</a>, at some length.</p>\n'
    head = "<!doctype html><html lang=en><head><title>Page</title></head><body><main>\n"
    tail = "</main><footer>Footer</footer></body></html>"
    return head + paragraph * (size // len(paragraph)) + tail


class Timing(NamedTuple):
    """Seconds per call."""

    median: float
    p99: float

    @classmethod
    def of(cls, seconds: Iterable[float]) -> "Timing":
        median, p99 = np.percentile(list(seconds), [50, 99])
        return cls(float(median), float(p99))

    def in_units(self, unit: float) -> str:
        return (
            f"median {self.median * 1e6:7.1f} µs = {self.median / unit:5.2f} B   "
            f"p99 {self.p99 * 1e6:7.1f} µs = {self.p99 / unit:5.2f} B"
        )


def time_calls(call: Callable[[T], object], inputs: Iterable[T]) -> Timing:
    seconds = []
    for value in inputs:
        start = time.perf_counter()
        call(value)
        seconds.append(time.perf_counter() - start)
    return Timing.of(seconds)


def measure_unit() -> float:
    """B in seconds: one test-client request to a Flask view that returns a constant 50 KB page."""
    app = Flask("bare")
    page = html_page()
    app.add_url_rule("/", "page", lambda: page)
    client = app.test_client()
    return time_calls(client.get, ["/"] * 1000).median


def verdict(budget: str, holds: bool) -> str:
    return f"budget {budget} {'ok' if holds else MISSED}"


def print_row(label: str, timing: Timing, budget: Budget | None, note: str = "") -> None:
    # B is taken again for each row, since a shared machine's speed drifts.
    unit, judged = measure_unit(), ""
    if budget:
        median, p99 = budget
        holds = timing.median <= median * unit and (p99 is None or timing.p99 <= p99 * unit)
        judged = verdict(f"{median:g}{f' / {p99:g}' if p99 else ''} B", holds)
    print(f"  {label:36} {timing.in_units(unit)}   {judged:26} {note}", flush=True)
