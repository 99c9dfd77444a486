"""`import` and `reconcile`, by the report's size and shape."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random

from benches.scratch import Repo

from . import inputs
from .bench import Bench
from .tables import Figure, Target, growth, heading, row, table
from .timing import Checkpoint, Cost, medians, weighed, weighed_review

FINDINGS_PER_FILE = 50
Shape = Callable[[Repo, Random, int], Iterator[Path]]


def _judge(repo: Repo, report: Path, rounds: int) -> Cost:
    """Imports and reconciles the report, each time into the ledger as it is now."""

    def trial() -> Cost:
        imported = weighed_review(repo, "import", str(report), "--json")
        return imported + weighed_review(repo, "reconcile", "--json")

    return medians(rounds, trial, before=Checkpoint(repo).restore)[0]


def _multitool(repo: Repo, program: str, report: Path) -> Cost:
    """What the drift suite asks of it: add snippets, then match the log with the last one."""
    rich, matched, previous = (Path(f"{repo.path}.{it}.sarif") for it in ("rich", "new", "old"))
    insert = ("--insert", "RegionSnippets;ContextRegionSnippets")
    match = ["match-results-forward", str(rich), "--output-file-path", str(matched)]
    match += ["--previous", str(previous)] if previous.exists() else []
    cost = weighed(repo, program, "rewrite", str(report), "--output", str(rich), *insert)
    cost += weighed(repo, program, *match)
    rich.unlink()
    matched.replace(previous)
    return cost


def _two_runs(bench: Bench, findings: int, peer: str | None) -> tuple[list[Cost], Cost | None]:
    """Our first run, next run and status, and the peer's next run."""
    rng, repo = bench.random(), bench.home.init(f"report-{findings}")
    names = inputs.fill(repo, rng, findings // FINDINGS_PER_FILE, FINDINGS_PER_FILE)
    costs = []
    for edited in ([], names[::10]):
        if edited:
            inputs.edit(repo, rng, edited)
            repo.commit()
        report = inputs.lint(repo)
        costs.append(_judge(repo, report, bench.sizes.long))
        theirs = _multitool(repo, peer, report) if peer else None
    costs += medians(bench.sizes.long, partial(weighed_review, repo, "status"))
    shutil.rmtree(repo.path)
    return costs, theirs


def reports(bench: Bench) -> Iterator[Figure]:
    heading("Import and reconcile")
    caption = "A file has 50 findings, and a tenth of the files are edited before the next run."
    ours = ("First run", "Next run", "`status`")
    table(caption, "Findings", *ours, "Multitool's next run", "Speed-up")
    sizes, costs = bench.sizes.findings, {}
    for size in sizes:
        peer = bench.multitool if size in sizes[1:3] else None
        costs[size], theirs = _two_runs(bench, size, peer)
        next_run = costs[size][1]
        row(f"{size:,}", *costs[size], *((theirs, theirs / next_run) if theirs else ("", "")))
        if theirs and size == sizes[2]:
            yield Figure(Target.REPORT_TIME, theirs / next_run)
            yield Figure(Target.REPORT_MEMORY, next_run.megabytes / theirs.megabytes)
        for name, tenth, whole in zip(ours, costs.get(size // 10, []), costs[size], strict=False):
            yield from growth(f"{name}, to {size:,} findings", tenth, whole)


def _long_file(repo: Repo, rng: Random, lines: int) -> Iterator[Path]:
    names = inputs.fill(repo, rng, 1, lines // 5)
    yield inputs.lint(repo)
    inputs.edit(repo, rng, names * 20)
    yield inputs.lint(repo)


def _renamed(repo: Repo, rng: Random, files: int) -> Iterator[Path]:
    names = inputs.fill(repo, rng, files, 10)
    yield inputs.lint(repo)
    inputs.edit(repo, rng, names[::2])
    for name in names:
        (repo.path / name).rename(repo.path / name.replace("/m", "/renamed_"))
    yield inputs.lint(repo)


def _reformatted(repo: Repo, rng: Random, files: int) -> Iterator[Path]:
    names = inputs.fill(repo, rng, files, 10)
    yield inputs.lint(repo)
    for name in names:
        text = (repo.path / name).read_text()
        repo.write({name: text.replace("    ", "\t").replace('"', "'").replace(", ", ",\n\t\t")})
    yield inputs.lint(repo)


def _identical(repo: Repo, _: Random, findings: int) -> Iterator[Path]:
    half = "print(value)\n" * (findings // 2)
    for text in (half + half, f"import os\n{half}value += 1\n{half}print(value)\n"):
        repo.write({"src/same.py": text})
        yield inputs.lint(repo)


def _reworded(repo: Repo, rng: Random, findings: int) -> Iterator[Path]:
    inputs.fill(repo, rng, 1, 2)
    words = [f"{a}{b}" for a in inputs.WORDS for b in inputs.WORDS]
    claims = [rng.sample(words, 14) for _ in range(findings)]
    report = repo.home.path / "report.json"
    for _ in range(2):
        titles = [{"title": " ".join(rng.sample(claim, 11))} for claim in claims]
        report.write_text(json.dumps({"findings": titles}))
        yield report


# Each writes the code and its report twice: before a change, and after it.
SHAPES: list[tuple[str, Shape, int]] = [
    ("One file of {:,} lines, with 20 edits", _long_file, 20_000),
    ("{:,} files renamed, half of them edited", _renamed, 2_000),
    ("{:,} files reformatted", _reformatted, 2_000),
    ("{:,} findings of one rule on identical lines", _identical, 10_000),
    ("{:,} reworded findings with no place", _reworded, 5_000),
]


def _after_change(bench: Bench, shape: Shape, size: int) -> Cost:
    repo = bench.home.init(f"{shape.__name__}-{size}")
    steps = shape(repo, bench.random(), size)
    first = next(steps)
    repo.commit()
    repo.review("import", str(first))
    second = next(steps)
    repo.commit()
    return _judge(repo, second, bench.sizes.long)


def shapes(bench: Bench) -> Iterator[Figure]:
    heading("Hard shapes")
    caption = "Each is `import` and `reconcile` of the run after the change."
    table(caption, "Shape", "A tenth of it", "Whole", "Growth")
    for label, shape, full_size in SHAPES:
        size = full_size // bench.sizes.shape_divisor
        tenth, whole = (_after_change(bench, shape, it) for it in (size // 10, size))
        row(label.format(size), tenth, whole, whole / tenth)
        yield from growth(label.format(size), tenth, whole)
