"""Every speed budget beside its measure, and at the end those that were missed.

python -m bench [DATA] [--all]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from bench.timing import MISSED


def run_part(name: str, *arguments: str) -> Iterator[str]:
    """Its lines as they come. Each part has a process of its own, and the machine to itself."""
    command = [sys.executable, "-u", "-m", f"bench.{name}", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as part:
        yield from part.stdout or ()
    if part.returncode:
        yield f"  bench.{name} failed, and so any budget that it has left is {MISSED}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="the folder of public data sets")
    parser.add_argument(
        "--all", action="store_true", help="also the features, commands and console"
    )
    options = parser.parse_args()
    data = [options.data] if options.data else []
    judged, misses, heading, started = 0, [], "", time.monotonic()
    with tempfile.TemporaryDirectory() as large:
        parts = [
            ["load"],
            ["plumbing"],
            ["placement"],
            ["scale", large],
            ["requests", "--large", large, *(["--data", *data] if data else [])],
            ["memory", *data],
            ["imports", *data],
            ["index"],
        ]
        if options.all:
            parts += [["features"], ["policies"], ["console", large], ["commands"]]
        for part in parts:
            print(f"\n== python -m bench.{part[0]}   ({time.monotonic() - started:.0f} s so far)")
            for line in run_part(*part):
                print(line, end="", flush=True)
                heading = heading if line.startswith(" ") else line
                judged += " budget " in line
                if MISSED in line:
                    misses += [line] if heading in misses else [heading, line]
    missed = sum(MISSED in line for line in misses)
    print(f"\n{judged - missed} of {judged} budgets hold.\n{''.join(misses)}", end="")


if __name__ == "__main__":
    main()
