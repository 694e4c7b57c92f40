"""Time added to a request by kNN and naive Bayes, however they are written.

python -m bench.policies [--large] [NAME ...]
"""

import argparse
import random
import tempfile
from pathlib import Path

from bench.drivers import Answer, Wsgi, browse, serving
from bench.requests import PAGE, POLICY_BUDGETS, command
from bench.synthetic import simulate_trails, write_site
from bench.timing import Budget, print_row

ROOT = Path(__file__).resolve().parent.parent
LOOP_BUDGET = 4


def budgets(growth: int) -> dict[str, Budget]:
    """By what `[policy] use` names."""
    found: dict[str, Budget] = {}
    for name in "knn", "bayes":
        found[name] = POLICY_BUDGETS[name].times(growth)
    for path in sorted([*ROOT.glob("examples/*-loops.asl"), *ROOT.glob("bench/styles/*.asl")]):
        found[str(path)] = Budget(LOOP_BUDGET * growth)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these policies, such as knn or bayes-loops")
    parser.add_argument("--large", action="store_true", help="ten times the sessions and pages")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    growth = 10 if options.large else 1
    sessions, pages = 100_000 * growth, 2000 * growth
    print(f"Simulated, {sessions:,} sessions x {pages:,} pages, seed {options.seed}, through WSGI")
    with tempfile.TemporaryDirectory() as folder:
        config = write_site(Path(folder), sessions, pages, options.seed)
        site = config.read_text()
        command("import", "sessions", config.with_name("sessions.csv"), "-c", config)
        for number, (policy, budget) in enumerate(budgets(growth).items(), 1):
            if options.names and Path(policy).stem not in options.names:
                continue
            config.write_text(f'{site}\n[policy]\nuse = "{policy}"\n')
            trails = simulate_trails(1000, pages, options.seed + number)
            with serving(Wsgi, config) as driver:
                added, changed = browse(driver, Answer.whole(PAGE), trails)
            print_row(Path(policy).stem, added, budget, f"{changed:.0%} with a block")


if __name__ == "__main__":
    main()
