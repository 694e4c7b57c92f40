"""What a screen is given, and how it answers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property, partial
from statistics import median
from typing import NamedTuple
from urllib.parse import quote, urlencode

import jinja2
from markupsafe import Markup
from werkzeug import Request, Response
from werkzeug.utils import redirect

from wsdm_adapt.console.access import Access
from wsdm_adapt.engine.policy import describe
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.model import Change, Page
from wsdm_adapt.store import Database, policy_errors, policy_state, settings
from wsdm_adapt.store.policy_errors import LiveError
from wsdm_adapt.store.views import MICROSECONDS
from wsdm_adapt.worker.live import LiveEngine

_RECENT_SECONDS = 86_400
_UNITS = [(10**9, "G"), (10**6, "M"), (1000, "k")]


class NodeLabel(NamedTuple):
    """A node as the screens show it."""

    id: str
    title: str
    # Empty if it is on no page.
    url: str


@dataclass(frozen=True)
class Screen:
    """One console request with all that a handler needs, and helpers for its response."""

    request: Request
    engine: LiveEngine
    snapshot: Snapshot
    db: Database
    access: Access

    @cached_property
    def is_off(self) -> bool:
        return settings.is_switched_off(self.db)

    @cached_property
    def live_errors(self) -> list[LiveError]:
        """Return the errors that the policy in force has raised on any worker, the latest first."""
        return policy_errors.read(self.db, policy_state.active_number(self.db))

    @property
    def is_failing(self) -> bool:
        """Return whether the policy has raised an error lately."""
        since = (self.engine.clock() - _RECENT_SECONDS) * MICROSECONDS
        return any(error.time > since for error in self.live_errors)

    def url(self, path: str = "", **query: object) -> str:
        """Return the URL of a console page. Empty values are left out of the query."""
        return _url(self.request, path, **query)

    def named(self, node: int) -> NodeLabel:
        model = self.snapshot.model
        page = model.page_of(node)
        node_id = model.node_ids[node]
        return NodeLabel(node_id, model.titles[node] or node_id, page.url if page else "")

    def described(self, change: Change) -> Markup:
        """Describe a change by titles, in bold since one may read like part of a sentence."""
        return Markup(
            describe(
                change,
                lambda name: Markup('<b title="{}">{}</b>').format(name, self.title_of(name)),
            )
        )

    def title_of(self, name: str) -> str:
        """Return the title of the node with this id, even a deleted one, or else the id."""
        for model in self.snapshot.model, self.snapshot.archive.model:
            if (node := model.node(name)) is not None:
                return model.titles[node] or name
        return name

    def trail(self, pages: Iterable[Page]) -> str:
        """Return the pages as typed on the Why screen: spaces between URLs, none within."""
        has_hosts = len(self.snapshot.model.hosts) > 1
        urls = (page.origin + page.url if has_hosts else page.url for page in pages)
        return " ".join(url.replace(" ", "%20") for url in urls)

    def number(self, name: str) -> int:
        """Return a count in the query or the form. Anything else is 0."""
        value = self.request.values.get(name, 0, int)
        return value if 0 <= value < 2**31 else 0

    def render(self, name: str, values: Mapping[str, object], status: int = 200) -> Response:
        return render_page(self.request, name, {**values, "screen": self}, status)

    def redirect(self, path: str = "", **query: object) -> Response:
        return redirect(self.url(path, **query), 303)


def render_page(request: Request, name: str, values: Mapping[str, object], status: int) -> Response:
    """Return a template as a response. Without a `screen` among the values, it needs no store."""
    template = _templates().get_template(f"{name}.html")
    text = template.render({"screen": None, **values}, url=partial(_url, request), section=name)
    return Response(text.encode(errors="replace"), status, mimetype="text/html")


def _url(request: Request, path: str = "", **query: object) -> str:
    address = quote(request.script_root + (path and f"/{path}"))
    given = {key: value for key, value in query.items() if value}
    return f"{address}?{urlencode(given)}" if given else address


def _format_count(number: float, noun: str = "") -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}" if noun else f"{number:,.0f}"


def _format_compact(number: float) -> str:
    """Format a number with three figures at most: 12,345 is 12.3k."""
    rounded = float(f"{number:.3g}")
    size, suffix = next((unit for unit in _UNITS if rounded >= unit[0]), (1, ""))
    return f"{rounded / size:g}{suffix}"


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < abs(share) < 0.1 else f"{share:.0%}"


def _duration(seconds: float) -> str:
    milliseconds = seconds * 1000
    return f"{milliseconds:,.0f} ms" if milliseconds >= 10 else f"{milliseconds:.2g} ms"


def _format_time(stored_time: int) -> str:
    time = datetime.fromtimestamp(stored_time / MICROSECONDS, UTC)
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("wsdm_adapt.console"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "amount": _format_count,
        "brief": _format_compact,
        "median": median,
        "percent": _percent,
        "duration": _duration,
        "moment": _format_time,
    }
    return environment
