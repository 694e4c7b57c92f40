"""Workers whose jobs run only when a test says so, by a clock that it moves."""

import logging
from contextlib import nullcontext

from tests.support.sites import Clock
from wsdm_adapt.engine.notices import ProblemLog
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.worker.jobs.pages import ReadingStopped
from wsdm_adapt.worker.live import LiveEngine
from wsdm_adapt.worker.scheduler import POLL_SECONDS, Scheduler


class ScriptedApp:
    """Stands for the middleware's way to the app: `fetch` gives a sitemap, and `get` a page."""

    seconds_held = 0

    def __init__(self, fetch=None, get=None):
        self.fetch, self._get = fetch, get

    def open(self, context):
        if self._get is None:
            raise ReadingStopped
        return nullcontext(self._get)


class SteppedWorker:
    """An engine without threads. Its wall clock keeps step with its scheduler's unless moved."""

    def __init__(self, config, app=None):
        self.monotonic, self.wall = Clock(0), Clock()
        self.scheduler = Scheduler(ProblemLog(), self.monotonic, threads=False)
        self.engine = LiveEngine(config, app, self.wall, self.scheduler)

    def stall(self, seconds):
        self.monotonic.advance(seconds)
        self.wall.advance(seconds)

    def run(self, seconds=2):
        """Let this much time pass, with every job running when it is due."""
        end = self.monotonic.now + seconds
        while self.monotonic.now < end:
            self.stall(POLL_SECONDS)
            self.scheduler.run_due()

    def view(self, url, session):
        snapshot = self.engine.snapshot
        page = snapshot.model.match_url(url)
        self.engine.view(snapshot, Visitor(session, snapshot.model.nodes_on(page), page))

    def step(self, url):
        snapshot = self.engine.snapshot
        self.engine.step(snapshot, None, snapshot.model.match_url(url))

    def offered(self, url="/"):
        snapshot = self.engine.snapshot
        block = self.engine.page_block(snapshot, snapshot.model.match_url(url))
        return sorted(link.url for link in block.links)


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]
