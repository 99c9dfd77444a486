"""Times every command, hook and MCP tool as a whole process, each beside its baseline.

It prints Markdown, and on stderr how long each section took. It needs Linux and GNU time.
Exits 1 if a section fails, or if a command, hook or tool is not timed. A missed target is a result.
After Ctrl-C it still prints the targets of the sections that have ended.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benches.scratch import Home

from . import commands, drift, grown, hooks, ledgers, mcp, reports, tree, whole
from .bench import FULL, SMALL, Bench
from .tables import Figure, print_targets
from .timing import adopt_orphans

PROJECT = Path(__file__).resolve().parents[2]
# Each prints its tables, and yields the figures that have a target.
SECTIONS: dict[str, Callable[[Bench], Iterable[Figure]]] = {
    "hooks": hooks.hooks,
    "commands": commands.commands,
    "mcp": mcp.mcp,
    "ledgers": ledgers.ledgers,
    "reports": reports.reports,
    "shapes": reports.shapes,
    "drift": drift.drift,
    "tree": tree.tree,
    "whole": whole.whole,
}
# Housekeeping in the background would fall on whichever trial came next.
GIT_SETTINGS = "[gc]\nauto = 0\n[maintenance]\nauto = false\n[receive]\nautogc = false\n"


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m benches.speed", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--built", type=Path, help="cargo's output folder; default: build release")
    parser.add_argument("--multitool", type=Path, help="the Sarif.Multitool executable")
    parser.add_argument("--inputs", type=Path, help="keep generated inputs here, and reuse them")
    parser.add_argument("--prepare", action="store_true", help="only fill the --inputs folder")
    parser.add_argument("--small", action="store_true", help="try it out at small sizes")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section is called {', '.join(unknown)}")
    if arguments.prepare and not arguments.inputs:
        parser.error("--prepare needs --inputs")
    return arguments


def _build() -> Path:
    build = ["cargo", "build", "--release", "--bins", "--examples", "--target-dir", "target"]
    subprocess.run(build, cwd=PROJECT, check=True)
    return PROJECT / "target/release"


@contextmanager
def _bench(arguments: argparse.Namespace, built: Path, inputs: Path) -> Iterator[Bench]:
    # The home is beside the inputs, so that it can have hard links to them.
    with Home.temporary(built / "git-review", inside=inputs) as home:
        (home.path / ".gitconfig").write_text(GIT_SETTINGS)
        multitool = arguments.multitool and str(arguments.multitool.resolve())
        sizes = SMALL if arguments.small else FULL
        yield Bench(home, built / "examples", multitool, inputs, sizes, arguments.seed)


def _print_machine() -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else os.uname().machine
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    git = subprocess.check_output(["git", "--version"], text=True).split()[2]
    print(f"The machine: {os.cpu_count()} cores of {processor}, {memory:.0f} GiB, git {git}.")


def _measure(arguments: argparse.Namespace, built: Path, inputs: Path) -> int:
    adopt_orphans()
    _print_machine()
    figures: list[Figure] = []
    done = set()
    for name in arguments.sections or SECTIONS:
        started = time.perf_counter()
        try:
            with _bench(arguments, built, inputs) as bench:
                figures += list(SECTIONS[name](bench))
            done.add(name)
        except Exception:
            # The other sections are still worth having.
            traceback.print_exc()
        except KeyboardInterrupt:
            break
        print(f"{name} took {time.perf_counter() - started:.0f} s", file=sys.stderr)
    if arguments.small:
        print("\nThe targets are not set for these small sizes.")
    else:
        print_targets(figures)
    if left_out := [name for name in SECTIONS if name not in done]:
        print(f"\nThese sections failed or were not run: {', '.join(left_out)}.")
    return int(done != set(arguments.sections or SECTIONS))


def main() -> int:
    arguments = _arguments()
    built = (arguments.built or _build()).resolve()
    with tempfile.TemporaryDirectory() as temporary:
        inputs = (arguments.inputs or Path(temporary)).resolve()
        inputs.mkdir(parents=True, exist_ok=True)
        if not arguments.prepare:
            return _measure(arguments, built, inputs)
        with _bench(arguments, built, inputs) as bench:
            for section in (grown, tree, drift):
                section.make_inputs(bench)
        return 0


if __name__ == "__main__":
    sys.exit(main())
