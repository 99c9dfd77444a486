"""The timings that other benchmarks hold the inputs for."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

from timing import Bench, heading, row

BENCHES = Path(__file__).resolve().parents[1]


def _python(*arguments: str | Path) -> str:
    return subprocess.check_output([sys.executable, *arguments], text=True)


def tree(bench: Bench) -> None:
    lines = _python(BENCHES / "day" / "large_tree.py", bench.binary).splitlines()
    heading("A large tree", *lines[0].split("\t"))
    for line in lines[1:]:
        row(*line.split("\t"))


def drift(bench: Bench) -> None:
    corpus = bench.root / "corpus"
    _python(BENCHES / "drift", "make", "--out", corpus, "--seed", str(bench.seed))
    heading("The drift suite", "Tracker", "Time")
    for tracker, program in (("git-review", bench.binary), ("multitool", bench.multitool)):
        if program:
            options = ("--corpus", corpus, "--tracker", tracker, "--bin", program, "--json")
            seconds = json.loads(_python(BENCHES / "drift", "score", *options))["seconds"]
            row(tracker, f"{seconds} s")
