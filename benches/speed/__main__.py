"""Times git review beside its baselines, and prints the tables of docs/performance.md.

It needs Linux, hyperfine 1.19 or later, and ruff. It clones the projects that it measures.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from benches.scratch import Home

from . import everyday, ledgers, projects
from .timing import Bench, Cost, row, table

# Housekeeping in the background would fall on whichever trial came next.
GIT_SETTINGS = "[gc]\nauto = 0\nwriteCommitGraph = false\n[maintenance]\nauto = false\n"


def drift(bench: Bench) -> None:
    """The drift suite times its trackers itself."""
    suite, corpus = (
        [sys.executable, str(Path(__file__).parents[1] / "drift")],
        bench.cache / "drift",
    )
    if not corpus.exists():
        subprocess.run([*suite, "make", "--out", corpus], check=True)

    def cost(tracker: str, program: str | Path) -> Cost:
        options = [f"--corpus={corpus}", f"--tracker={tracker}", f"--bin={program}", "--json"]
        return Cost(json.loads(subprocess.check_output([*suite, "score", *options]))["seconds"])

    table("Reconciling the drift suite", "Program", "Time")
    trials = sorted(cost("git-review", bench.home.binary).seconds for _ in range(3))
    row("`git review`", Cost(trials[1]))
    if bench.multitool:
        row("SARIF Multitool", cost("multitool", bench.multitool.resolve()))


SECTIONS: dict[str, Callable[[Bench], None]] = {
    "everyday": everyday.everyday,
    "backlog": projects.backlog,
    "history": projects.history,
    "team": ledgers.team,
    "runs": ledgers.runs,
    "drift": drift,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m benches.speed", description=__doc__)
    parser.add_argument("binary", type=Path, help="from `cargo build --release --bins --examples`")
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for clones and ledgers")
    parser.add_argument("--multitool", type=Path, help="the Sarif.Multitool executable")
    parser.add_argument("--small", action="store_true", help="make the ledgers a tenth as long")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section is called {', '.join(unknown)}")
    cache = arguments.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    os.environ["PATH"] = f"{arguments.binary.resolve().parent}{os.pathsep}{os.environ['PATH']}"
    for name in arguments.sections or SECTIONS:
        with Home.temporary(arguments.binary, inside=cache) as home:
            (home.path / ".gitconfig").write_text(GIT_SETTINGS)
            SECTIONS[name](Bench(home, cache, arguments.multitool, arguments.small))


if __name__ == "__main__":
    main()
