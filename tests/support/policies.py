"""Runs ASL: on a snapshot in memory, and on the workers of a live site."""

import logging
from contextlib import contextmanager

from tests.support.clients import Browser
from tests.support.sites import Clock, import_trails, make_site
from wsdm_adapt import Engine, WSGIMiddleware
from wsdm_adapt.asl import Evaluator, Facts, Interpreter, Program, Run
from wsdm_adapt.config import load_config
from wsdm_adapt.store import open_store, policy_state

GRAPH = """<graph>
  <node label="Home" audienceClass="Visitor" url="/">
    <link><node label="About" page="Info" url="/about">
      <connection><chunk label="Address"><url>address.xml</url></chunk></connection>
    </node></link>
    <link><node label="Contact" page="Info"/></link>
    <link><node label="Students" audienceClass="Student" url="/students">
      <link><node label="Courses" url="/courses">
        <link type="semantic" to="About"/>
        <connection><chunk label="Timetable"><url>timetable.xml</url></chunk></connection>
      </node></link>
      <link><node label="Theses" url="/theses"/></link>
    </node></link>
  </node>
</graph>"""
GRAPH_TRAILS = [
    ["/", "/students", "/courses", "/students", "/theses"],
    ["/", "/about"],
    ["/courses", "/theses", "/courses"],
]
URLS = ["/", "/a", "/b", "/c", "/d", "/a/x"]
HOUR = 3600
DAY = 24 * HOUR


def make_graph_site(folder, policy=None, sessions=GRAPH_TRAILS):
    config = make_site(folder, [], policy=policy)
    (folder / "sitemap.xml").write_text(GRAPH)
    if sessions:
        import_trails(config, sessions)
    return config


def graph_snapshot(folder):
    with Engine.open(make_graph_site(folder)) as engine:
        return engine.snapshot


def activate(snapshot, source, *, steps=100_000, evaluator=Evaluator):
    """The finished run of a policy's `initialization`."""
    interpreter = Interpreter([Program(source, "test.asl")], evaluator, 10_000)
    run = Run(snapshot, Facts(), steps)
    interpreter.activate(run)
    return run


def alerts_of(snapshot, rules, **options):
    return activate(snapshot, f"when initialization do begin {rules} end", **options).alerts


def _host(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/html; charset=utf-8")])
    return [b"<html><body><main><p>Hello</p></main></body></html>"]


class LiveSite(logging.Handler):
    """Workers that share a store and a clock, and what they log."""

    def __init__(self, config):
        super().__init__(logging.WARNING)
        self.config = config
        self.clock = Clock()
        self.workers = []
        self._lines = []

    def emit(self, record):
        self._lines.append(record.getMessage())

    def start(self):
        config = load_config(self.config)
        site = config.site.model_copy(update={"read_pages": False})
        config = config.model_copy(update={"site": site})
        self.workers.append(WSGIMiddleware(_host, config, clock=self.clock))
        return self.workers[-1]

    def stop(self):
        while self.workers:
            self.workers.pop().close()

    def restart(self):
        self.stop()
        return self.start()

    def visitor(self, headers=None, worker=0):
        return Browser(self.workers[worker], headers)

    def sync(self, seconds=0):
        """Moves the clock, and lets every worker store its work and then read the others'."""
        for worker in self.workers:
            worker.engine.flush()
        self.clock.advance(seconds)
        for worker in self.workers + self.workers[:-1]:
            worker.engine.sync()

    def rewrite(self, source):
        draft = self.config.parent / "draft"
        draft.write_text(source)
        draft.replace(self.config.parent / "policy.asl")

    @property
    def model(self):
        return self.workers[0].engine.snapshot.model

    def links_from(self, node_id, kind=None):
        model = self.model
        return [model.node_ids[link.target] for link in model.links_from(model.node(node_id), kind)]

    @property
    def alerts(self):
        prefix = "Policy alert: "
        return [line.removeprefix(prefix) for line in self._lines if line.startswith(prefix)]

    @property
    def warnings(self):
        return [line for line in self._lines if not line.startswith("Policy alert: ")]


@contextmanager
def serving(config, workers=1):
    site = LiveSite(config)
    logging.getLogger("wsdm_adapt").addHandler(site)
    try:
        for _ in range(workers):
            site.start()
        yield site
    finally:
        site.stop()
        logging.getLogger("wsdm_adapt").removeHandler(site)


def serving_policy(folder, policy, workers=1, **options):
    return serving(make_site(folder, URLS, policy=policy, **options), workers)


def stored_facts(site):
    """How many cells, monitors and session links the store has ever been given."""
    with open_store(load_config(site.config)) as db:
        return len(policy_state.facts_since(db, 0))
