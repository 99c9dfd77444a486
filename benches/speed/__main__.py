"""Times every command, hook and MCP tool as a whole process, each beside its baseline."""

from __future__ import annotations

import argparse
import subprocess
import tempfile
from pathlib import Path

import commands
import ledgers
import others
import reports
from timing import Bench

PROJECT = Path(__file__).resolve().parents[2]
SECTIONS = {
    "hook": commands.hook,
    "commands": commands.commands,
    "mcp": commands.mcp,
    "ledgers": ledgers.ledgers,
    "sizes": reports.sizes,
    "shapes": reports.shapes,
    "tree": others.tree,
    "drift": others.drift,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="speed", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--built", type=Path, help="cargo's output folder; default: build release")
    parser.add_argument("--multitool", help="the Sarif.Multitool executable, to time it too")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no section is called {', '.join(unknown)}")
    if not args.built:
        build = ["cargo", "build", "--release", "--bins", "--examples", "--target-dir", "target"]
        subprocess.run(build, cwd=PROJECT, check=True)
    built = (args.built or PROJECT / "target" / "release").resolve()
    multitool = args.multitool and str(Path(args.multitool).resolve())
    for section in args.sections or SECTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch).resolve()
            bench = Bench(str(built / "git-review"), built / "examples", multitool, root, args.seed)
            SECTIONS[section](bench)


if __name__ == "__main__":
    main()
