"""Pages: each one's attributes, clicks and right to be offered, with its pins and exclusion."""

from datetime import datetime
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from werkzeug import Response
from werkzeug.exceptions import BadRequest, NotFound

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.console.screen import Screen
from wsdm_adapt.console.traffic import TrafficStats
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.model import Model, Page
from wsdm_adapt.store import block_clicks, counts, editorial_edits
from wsdm_adapt.store.editorial_edits import EditorialEdit
from wsdm_adapt.store.views import MICROSECONDS
from wsdm_adapt.text.attributes import AttributeValue
from wsdm_adapt.text.page import MAX_URL

CLICK_DAYS = 30
_ROWS = 25
_FILTERS = {"": "All", "barred": "Not offered", "pinned": "Pinned"}
# What a row says of a page. The page's own card has all its attributes.
_IN_A_ROW = ("kind", "section", "price", "currency", "published")


class PageRow(NamedTuple):
    """A page as this screen shows it."""

    node: int
    # Why no block may link to it, or None if one may.
    obstacle: str | None
    attributes: dict[str, str]

    @property
    def summary(self) -> str:
        return " · ".join(self.attributes[name] for name in _IN_A_ROW if name in self.attributes)


def show(screen: Screen, problem: str = "") -> Response:
    snapshot, model, arguments = screen.snapshot, screen.snapshot.model, screen.request.args
    offerable, first_day = snapshot.offerable, counts.day_of(screen.engine.clock()) - CLICK_DAYS + 1
    clicks_out, clicks_in = block_clicks.by_node(screen.db, snapshot.archive.sitemap, first_day)
    visits = TrafficStats(screen.db, snapshot).visits
    figures = {"visits": visits, "out": clicks_out, "in": clicks_in}
    is_pinned = np.zeros(model.size, np.bool_)
    is_pinned[[node for _, nodes in offerable.pins for node in nodes]] = True

    sought, only, order = (arguments.get(name, "").strip() for name in ("find", "only", "order"))
    only, order = only if only in _FILTERS else "", order if order in figures else "visits"
    filters: dict[str, Bools] = {"barred": ~offerable.anywhere, "pinned": is_pinned}
    nodes = _find(model, sought)
    nodes = nodes[filters[only][nodes]] if only else nodes
    skip = screen.number("skip")
    listed = nodes[np.argsort(-figures[order][nodes], kind="stable")][skip : skip + _ROWS]
    page = _page_named(model, arguments.get("page", ""))
    edits = editorial_edits.read(screen.db)
    values = {
        "rows": _rows(screen, listed),
        "total": len(nodes),
        "per_page": _ROWS,
        "view": {"find": sought, "only": only, "order": order, "skip": skip},
        "filters": _FILTERS,
        "figures": figures,
        "days": CLICK_DAYS,
        "is_pinned": is_pinned,
        "chosen": page and _rows(screen, np.array([page.node]))[0],
        "pins_in_file": _pins_in_file(screen, page) if page else [],
        "edits": [(edit, _page_named(model, edit.page)) for edit in reversed(edits)],
        "problem": problem,
    }
    return screen.render("pages", values, 422 if problem else 200)


def edit(screen: Screen) -> Response:
    """Pin or exclude a page, or undo either."""
    form = screen.request.form
    action, node_id, pattern = (form.get(name, "") for name in ("action", "page", "on"))
    if action not in ("pin", "exclude", "undo"):
        raise BadRequest("This screen has no such action.")
    if "\0" in node_id + pattern:
        raise BadRequest("The form holds a character that no URL has.")
    if action == "undo":
        editorial_edits.remove(screen.db, EditorialEdit(node_id, pattern))
    else:
        if (page := _page_named(screen.snapshot.model, node_id)) is None:
            raise NotFound("The sitemap no longer has that page.")
        pattern = pattern.strip() if action == "pin" else ""
        if action == "pin" and (problem := _obstacle_to_pin(screen, page, pattern)):
            return show(screen, problem)
        now = int(screen.engine.clock() * MICROSECONDS)
        editorial_edits.add(screen.db, EditorialEdit(screen.named(page.node).id, pattern, now))
    screen.engine.sync(read_pages=False)
    view = ("page", "find", "only", "order", "skip")
    return screen.redirect("pages", **{name: screen.request.args.get(name) for name in view})


def _obstacle_to_pin(screen: Screen, page: Page, pattern: str) -> str:
    """Return why such a pin could never show, or "" if it could."""
    snapshot = screen.snapshot
    if not pattern.startswith(("/", "*")) or len(pattern) > MAX_URL:
        return "Give a path such as /news/*, or * for every page."
    if obstacle := snapshot.offerable.why_not(page):
        return f"A pin would not show. {obstacle}"
    fits = compile_page_globs([pattern])
    others = [each for each in snapshot.model.pages if each is not page and fits(each.url)]
    if not others:
        return f"{pattern} fits no other page in the sitemap."
    if not any(snapshot.offerable(each)[page.node] for each in others):
        return f"A pin would not show there. {snapshot.offerable.why_not(page, others[0])}"
    return ""


def _page_named(model: Model, node_id: str) -> Page | None:
    """Return the sitemap's page that has this node."""
    node = model.node(node_id)
    page = None if node is None else model.page_of(node)
    return page if page and page.node >= 0 else None


def _find(model: Model, words: str) -> Ints:
    """Return the first nodes of the pages whose title or URL has the words."""
    pages = [page for page in model.pages if page.node >= 0]
    if wanted := unquote(words).casefold():
        names = (f"{model.titles[page.node]} {page.origin}{unquote(page.url)}" for page in pages)
        pages = [page for page, name in zip(pages, names, strict=True) if wanted in name.casefold()]
    return np.array([page.node for page in pages], np.intp)


def _rows(screen: Screen, nodes: Ints) -> list[PageRow]:
    snapshot, rows = screen.snapshot, []
    obstacles = snapshot.offerable.reasons_against(nodes)
    for node, obstacle in zip(nodes.tolist(), obstacles, strict=True):
        known = snapshot.attributes[node].known()
        rows.append(PageRow(node, obstacle, {name: _as_text(known[name]) for name in known}))
    return rows


def _as_text(value: AttributeValue) -> str:
    match value:
        case bool():
            return "Yes" if value else "No"
        case datetime():
            return f"{value.day} {value:%b %Y}"
        case float():
            return f"{value:,.12g}"
        case tuple():
            return ", ".join(value)
    return str(value)


def _pins_in_file(screen: Screen, page: Page) -> list[str]:
    """Return the patterns on which `[editorial.pin]` pins the page."""
    pins = screen.engine.config.editorial.pin.items()
    return [where for where, targets in pins if compile_page_globs(targets)(page.url)]
