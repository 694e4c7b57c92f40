"""Every speed budget beside its measure, and at the end those that were missed.

python -m bench [DATA]
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from bench.timing import MISSED


def run_part(name: str, *arguments: str) -> Iterator[str]:
    """Its lines as they come. Each part has a process of its own, and the machine to itself."""
    command = [sys.executable, "-u", "-m", f"bench.{name}", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as part:
        yield from part.stdout or ()
    if part.returncode:
        raise SystemExit(f"bench.{name} failed.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="the folder of public data sets")
    data = parser.parse_args().data
    judged, misses, heading = 0, [], ""
    with tempfile.TemporaryDirectory() as large:
        for part in [
            ["plumbing"],
            ["placement"],
            ["scale", large],
            ["console", large],
            ["requests", "--large", large, *(["--data", data] if data else [])],
            ["policies"],
            ["imports", *([data] if data else [])],
            ["commands"],
        ]:
            print(f"\n== python -m bench.{part[0]}")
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
