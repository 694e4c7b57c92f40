"""/_adapt/metrics: the whole site's figures, for Prometheus."""

import hmac
import importlib.util
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import TYPE_CHECKING

from werkzeug import Request, Response
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import NotFound, Unauthorized

from wsdm_adapt.config import Config
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.totals import DROPPED, STORED_VIEWS, read_totals
from wsdm_adapt.errors import ConfigError
from wsdm_adapt.http.outcomes import Served, Skip
from wsdm_adapt.middleware.endpoints import Endpoint
from wsdm_adapt.store import counts
from wsdm_adapt.store.views import MICROSECONDS
from wsdm_adapt.worker.live import LiveEngine

if TYPE_CHECKING:
    from prometheus_client import Metric

_COUNTERS = {
    STORED_VIEWS: ("session_views", "Views stored in sessions, imported ones included."),
    counts.ANONYMOUS_VIEWS: ("anonymous_views", "Views by visitors who are not followed."),
    counts.BLOCK_CLICKS: ("block_clicks", "Views that were reached by a link in a block."),
    DROPPED: ("dropped_views", "Views lost because the queue for the store was full."),
}


def require_metrics_extra(config: Config) -> None:
    """Raise ConfigError unless the package that writes the metrics is installed."""
    if not importlib.util.find_spec("prometheus_client"):
        raise ConfigError(
            f"{config.path}: [metrics] needs the `metrics` extra: pip install prometheus-client"
        )


def metrics_endpoint(engine: LiveEngine, token: str) -> Endpoint:
    """Return the endpoint that serves Prometheus metrics to holders of this token."""
    require_metrics_extra(engine.config)

    def handle(request: Request, snapshot: Snapshot) -> Response:
        from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

        if request.path != "/":
            raise NotFound
        sent = request.authorization.token if request.authorization else None
        if not hmac.compare_digest((sent or "").encode(), token.encode()):
            raise Unauthorized(www_authenticate=WWWAuthenticate("bearer", {"realm": "metrics"}))
        text = generate_latest(_Scrape(engine, snapshot))
        headers = {"Cache-Control": "private, no-store"}
        return Response(text, headers=headers, content_type=CONTENT_TYPE_PLAIN_0_0_4)

    return Endpoint(handle, max_body=0)


class _Scrape:
    """Keeps out of prometheus_client's global registry, which is the host's."""

    def __init__(self, engine: LiveEngine, snapshot: Snapshot) -> None:
        self._engine = engine
        self._snapshot = snapshot

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client.core import GaugeMetricFamily

        engine, snapshot = self._engine, self._snapshot
        totals, is_fresh = read_totals(engine.config, engine.notices)
        for name, meaning, value in (
            ("store_up", "Whether this scrape could read the store.", is_fresh),
            ("switched_off", "Whether the off switch is on.", engine.is_off),
            ("pages", "Pages in the model.", len(snapshot.model.pages)),
            ("withdrawn_pages", "Pages that are not offered for now.", len(snapshot.withdrawn)),
            ("sessions", "Sessions that recommendations draw on.", snapshot.history.count),
        ):
            yield GaugeMetricFamily(f"wsdm_adapt_{name}", meaning, value)
        # Unknown counters are left out, because Prometheus would take zeros for a restart.
        if totals is not None:
            yield from _counters(totals)


def _counters(totals: Mapping[str, int]) -> Iterator["Metric"]:
    from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily

    responses = CounterMetricFamily(
        "wsdm_adapt_responses", "Responses for pages in the sitemap.", labels=["outcome"]
    )
    for outcome in (*Served, *Skip):
        responses.add_metric([outcome], totals.get(outcome, 0))
    yield responses
    for tally, (name, meaning) in _COUNTERS.items():
        yield CounterMetricFamily(f"wsdm_adapt_{name}", meaning, totals.get(tally, 0))
    bounds = [*(str(bound / MICROSECONDS) for bound in counts.ADDED_TIME_BOUNDS), "+Inf"]
    in_buckets = accumulate(totals.get(bucket, 0) for bucket in counts.ADDED_TIME_BUCKETS)
    yield HistogramMetricFamily(
        "wsdm_adapt_added_seconds",
        "The time that adapting added to a response.",
        buckets=list(zip(bounds, in_buckets, strict=True)),
        sum_value=totals.get(counts.ADDED_MICROSECONDS, 0) / MICROSECONDS,
    )
