"""Stresses the ledger and measures its size: python3 benches/stress target/release/git-review"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path
from random import Random

import faults
import scratch
import size

TRIALS = {
    "kills": faults.kills,
    "writers": faults.writers,
    "clones": faults.clones,
    "model": size.model,
    "linter": size.linter,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--only", choices=TRIALS, action="append", help="a trial to run")
    parser.add_argument("--scale", type=float, default=1.0, help="the share of the work to do")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for name in arguments.only or TRIALS:
        with tempfile.TemporaryDirectory() as folder:
            origin = scratch.origin(str(arguments.binary.resolve()), Path(folder))
            print(TRIALS[name](origin, Random(arguments.seed), arguments.scale), flush=True)


if __name__ == "__main__":
    main()
