"""Why: the links that a trail would be offered, their scores and what lies behind those."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from werkzeug import Response

from wsdm_adapt.console.links import ClickableLinks
from wsdm_adapt.console.screen import Screen
from wsdm_adapt.console.signals import WordedSignal
from wsdm_adapt.console.traffic import TrafficStats
from wsdm_adapt.engine.block.link import Link
from wsdm_adapt.engine.block.maker import BlockMaker
from wsdm_adapt.engine.experiment import Group
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.model import Model, Page
from wsdm_adapt.recommend.blend import Blend

_MAX_TRAIL = 50
_EXAMPLES = 3
_EXAMPLE_LENGTH = 4
_SESSIONS_FOR_EXAMPLES = 200
_LEAST_SIGNAL = 0.05


class ExplainedLink(NamedTuple):
    """An offered link, with the evidence behind its score."""

    link: Link
    page: Page
    node: int
    # Strongest first. Empty unless the score is blend's.
    signals: list[WordedSignal]


def show(screen: Screen) -> Response:
    snapshot, model = screen.snapshot, screen.snapshot.model
    typed = screen.request.args.get("trail", "")
    urls = typed.split()
    matches = [(url, _recorded_page(model, url)) for url in urls[:_MAX_TRAIL]]
    trail = [page for _, page in matches if page]
    experiment = screen.engine.worker.experiment
    groups = {group.name: group for group in experiment.groups} if experiment else {}
    with_blocks = [group for group in groups.values() if group.shows_block] or groups.values()
    group = groups.get(screen.request.args.get("group", ""), next(iter(with_blocks), None))
    values: dict[str, object] = {
        "groups": list(groups.values()),
        "group": group,
        "typed": typed,
        "trail": trail,
        "unknown": [url for url, page in matches if page is None],
        "limit": _MAX_TRAIL if len(urls) > _MAX_TRAIL else 0,
        "examples": [] if trail else _examples(snapshot),
    }
    if trail:
        values |= _explain(screen, trail, group)
    return screen.render("why", values)


def _recorded_page(model: Model, url: str) -> Page | None:
    """Return the page at a URL, if a trail can hold it.

    A page with no node in the sitemap, such as one that a policy added, is in no trail.
    """
    page = model.match_url(url)
    return page if page and page.node >= 0 else None


def _explain(screen: Screen, trail: list[Page], group: Group | None) -> dict[str, object]:
    """Return the trail's links and the evidence for them, as values for the template."""
    snapshot, model = screen.snapshot, screen.snapshot.model
    config = screen.engine.config
    visitor = Visitor.after(model, trail, config.block.links)
    traffic, last = TrafficStats(screen.db, snapshot), trail[-1].node
    linked = ClickableLinks(snapshot, traffic).targets_of(last)
    links = BlockMaker(config, screen.engine.policy).links(snapshot, visitor, group)
    offers = []
    for page, link in links.items() if group is None or group.shows_block else ():
        node = model.nodes_on(page)[0]
        signals = _signals(snapshot, visitor.views, node, link)
        worded = [WordedSignal.of(*each, is_linked=node in linked) for each in signals]
        offers.append(ExplainedLink(link, page, node, worded))
    return {
        "offers": offers,
        "best_score": max([offer.link.score for offer in offers], default=0),
        "strongest": max([abs(n) for offer in offers for _, n in offer.signals], default=1),
        "visits": traffic.visits,
        "followed": traffic.moves([last], last).out_of,
        "together": snapshot.history.covisits(last),
        "linked": linked,
        "is_skipped": compile_page_globs(config.block.skip)(trail[-1].url),
        "similarity": lambda node: snapshot.corpus.similarity(last, node),
    }


def _signals(
    snapshot: Snapshot, views: Sequence[int], node: int, link: Link
) -> list[tuple[str, float]]:
    """Return the main kinds of evidence behind a link's score, strongest first.

    A policy does not say which recommender gave a score, so this finds the blend that would.
    """
    if link.score <= 0:
        return []
    boost = snapshot.editorial.boost(node)
    for blend in snapshot.recommenders.values():
        if isinstance(blend, Blend) and math.isclose(blend.score(views, node) * boost, link.score):
            signals = blend.signals(views, node).items()
            telling = [(name, share) for name, share in signals if abs(share) >= _LEAST_SIGNAL]
            return sorted(telling, key=lambda signal: -signal[1])
    return []


def _examples(snapshot: Snapshot) -> list[tuple[Page, ...]]:
    """Return the beginnings of a few recent sessions, or else the home page."""
    model, history = snapshot.model, snapshot.history
    rows = range(history.count)[: -_SESSIONS_FOR_EXAMPLES - 1 : -1]
    trails = [_pages(model, history.views_of(row).tolist())[:_EXAMPLE_LENGTH] for row in rows]
    longer = list(dict.fromkeys(trail for trail in trails if len(trail) > 1))
    return longer[:_EXAMPLES] or [tuple(model.pages[:1])]


def _pages(model: Model, nodes: Sequence[int]) -> tuple[Page, ...]:
    return tuple(dict.fromkeys(filter(None, map(model.page_of, nodes))))
