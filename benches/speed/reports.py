"""`import` and `reconcile`, by the report's size and shape."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable
from random import Random

import inputs
from timing import Bench, Cost, Repo, duration, heading, ratio, row, with_memory

FINDINGS_PER_FILE = 50
MULTITOOL_SIZES = (5_000, 50_000)


def judge(repo: Repo) -> Cost:
    report = inputs.lint(repo, repo.bench.root / "report.sarif")
    return repo.time_review("import", str(report), "--json") + repo.time_review(
        "reconcile", "--json"
    )


def multitool(repo: Repo, program: str, step: int) -> Cost:
    """What `drift` asks of it: add snippets to the log, then match it with the one before."""
    root = repo.bench.root
    rich, insert = str(root / "rich.sarif"), "RegionSnippets;ContextRegionSnippets"
    matched = [str(root / f"matched-{n}.sarif") for n in (step - 1, step)]
    for stale in (rich, matched[1]):
        (root / stale).unlink(missing_ok=True)
    rewrite = [program, "rewrite", str(root / "report.sarif"), "--output", rich, "--insert", insert]
    match = [program, "match-results-forward", rich, "--output-file-path", matched[1]]
    return repo.time(rewrite) + repo.time(match + (["--previous", matched[0]] if step else []))


def sizes(bench: Bench) -> None:
    columns = ("Findings", "First run", "Next run", "Status", "Multitool, next run", "Speed-up")
    heading("Import and reconcile, with a tenth of the files edited", *columns)
    for findings in (100, 5_000, 50_000, 500_000):
        rng, repo = Random(bench.seed), bench.init(f"report-{findings}")
        peer = bench.multitool if findings in MULTITOOL_SIZES else None
        names = inputs.fill(repo, rng, findings // FINDINGS_PER_FILE, FINDINGS_PER_FILE)
        first = judge(repo)
        if peer:
            multitool(repo, peer, 0)
        inputs.edit(repo, rng, names[::10])
        repo.commit("Edit")
        following = judge(repo)
        beside = ["", ""]
        if peer:
            theirs = multitool(repo, peer, 1)
            beside = [with_memory(theirs), ratio(theirs, following)]
        status = duration(repo.time_review())
        row(f"{findings:,}", with_memory(first), with_memory(following), status, *beside)
        shutil.rmtree(repo.path)


def _long_file(repo: Repo, rng: Random, size: int) -> Callable[[], None]:
    names = inputs.fill(repo, rng, 1, size // 5)
    return lambda: inputs.edit(repo, rng, names * 20)


def _renamed(repo: Repo, rng: Random, size: int) -> Callable[[], None]:
    names = inputs.fill(repo, rng, size, 10)

    def change() -> None:
        inputs.edit(repo, rng, names[::2])
        for name in names:
            (repo.path / name).rename(repo.path / name.replace("/m", "/renamed_"))

    return change


def _reformatted(repo: Repo, rng: Random, size: int) -> Callable[[], None]:
    names = inputs.fill(repo, rng, size, 10)

    def change() -> None:
        for name in names:
            text = (repo.path / name).read_text()
            repo.write(name, text.replace("    ", "\t").replace('"', "'").replace(", ", ",\n\t\t"))

    return change


def _identical(repo: Repo, _: Random, size: int) -> Callable[[], None]:
    repo.write("src/same.py", "print(value)\n" * size)
    repo.commit("Start")
    half = "print(value)\n" * (size // 2)
    return lambda: repo.write("src/same.py", f"import os\n{half}value += 1\n{half}print(value)\n")


def _prose(bench: Bench, size: int) -> Cost:
    """A sampled reviewer that words everything anew, and gives no places."""
    rng, repo = Random(bench.seed), bench.init(f"prose-{size}")
    inputs.fill(repo, rng, 1, 2)
    words = [f"{a}{b}" for a in inputs.WORDS for b in inputs.WORDS]
    claims = [rng.sample(words, 14) for _ in range(size)]
    report = bench.root / "prose.json"
    for _ in range(2):
        findings = [{"title": " ".join(rng.sample(claim, 11))} for claim in claims]
        report.write_text(json.dumps({"findings": findings}))
        cost = repo.time_review("import", str(report)) + repo.time_review("reconcile", "--json")
    return cost


def shapes(bench: Bench) -> None:
    heading("Import and reconcile, in hard shapes", "Shape", "A tenth", "Whole", "Growth")
    for label, build, size in (
        ("One file of 20,000 lines, with 20 edits", _long_file, 20_000),
        ("2,000 files renamed, half of them edited", _renamed, 2_000),
        ("2,000 files reformatted", _reformatted, 2_000),
        ("10,000 findings of one rule on identical lines", _identical, 10_000),
    ):
        costs = []
        for scaled in (size // 10, size):
            repo = bench.init(f"{build.__name__}-{scaled}")
            change = build(repo, Random(bench.seed), scaled)
            judge(repo)
            change()
            repo.commit("Change")
            costs.append(judge(repo))
        row(label, *map(with_memory, costs), ratio(costs[1], costs[0]))
    costs = [_prose(bench, 500), _prose(bench, 5_000)]
    row("5,000 reworded findings with no place", *map(with_memory, costs), ratio(*costs[::-1]))
