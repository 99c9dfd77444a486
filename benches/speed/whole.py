"""Work that may read the whole ledger. It takes minutes, so each is timed once."""

from __future__ import annotations

import math
import os
import shutil
from collections.abc import Iterator

from benches.scratch import LEDGER_REFSPEC, require

from .bench import Bench
from .grown import Ledger, code_only
from .tables import Figure, Target, growth, heading, row, table
from .timing import Cost, timed, weighed, weighed_review

SYNC_LIMIT_SECONDS = 180
# The exit code of `timeout`.
TIMED_OUT = 124
FIRST_SYNC, PLAIN_PUSH = "The first `sync`", "Its baseline: a plain push of the ledger"


def _first_sync(bench: Bench, ledger: Ledger) -> Cost:
    """To a remote that has the code and no reviews."""
    remote = ledger.add_origin(code_only(bench, ledger.runs))
    sync = ("timeout", str(SYNC_LIMIT_SECONDS), bench.home.binary, "sync", "origin")
    cost = weighed(ledger.repo, *sync, exits=(0, TIMED_OUT))
    is_published = bool(remote.git("for-each-ref", "refs/reviews"))
    require(is_published or cost.seconds >= SYNC_LIMIT_SECONDS, "the sync published nothing")
    return cost


def _plain_push(bench: Bench, ledger: Ledger) -> Cost:
    remote = bench.home.clone(code_only(bench, ledger.runs), "plain.git", "--bare")
    cost = timed(ledger.repo, "git", "push", "-q", remote.url, LEDGER_REFSPEC)
    shutil.rmtree(remote.path)
    return cost


def _measure(bench: Bench, runs: int) -> dict[str, Cost]:
    ledger = Ledger(bench, runs)
    repo = ledger.repo
    os.sync()
    costs = {"Building the index": weighed_review(repo, "status")}
    entries = repo.review("reconcile")["entries"]
    resolved = next(it["thread"] for it in entries if it["relation"] == "resolved")
    os.sync()
    costs["`show` of a resolved thread"] = weighed_review(repo, "show", resolved)
    costs["The first sampled `import` with that index"] = ledger.sampled_import()
    for command in ("findings --all", "stats", "doctor"):
        costs[f"`{command}`"] = weighed_review(repo, *command.split())
    push = _plain_push(bench, ledger)
    os.sync()
    return costs | {FIRST_SYNC: _first_sync(bench, ledger), PLAIN_PUSH: push}


def whole(bench: Bench) -> Iterator[Figure]:
    each = [_measure(bench, runs) for runs in bench.sizes.runs]
    heading("Work on the whole ledger")
    sizes = (f"{runs:,} runs" for runs in bench.sizes.runs)
    table("Each is timed once.", "Work", *sizes, "The last tenfold")
    for name in each[0]:
        small, tenth, large = (costs[name] for costs in each)
        if name == FIRST_SYNC and large.seconds >= SYNC_LIMIT_SECONDS:
            row(name, small, tenth, f"stopped after {SYNC_LIMIT_SECONDS} s", "")
            yield Figure(Target.TIME_GROWTH, math.inf, "the first `sync` did not end")
            continue
        row(name, small, tenth, large, large / tenth)
        if name != PLAIN_PUSH:
            yield from growth(f"{name}, by runs", tenth, large)
