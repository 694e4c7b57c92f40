"""Runs a policy in both evaluators, on a small site in memory."""

import math
import random
import re
from dataclasses import astuple
from itertools import accumulate
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from wsdm_adapt.asl import Evaluator, Facts, Interpreter, Program, Run
from wsdm_adapt.asl.plan import Planner
from wsdm_adapt.asl.plan.kernels import across, distances, ranking
from wsdm_adapt.asl.values import Node, Session
from wsdm_adapt.engine.policy.showing import suggestions
from wsdm_adapt.history import History, Segment, ViewLog, cohort
from wsdm_adapt.model import Change, Rules, model_from_urls

VISITOR = 10**9


def _segment(trails, nodes, *, indexed):
    views = [(key, node) for key, trail in trails.items() for node in trail]
    keys, viewed = np.array(views, np.int64).reshape(-1, 2).T
    log = ViewLog(keys, np.arange(len(keys)), viewed.astype(np.int32), np.zeros(len(keys), bool))
    return Segment.build(log, nodes, indexed=indexed)


def random_site(seed, nodes, sessions):
    """A snapshot and a visitor's views. The visitor is usually in the history already."""
    rng = random.Random(seed)
    urls = ["/", "/b/", *(f"/{'ab'[n % 2]}/{n}" for n in range(2, nodes))]
    model = model_from_urls(urls, Rules(audiences={"Buyer": ["/b/*"]}))
    weights = list(accumulate(1 / (rank + 1) for rank in range(nodes)))

    def trail():
        return rng.choices(range(nodes), cum_weights=weights, k=rng.randint(1, 7))

    views, trails = trail(), [(key, trail()) for key in range(sessions)]
    if rng.random() < 0.7:
        trails.insert(rng.randint(0, sessions), (VISITOR, views[:-1] or views))
    if seed % 5 == 4:
        # As a site-wide policy leaves it: a node gone, and one that the history does not know.
        model = model.fork()
        model.apply(Change("addNode", ("extra",)))
        model.apply(Change("deleteNode", (urls[2 + (views[-1] == 2)],)))
    old = len(trails) * rng.choice([0, 7, 9, 10]) // 10
    base = _segment(dict(trails[:old]), nodes, indexed=True)
    history = History(base, _segment(dict(trails[old:]), nodes, indexed=False))
    return SimpleNamespace(model=model, history=history, offerable=lambda page: model.alive), views


def use_large_site_kernels(monkeypatch):
    """Has a tiny site take the paths that are meant for a large one."""
    monkeypatch.setattr(ranking, "SAMPLE", 2)
    monkeypatch.setattr(ranking, "SHORT", 2)
    monkeypatch.setattr(across, "FEW_NODES", 3)
    monkeypatch.setattr(distances, "FEW_NODES", 3)
    monkeypatch.setattr(cohort, "MANY_SESSIONS", 3)


class Outcome(NamedTuple):
    results: list
    errors: list
    # How many members the evaluator had to walk itself, in loops and pipelines.
    walked: int


def run_request(evaluator, source, site, steps=10**7):
    (snapshot, views), walked = site, []

    class Counting(evaluator):
        def members(self, tree):
            members = super().members(tree)

            def counted(run, variables):
                walked.append(len(found := members(run, variables)))
                return found

            return counted

        def pipeline_step(self, tree):
            step = super().pipeline_step(tree)
            return lambda run, variables: walked.append(1) or step(run, variables)

    interpreter, facts = Interpreter([Program(source, "test.asl")], Counting, 10**6), Facts()
    interpreter.activate(run := Run(snapshot, facts, 10**7))
    for key, update in interpreter.effects(run).updates.items():
        facts.put(key, update.value)
    walked.clear()

    model, run = snapshot.model, Run(snapshot, facts, steps)
    run.session, run.views, run.page = Session(VISITOR), views, model.page_of(views[-1])
    run.node, run.transient_types = Node(model.node_ids[views[-1]]), interpreter.transient_types
    interpreter.fire(run, "load", [run.node])
    links = sorted(map(astuple, suggestions(run, run.page, with_added=False)))
    effects = interpreter.effects(run)
    cells = sorted(
        (repr(key), *each) for key, each in effects.updates.items() if _matters(key, each, facts)
    )
    alerts = [[*map(_number, re.findall(r"[{},]|[^\s{},]+", line))] for line in effects.alerts]
    results = [alerts, links, cells, [edit.change for edit in effects.edits]]
    return Outcome(results, [str(error) for error in run.errors], sum(walked))


def _matters(key, update, facts):
    """A plan may leave a cell of the visitor's unwritten if it already reads as that value."""
    is_idle = Session(VISITOR) in key and update == (0.0, None) and key not in facts.values
    return key[0][0].isalpha() and not is_idle


def _number(word):
    try:
        return word if len(word) == 16 and word.startswith("0000") else float(word)
    except ValueError:
        return word


def are_close(first, second):
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(are_close, first, second))
    if type(first) is type(second) is float:
        return math.isclose(first, second, rel_tol=1e-9, abs_tol=1e-9)
    return type(first) is type(second) and first == second


def compare(source, site):
    """The planner's outcome, which must be the evaluator's."""
    plain, planned = (run_request(each, source, site) for each in (Evaluator, Planner))
    assert planned.errors == plain.errors, source
    assert are_close(planned.results, plain.results), (planned.results, plain.results, source)
    return planned
