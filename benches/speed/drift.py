"""`import` and `reconcile` on the drift suite, which times its trackers itself."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .bench import Bench
from .tables import Figure, Target, heading, row, table
from .timing import Cost, medians


def _drift(*arguments: str | Path) -> str:
    program = Path(__file__).parents[1] / "drift"
    return subprocess.check_output([sys.executable, program, *arguments], text=True)


def make_inputs(bench: Bench) -> Path:
    return bench.kept("drift", partial(_drift, "make", "--out"))


def _score(corpus: Path, tracker: str, program: str) -> Cost:
    score = _drift("score", "--corpus", corpus, "--tracker", tracker, "--bin", program, "--json")
    return Cost(json.loads(score)["seconds"])


def drift(bench: Bench) -> Iterator[Figure]:
    corpus = make_inputs(bench)
    [ours] = medians(bench.sizes.long, partial(_score, corpus, "git-review", bench.home.binary))
    theirs = _score(corpus, "multitool", bench.multitool) if bench.multitool else None
    heading("The drift suite")
    caption = "Every report is imported, reconciled and stored."
    table(caption, "Reports", "`git review`", "Multitool", "Speed-up")
    reports = len(list(corpus.glob("*/sarif/*.sarif")))
    row(reports, ours, *((theirs, theirs / ours) if theirs else ("", "")))
    if theirs:
        yield Figure(Target.DRIFT, theirs / ours)
