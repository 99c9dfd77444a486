"""Markdown tables, and the targets that the last of them reports on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from .timing import Cost


class Target(Enum):
    """The work, and the bound on its ratio to a baseline."""

    HOOK = "`git commit` with our hook, to one with an empty hook", "at most", 1.6
    READ = "Status, `findings`, `show` and `check`, to `git status`", "at most", 3
    LEDGER = "The same and `decide` at 100,000 runs, to their time at 100", "at most", 1.5
    DUPLICATE = "Deciding alone on a duplicate in 50,000 files, to `git patch-id`", "at most", 0.5
    DRIFT = "Multitool's time on the drift suite, to ours", "at least", 20
    REPORT_TIME = "Multitool's time at 50,000 findings, to ours", "at least", 10
    REPORT_MEMORY = "Our memory at 50,000 findings, to Multitool's", "at most", 0.5
    TIME_GROWTH = "Time for ten times the findings, files or runs", "at most", 12
    MEMORY_GROWTH = "Memory for ten times the findings, files or runs", "at most", 12
    CLONE = "A fresh clone's first query at 10,000 runs, to the fetch", "at most", 1
    SYNC = "`sync` of one run at 100,000 runs, to a plain fetch and push", "at most", 2
    CHECKOUT = "The next review in 50,000 files, with its checkout, to that in 100", "at most", 2

    def __init__(self, work: str, bound: str, limit: float) -> None:
        self.work, self.bound, self.limit = work, bound, limit


@dataclass(frozen=True)
class Figure:
    target: Target
    ratio: float
    case: str = ""

    @property
    def excess(self) -> float:
        """How far it is on the wrong side of the limit. Up to zero, the target is met."""
        over = self.ratio - self.target.limit
        return over if self.target.bound == "at most" else -over

    def __str__(self) -> str:
        return f"{self.ratio:.2f} ({self.case})" if self.case else f"{self.ratio:.2f}"


def growth(case: str, tenth: Cost, whole: Cost) -> Iterator[Figure]:
    yield Figure(Target.TIME_GROWTH, whole / tenth, case)
    if tenth.megabytes:
        yield Figure(Target.MEMORY_GROWTH, whole.megabytes / tenth.megabytes, case)


def heading(title: str) -> None:
    print(f"\n## {title}")


def table(caption: str, *columns: str) -> None:
    print(f"\n{caption}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def print_targets(figures: list[Figure]) -> None:
    heading("Targets")
    caption = "Each figure is the worst of its cases, or every case that misses."
    table(caption, "Ratio", "Target", "Measured", "Result")
    for target in Target:
        cases = [figure for figure in figures if figure.target is target]
        cases.sort(key=lambda figure: figure.excess, reverse=True)
        misses = [figure for figure in cases if figure.excess > 0]
        result = "**missed**" if misses else "met" if cases else "not measured"
        measured = "; ".join(map(str, misses or cases[:1]))
        row(target.work, f"{target.bound} {target.limit}", measured, result)
