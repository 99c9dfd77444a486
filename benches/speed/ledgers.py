"""Reads, writes, clones and syncs, by the size of the ledger."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable
from functools import partial
from itertools import count

from timing import Bench, Cost, Repo, duration, heading, medians, ratio, row, with_memory

SIZES = (100, 10_000, 100_000)
LEDGER = "refs/reviews/*:refs/reviews/*"
_serial = count()


def _grown(bench: Bench, runs: int) -> Repo:
    """A long line of history with many branches and resolved threads: see `stress/grow.rs`."""
    repo = bench.repo(f"ledger-{runs}")
    Repo(bench, bench.root).run(str(bench.examples / "grow"), str(repo.path), str(runs))
    repo.review("status")
    return repo


def _commit(repo: Repo) -> None:
    repo.write("notes.txt", f"{next(_serial)}\n")
    repo.commit("Go on")


def _import(repo: Repo) -> Cost:
    _commit(repo)
    report = repo.bench.root / "report.json"
    report.write_text('{"findings": []}')
    return repo.time_review("import", str(report), "--reviewer", "model")


def _status_after_commit(repo: Repo) -> Cost:
    _commit(repo)
    return repo.time_review("status")


def _trials(repo: Repo) -> dict[str, Callable[[], Cost]]:
    threads = json.loads(repo.review("findings", "--json"))
    addresses = (f"{it['run']}/{it['finding']}" for _ in count() for it in threads)
    timed = partial(partial, repo.time_review)
    return {
        "`status`": timed("status"),
        "`findings`": timed("findings"),
        "`show THREAD`": timed("show", threads[0]["thread"]),
        "`show RUN`": timed("show", threads[0]["run"]),
        "`check`": timed("check"),
        "`reconcile`": timed("reconcile"),
        "`runs --limit 20`": timed("runs", "--limit", "20"),
        "`decide`": lambda: repo.time_review("decide", next(addresses), "confirmed", "-m", "why"),
        "`import` on a new commit": partial(_import, repo),
        "`status` on a new commit": partial(_status_after_commit, repo),
    }


def _first_query(repo: Repo) -> tuple[Cost, Cost]:
    """Fetching the ledger into a fresh clone, and the first status there."""
    clone = repo.bench.repo("clone")
    repo.git("clone", "-q", "--no-local", ".", str(clone.path))
    costs = clone.time(["git", "fetch", "-q", "origin", LEDGER]), clone.time_review("status")
    shutil.rmtree(clone.path)
    return costs


def _sync(repo: Repo) -> list[Cost]:
    """Publishing one run, and a plain fetch and push of the commit that it reviewed."""
    remote = repo.bench.init(f"{repo.path.name}.git", "--bare")
    repo.git("remote", "add", "origin", f"file://{remote.path}")
    repo.git("push", "-q", "-u", "origin", "main")
    repo.git("push", "-q", "origin", LEDGER)
    repo.review("sync", "origin")

    def plain() -> Cost:
        _import(repo)
        return repo.time(["git", "fetch", "-q"]) + repo.time(["git", "push", "-q"])

    return medians(11, plain, partial(repo.time_review, "sync", "origin"))


def ledgers(bench: Bench) -> None:
    repos = [_grown(bench, runs) for runs in SIZES]
    sizes = [f"{runs:,} runs" for runs in SIZES]
    heading("By the size of the ledger", "Command", *sizes, "Largest to smallest")
    trials = [_trials(repo) for repo in repos]
    for name in trials[0]:
        costs = medians(31, *(each[name] for each in trials))
        row(name, *map(duration, costs), ratio(costs[-1], costs[0]))

    heading("A fresh clone", "Runs", "Fetching the ledger", "First status", "Ratio")
    for runs, repo in zip(SIZES[:-1], repos, strict=False):
        # As a server would hold it.
        repo.git("repack", "-adfq")
        fetch, status = _first_query(repo)
        row(f"{runs:,}", duration(fetch), with_memory(status), ratio(status, fetch))

    heading("Publishing one run", "Runs", "Plain fetch and push", "`sync`", "Ratio")
    for runs, repo in zip(SIZES, repos, strict=True):
        plain, sync = _sync(repo)
        row(f"{runs:,}", duration(plain), duration(sync), ratio(sync, plain))
