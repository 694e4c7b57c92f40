"""What the ASL runtime itself costs: per request, and to activate 20,000 monitors.

python -m bench.runtime
"""

import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path

from bench.synthetic import simulate_trails, write_site
from bench.timing import measure_unit, time_calls
from wsdm_adapt.config import load_config
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.worker.live import LiveEngine

PAGES = 20_000
POLICIES = {
    "an empty monitor": "when load do begin end",
    "a lasting count": "when load on node do node.score := node.score + 1",
    "five session links, one by one": """when load do begin
        clearSessionLinks(nA, currentSession());
        forEach n in subset(Nodes, 1, 5): addSessionLink(nA, currentSession(), currentNode(), n)
    end""",
    "a monitor on each node": """when initialization do forEach n in Nodes: begin
        addTrackingVariable n[s].seen;
        monitor load on n do n[currentSession()].seen := n[currentSession()].seen + 1
    end""",
    "a different monitor on each node": """when initialization do forEach n in Nodes: begin
        name := id(n);
        monitor load on n do x := name
    end""",
}


def visitors(engine: LiveEngine) -> list[Visitor]:
    assert engine.snapshot
    model, found = engine.snapshot.model, []
    for session, trail in enumerate(simulate_trails(1000, PAGES, seed=2)):
        pages = [page for page in map(model.match_url, trail) if page]
        views = [page.node for page in pages]
        found += [
            Visitor(session, views[: i + 1], pages[i], pages[i - 1]) for i in range(len(pages))
        ]
    return found


def suggest(engine: LiveEngine, visitor: Visitor) -> None:
    assert engine.snapshot
    list(islice(engine.policy.suggest(engine.snapshot, visitor), visitor.limit))


def main() -> None:
    unit = measure_unit()
    print(f"B = {unit * 1e6:.0f} µs")
    with tempfile.TemporaryDirectory() as folder:
        config = load_config(write_site(Path(folder), 1, PAGES))
        for name, source in POLICIES.items():
            config.resolve("policy.asl").write_text(source)
            began = time.process_time()
            engine = LiveEngine(config.with_policy(["policy.asl"], {}))
            start = time.process_time() - began
            timing = time_calls(partial(suggest, engine), visitors(engine))
            print(f"{name:34} start {start:5.2f} s   {timing.in_units(unit)}")


if __name__ == "__main__":
    main()
