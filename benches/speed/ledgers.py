"""Everyday reads, writes, syncs and clones, by the size of the ledger."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from functools import partial
from itertools import cycle

from benches.scratch import LEDGER_REFSPEC

from .bench import Bench
from .grown import Ledger, grown, served
from .tables import Figure, Target, growth, heading, row, table
from .timing import Cost, Trial, median, medians, timed, timed_review

DESCRIPTION = (
    "Each run finds two defects and resolves two, so 20 threads are open and the resolved ones\n"
    "pile up. Every tenth commit is on a branch that is never merged, and every fifth run has a\n"
    "decision. Each repeat of a write is on another thread or a new commit."
)
BRANCHES = (200, 2_000)
HELD_TO_TARGET = ("`status`", "`findings`", "`show THREAD`", "`show RUN`", "`check`", "`decide`")


def _reads(ledger: Ledger) -> dict[str, Trial]:
    thread = ledger.repo.review("findings")[-1]
    trial = partial(partial, timed_review, ledger.repo)
    return {
        "`status`": trial("status"),
        "`findings`": trial("findings"),
        "`show THREAD`": trial("show", thread["thread"]),
        "`show RUN`": trial("show", thread["run"]),
        "`check`": trial("check"),
        "`reconcile`": trial("reconcile"),
        "`runs`": trial("runs"),
        "`export --format sarif`": trial("export", "--format", "sarif"),
    }


def _writes(ledger: Ledger) -> dict[str, Trial]:
    addresses = cycle(f"{it['run']}/{it['finding']}" for it in ledger.repo.review("findings"))
    decide = partial(timed_review, ledger.repo, "decide")
    return {
        "`decide`": lambda: decide(next(addresses), "confirmed", "-m", "Why"),
        "A sampled `import`": ledger.sampled_import,
        "`status`, first after a commit": ledger.status_after_commit,
    }


def ledgers(bench: Bench) -> Iterator[Figure]:
    each = [Ledger(bench, runs) for runs in bench.sizes.runs]
    reads = [_reads(ledger) for ledger in each]
    os.sync()
    heading("By the size of the ledger")
    table(DESCRIPTION, "Command", *(ledger.label for ledger in each), "Largest to smallest")
    yield from _compare(reads, bench.sizes.reads)
    yield from _compare([_writes(ledger) for ledger in each], bench.sizes.writes)

    caption = "The remote has the ledger. Each new commit is pushed, and then its run."
    table(caption, "Ledger", "Plain fetch and push", "`sync` of one run", "Ratio")
    for ledger in each:
        baseline, sync = _sync_one_run(bench, ledger)
        row(ledger.label, baseline, sync, sync / baseline)
    yield Figure(Target.SYNC, sync / baseline)
    yield from _fresh_clones(bench)
    _by_branches(bench, each[1])


def _compare(trials: list[dict[str, Trial]], rounds: int) -> Iterator[Figure]:
    for name in trials[0]:
        costs = medians(rounds, *(of_ledger[name] for of_ledger in trials))
        row(name, *costs, costs[-1] / costs[0])
        yield from growth(f"{name}, by runs", *costs[-2:])
        if name in HELD_TO_TARGET:
            yield Figure(Target.LEDGER, costs[-1] / costs[0], name)


def _sync_one_run(bench: Bench, ledger: Ledger) -> tuple[Cost, Cost]:
    """A plain fetch and push of a commit, and then the sync of its review."""
    repo = ledger.repo
    remote = ledger.add_origin(grown(bench, ledger.runs))
    # A mirror also copies the ref that a clone keeps to itself.
    remote.git("update-ref", "-d", "refs/review-local/anchor")
    repo.review("sync", "origin")
    os.sync()
    plain, ours = [], []
    for _ in range(bench.sizes.writes):
        ledger.sampled_import()
        fetch = timed(repo, "git", "fetch", "-q", "origin")
        plain.append(fetch + timed(repo, "git", "push", "-q", "origin", "main"))
        ours.append(timed_review(repo, "sync", "origin"))
    return median(plain), median(ours)


def _fresh_clones(bench: Bench) -> Iterator[Figure]:
    caption = "A fresh clone fetches the ledger with plain git, and builds its index."
    table(caption, "Ledger", "Fetching it", "The first `status`", "Ratio")
    for runs in bench.sizes.runs[:-1]:
        fetches, queries = [], []
        for _ in range(bench.sizes.long):
            clone = bench.home.clone(f"file://{served(bench, runs)}", "fresh")
            fetches.append(timed(clone, "git", "fetch", "-q", "origin", LEDGER_REFSPEC))
            queries.append(timed_review(clone, "status"))
            shutil.rmtree(clone.path)
        fetch, query = median(fetches), median(queries)
        row(f"{runs:,} runs", fetch, query, query / fetch)
    yield Figure(Target.CLONE, query / fetch)


def _by_branches(bench: Bench, ledger: Ledger) -> None:
    columns = []
    for branches in BRANCHES:
        ledger.add_branches(branches)
        # `check` fails unless HEAD is reviewed.
        ledger.sampled_import()
        trials = _reads(ledger) | _writes(ledger)
        os.sync()
        columns.append([medians(bench.sizes.writes, trial)[0] for trial in trials.values()])
    caption = f"With {ledger.label}, and more branches, whose refs are not packed:"
    table(caption, "Command", *(f"{branches:,} branches" for branches in BRANCHES), "Growth")
    for name, tenth, whole in zip(trials, *columns, strict=True):
        row(name, tenth, whole, whole / tenth)
