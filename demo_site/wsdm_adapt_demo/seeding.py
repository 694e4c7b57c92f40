"""Fills a new store, so that the site knows its pages and its past from the first request."""

from collections.abc import Sequence

import numpy as np

from wsdm_adapt.archive import training
from wsdm_adapt.config import Config
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.goal import state as goal_state
from wsdm_adapt.history.log import SessionBatch
from wsdm_adapt.ingest.sitemap import read_sitemap
from wsdm_adapt.model import Model, PageView, SiteView
from wsdm_adapt.store import Database, open_store, pages
from wsdm_adapt.store.imports import add_sessions
from wsdm_adapt.store.views import MICROSECONDS
from wsdm_adapt.text.markup import read_html
from wsdm_adapt_demo.app import create_site, render_page
from wsdm_adapt_demo.history import Trail

SECONDS_PER_VIEW = 20
SECONDS_PER_VISIT = 3600


def seed_store(config: Config, history: Sequence[Trail], now: float) -> None:
    model = read_sitemap(config)
    with open_store(config) as db:
        _import(db, config, model, history, now)
        _index_pages(db, model)
        # The site would train in a child process, which could outlive the temporary store.
        if training.is_due(db, len(history)):
            _train(db, config)
        # The simulated visitors read no words, so goal has nothing to learn from them.
        goal_state.note_attempt(db, len(history))


def _import(
    db: Database, config: Config, model: Model, history: Sequence[Trail], now: float
) -> None:
    nodes = {page.url: page.node for page in model.pages}
    first_start = int(now) - SECONDS_PER_VISIT * (len(history) + 1)
    views = [
        (visit, first_start + visit * SECONDS_PER_VISIT + step * SECONDS_PER_VIEW, nodes[url])
        for visit, trail in enumerate(history)
        for step, url in enumerate(trail)
    ]
    session, seconds, node = np.array(views, np.int64).reshape(-1, 3).T
    names = [f"simulated-{visit + 1}" for visit in range(len(history))]
    batch = SessionBatch(names, session, seconds * MICROSECONDS, node)
    add_sessions(db, model, batch, config.sessions.idle_seconds)


def _index_pages(db: Database, model: Model) -> None:
    records = []
    with create_site().test_request_context():
        for page in model.pages:
            html = render_page(PageView(SiteView(model), page)).encode()
            records.append(pages.PageRecord.of(page.id, read_html(html, "utf-8", page.url)))
    pages.save(db, records)


def _train(db: Database, config: Config) -> None:
    with Engine.open(config) as engine:
        archive = engine.snapshot.archive
    training.retrain(db, archive)
