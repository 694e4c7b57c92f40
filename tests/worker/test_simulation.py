"""Simulated workers meet forks, stalls, kills and store outages, in an order drawn from a seed.

Every view is stored once or counted as dropped. A kill may lose only what its process was given
since its outbox was last empty: those views, and the count of those that it dropped.
"""

import atexit
import json
import os
import random
from collections import Counter
from contextlib import contextmanager

import pytest

from tests.support.sites import make_site
from wsdm_adapt.config import load_config
from wsdm_adapt.engine.totals import DROPPED
from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import Database, counts, open_store
from wsdm_adapt.worker import outbox

URLS = ["/", "/a", "/b", "/c"]
POLICY = 'when load do addSessionLink(nA, currentSession(), currentNode(), node("/"))'
STEP, DROP = "step", "drop"


class Simulation:
    """Each view is a session of its own, so the store shows which it has and how often."""

    def __init__(self, config, start_worker, seed, has_kills):
        self.config, self.start_worker, self.has_kills = config, start_worker, has_kills
        self.random = random.Random(seed)
        self.is_away = self.is_flaky = False
        # Sessions, STEP and DROP: what must be stored, and what kills may have lost.
        self.safe, self.at_risk = [], []
        self.unsaved = {start_worker(config): [] for _ in range(3)}

    def play(self, events):
        actions = [self.serve] * 8 + [self.run] * 4 + [self.stall, self.restart, self.fork]
        actions += [self.outage, self.flake, *[self.kill] * self.has_kills]
        for _ in range(events):
            action = self.random.choice(actions)
            action(self.random.choice(list(self.unsaved)))

    def serve(self, site):
        tallies = site.engine.worker.outbox.tallies
        for _ in range(self.random.randint(1, 9)):
            dropped, url = tallies.get(DROPPED, 0), self.random.choice(URLS)
            if self.random.random() < 0.3:
                site.step(url)
                what = STEP
            else:
                site.view(url, what := self.random.getrandbits(62))
            self.unsaved[site].append(what if tallies.get(DROPPED, 0) == dropped else DROP)

    def run(self, site):
        site.run(self.random.choice([0.4, 1, 3]))
        self.settle(site)

    def stall(self, site):
        site.stall(self.random.uniform(1, 50))

    def restart(self, site):
        self.stop(site)
        self.unsaved[self.start_worker(self.config)] = []

    def kill(self, site):
        self.at_risk += self.unsaved.pop(site)
        # Nothing of it may run again, and that includes its `close`.
        atexit.unregister(site.engine.close)
        site.engine.close = lambda: None
        site.engine.worker.store.close()
        self.unsaved[self.start_worker(self.config)] = []

    def fork(self, site):
        """The child, which inherits the parent's queue, lives a short life and tells of it."""
        reader, writer = os.pipe()
        seed = self.random.random()
        if (child := os.fork()) == 0:
            try:
                self.random, self.unsaved = random.Random(seed), {site: []}
                self.safe, self.at_risk = [], []
                for action in self.serve, self.run, self.serve:
                    action(site)
                if self.has_kills and self.random.random() < 0.5:
                    self.at_risk += self.unsaved[site]
                else:
                    self.stop(site)
                os.write(writer, json.dumps([self.safe, self.at_risk]).encode())
            finally:
                os._exit(0)
        os.close(writer)
        with os.fdopen(reader) as pipe:
            safe, at_risk = json.load(pipe)
        os.waitpid(child, 0)
        self.safe += safe
        self.at_risk += at_risk

    def outage(self, site=None):
        names = ["adapt.db", "away"]
        old, new = names[::-1] if self.is_away else names
        self.config.with_name(old).rename(self.config.with_name(new))
        self.is_away = not self.is_away

    def flake(self, site):
        self.is_flaky = not self.is_flaky

    def stop(self, site):
        site.engine.close()
        assert site.engine.worker.outbox.is_empty
        self.safe += self.unsaved.pop(site)

    def settle(self, site):
        if site.engine.worker.outbox.is_empty:
            self.safe += self.unsaved[site]
            self.unsaved[site] = []

    def unreliable(self, transaction):
        """While flaky, a transaction may fail before its commit, or after it."""

        @contextmanager
        def replacement(db):
            luck = self.random.random() if self.is_flaky else 1
            with transaction(db):
                yield
                if luck < 0.25:
                    raise StoreError("the connection broke before the commit")
            if luck < 0.5:
                raise StoreError("the connection broke after the commit")

        return replacement


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("WSDM_ADAPT_SEEDS", "4"))))
def test_every_view_is_stored_once_or_counted_as_dropped(tmp_path, stepped, monkeypatch, seed):
    monkeypatch.setattr(outbox, "QUEUE_LIMIT", 12)
    monkeypatch.setattr(outbox, "ENTRIES_PER_BATCH", 5)
    config = make_site(tmp_path, URLS, policy=POLICY)
    simulation = Simulation(config, stepped, seed, has_kills=seed % 2 == 1)
    monkeypatch.setattr(Database, "transaction", simulation.unreliable(Database.transaction))
    simulation.play(120)
    for site in list(simulation.unsaved):
        simulation.stop(site)
    simulation.is_flaky = False
    if simulation.is_away:
        simulation.outage()
    stepped(config).run(3)

    with open_store(load_config(config)) as db:
        found = Counter(session for (session,) in db.rows("session", "views"))
        found[STEP], found[DROP] = counts.count_steps(db), counts.all_tallies(db).get(DROPPED, 0)
    safe, at_risk = Counter(simulation.safe), Counter(simulation.at_risk)
    assert len(safe) > 30
    assert simulation.has_kills or not at_risk
    assert safe - found == Counter(), "lost"
    assert found - (safe + at_risk) == Counter(), "stored twice"
