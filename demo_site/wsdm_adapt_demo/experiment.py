"""The six-task study, repeated with simulated visitors."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from wsdm_adapt_demo.history import Trail, simulate_trails
from wsdm_adapt_demo.hosting import designed_model, running_site
from wsdm_adapt_demo.seeding import SECONDS_PER_VIEW, SECONDS_PER_VISIT
from wsdm_adapt_demo.visitors import Browser, BrowsingTask, carry_out

TASKS = [
    BrowsingTask("Web Engineering", {"web engineering": 1, "course": 0.6, "student": 0.3}),
    BrowsingTask("Publications", {"publication": 1, "research": 0.6}),
    BrowsingTask("Semantic Web", {"semantic web": 1, "course": 0.6, "student": 0.3}),
    BrowsingTask("About", {"about": 1}),
    BrowsingTask("Current thesis students", {"current thesis": 1, "thes": 0.6, "student": 0.3}),
    BrowsingTask("Members", {"member": 1, "about": 0.3}),
]
SHORTEST_ROUTE = 25
FREE_SESSIONS = 20
CONTROL = "none"

# The parameters of knn and bayes are the original study's.
SETTINGS = {
    CONTROL: '[block]\nskip = "*"',
    "knn": '[policy]\nuse = "knn"\nparams = {k = 4, threshold = 0.49}',
    "bayes": '[policy]\nuse = "bayes"\nparams = {threshold = 0.49}',
    "blend": '[policy]\nuse = "blend"',
}


class Design(NamedTuple):
    seed: int
    visitors: int  # In each group.
    links: int  # The most in one block.


class Summary(NamedTuple):
    mean: float
    stdev: float


# Of six people in each group.
ORIGINAL = {CONTROL: Summary(35.67, 6.22), "knn": Summary(10, 2.10), "bayes": Summary(9, 1.10)}


@dataclass(frozen=True)
class SimulatedGroup:
    policy: str
    trails: list[Trail]
    back_clicks: list[int]

    @property
    def clicks(self) -> list[int]:
        return [len(trail) - 1 for trail in self.trails]

    @property
    def summary(self) -> Summary:
        return Summary(statistics.fmean(self.clicks), statistics.stdev(self.clicks))


def run_experiment(design: Design, advance: Callable[[float], None]) -> list[SimulatedGroup]:
    """The control group goes first, and its visits join the history that each other starts from."""
    free = simulate_trails(designed_model(), FREE_SESSIONS, Random(design.seed))
    control = _run_group(CONTROL, free, design, advance)
    history = free + control.trails
    others = [policy for policy in SETTINGS if policy != CONTROL]
    return [control, *(_run_group(policy, history, design, advance) for policy in others)]


def _run_group(
    policy: str, history: Sequence[Trail], design: Design, advance: Callable[[float], None]
) -> SimulatedGroup:
    now = 1_800_000_000.0
    group = SimulatedGroup(policy, [], [])
    block = "" if policy == CONTROL else f"\n[block]\nlinks = {design.links}"
    with running_site(SETTINGS[policy] + block, history, clock=lambda: now) as site:

        def read_page() -> None:
            # A site keeps up with a person's reading. Left to the real clock, what it knew at
            # each click would depend on this machine's speed and not on the seed.
            nonlocal now
            site.engine.sync()
            now += SECONDS_PER_VIEW

        for number in range(design.visitors):
            browser = Browser(site.origin, read_page)
            random = Random(f"{design.seed} {policy} {number}")
            for task in TASKS:
                carry_out(task, browser, random)
            group.trails.append(browser.trail)
            group.back_clicks.append(browser.back_clicks)
            now += SECONDS_PER_VISIT
            site.engine.sync()
            advance(1)
    return group
