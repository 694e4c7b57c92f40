"""The compiler from ASL to array plans. A plan must do just what the evaluator would.

`planner.py` tries a plan for each *piece* of a policy, largest first, and leaves the rest to the
evaluator. A piece goes through three stages, all on the terms of `formulas/`. Take

    forEach u in Nodes: begin
      let c;
      forEach s in Sessions: if u[s].views > 0 then c := c + 1;
      if c > 9 then alert(u)
    end

1. `tracing/` runs the rules once, on terms instead of values. One round of the inner loop turns
   `c` into `c + select(viewed(u, s), 1, 0)`, and so the whole loop into `sum(s, viewed(u, s), 1)`.
   What remains is one effect, `alert(u)`, under the guard `9 < sum(...)`.
2. `lowering.py` rewrites terms that would need a table of sessions by nodes. This sum becomes
   `pick(viewer counts(Sessions), u)`, which the history has ready.
3. `emitting/` turns each term into a closure over numpy, and the effects into small rules for the
   members that pass their guard. The closures leave the larger algorithms to `kernels/`.

There are two ways out. Any stage may raise `Unplannable`, and the piece's parts are then tried
instead. A running plan may raise `PlanAborted`, which it does only before it has changed anything.

`explanation.py` and `wording.py` describe all this for `wsdm-adapt explain`.
`PLAN_SEEDS=5000 pytest tests/asl/plan/test_generated.py` compares that many random policies in both
evaluators.
"""

from wsdm_adapt.asl.plan.explanation import Explanation, explain
from wsdm_adapt.asl.plan.planner import Planner

__all__ = ["Explanation", "Planner", "explain"]
