"""Whatever a policy says, the only errors are its own. WSDM_ADAPT_FUZZ=100 runs 100 times more."""

import os
import random
from contextlib import suppress

from tests.support.asl_fuzz import mangled, random_policy
from tests.support.policies import make_graph_site, serving
from wsdm_adapt.asl import LoadError, PolicyError, Program

ROUNDS = int(os.environ.get("WSDM_ADAPT_FUZZ", "1"))
FIRST_SEED = int(os.environ.get("WSDM_ADAPT_FUZZ_SEED", "0"))


def test_mangled_source_loads_or_is_refused_with_a_position():
    refused = 0
    for seed in range(FIRST_SEED, FIRST_SEED + 60 * ROUNDS):
        chance = random.Random(seed)
        try:
            Program(mangled(random_policy(chance), chance), "p.asl")
        except LoadError as error:
            assert error.at, seed
            refused += 1
    assert refused > 30


def test_random_policies_run_and_leave_all_workers_in_one_state(tmp_path):
    started = 0
    for seed in range(FIRST_SEED, FIRST_SEED + 12 * ROUNDS):
        chance = random.Random(seed)
        config = make_graph_site(tmp_path / str(seed), random_policy(chance))
        with suppress(PolicyError), serving(config, workers=2) as site:
            visitor = site.visitor()
            for url in chance.choices(["/", "/about", "/students", "/courses", "/theses"], k=8):
                visitor.app = chance.choice(site.workers)
                visitor.click(url, {"sec-gpc": chance.choice(["1", None, None, None])})
            site.sync()
            site.sync(3600)
            site.sync()
            site.start()
            assert all(line.endswith("is undone.") for line in site.warnings), (seed, site.warnings)
            first, *others = [state_of(worker.engine) for worker in site.workers]
            assert others == [first, first], seed
            started += 1
    assert started > 6


def state_of(engine):
    model = engine.snapshot.model
    links = [(kind, model.node_ids[a], model.node_ids[b]) for kind, a, b in model.links()]
    return links, engine.policy.state.active.facts.values
