"""Runs a few rules once, for an owner who wants to look at a cell or change the site by hand."""

import time

from wsdm_adapt.asl import Effects, Interpreter, Program, Run
from wsdm_adapt.asl.plan import Planner
from wsdm_adapt.asl.run import Snapshot
from wsdm_adapt.config import Config
from wsdm_adapt.engine.policy.ledger import Ledger
from wsdm_adapt.engine.policy.sources import Definition
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database, settings
from wsdm_adapt.store.views import MICROSECONDS


def run_snippet(
    config: Config, db: Database, snapshot: Snapshot, base: Model, rules: str
) -> Effects:
    """`base` is the snapshot's model without the journal. An error leaves the site as it was."""
    policies = Definition.read(config).compile(config).programs
    program = Program.snippet(rules, policies)
    interpreter = Interpreter([program], Planner, config.policy.max_cells)
    ledger = Ledger(config.site.renamed)
    ledger.journal.adapt(base)
    with db.reading():
        facts = ledger.read_all(db, settings.revisions(db))
    run = Run(snapshot, facts, config.policy.trigger_steps)
    run.model = ledger.journal.latest()
    interpreter.activate(run)
    effects = interpreter.effects(run)
    ledger.save(db, effects, int(time.time() * MICROSECONDS), lambda: True)
    return effects
