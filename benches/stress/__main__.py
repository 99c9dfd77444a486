"""Stresses the ledger and measures its size."""

from __future__ import annotations

import argparse
from pathlib import Path
from random import Random

from benches.scratch import Home

from . import faults, project, size

TRIALS = {
    "kills": faults.kills,
    "writers": faults.writers,
    "clones": faults.clones,
    "model": size.model,
    "linter": size.linter,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m benches.stress", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--only", choices=TRIALS, action="append", help="a trial to run")
    parser.add_argument("--scale", type=float, default=1.0, help="the share of the work to do")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for name in arguments.only or TRIALS:
        with Home.temporary(arguments.binary) as home:
            origin = project.make_origin(home)
            print(TRIALS[name](origin, Random(arguments.seed), arguments.scale), flush=True)


if __name__ == "__main__":
    main()
