"""Reads, writes, clones and syncs, by the size of the ledger."""

from __future__ import annotations

import json
import math
import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, cycle
from pathlib import Path

from benches.scratch import LEDGER_REFSPEC, Repo, require

from . import inputs
from .bench import Bench
from .tables import Figure, Target, growth, heading, row, table
from .timing import Cost, Trial, median, medians, timed, timed_review, weighed, weighed_review

DESCRIPTION = (
    "Each run finds two defects and resolves two, so 20 threads are open and the resolved ones\n"
    "pile up. Every tenth commit is on a branch that is never merged, and every fifth run has a\n"
    "decision. Each repeat of a write is on another thread or a new commit."
)
BRANCHES = (200, 2_000)
FIRST_SYNC_SECONDS = 180
# How `timeout` exits.
TIMED_OUT = 124
HELD_TO_TARGET = ("`status`", "`findings`", "`show THREAD`", "`show RUN`", "`check`", "`decide`")


def grown(bench: Bench, runs: int) -> Path:
    """A repository with a ledger and no index. `stress/grow.rs` says what is in it."""

    def grow(folder: Path) -> None:
        Repo(bench.home, bench.home.path).run(str(bench.examples / "grow"), str(folder), str(runs))
        shutil.rmtree(folder / ".git/review")

    return bench.kept(f"ledger-{runs}", grow)


def served(bench: Bench, runs: int) -> Path:
    """The same, packed as a server would hold it."""

    def pack(folder: Path) -> None:
        server = bench.home.clone(grown(bench, runs), str(folder), "--bare")
        server.git("fetch", "-q", "origin", LEDGER_REFSPEC)
        server.git("repack", "-adfq")

    return bench.kept(f"ledger-{runs}.git", pack)


def code_only(bench: Bench, runs: int) -> Path:
    """The same, bare and with no object of the ledger."""

    def clone(folder: Path) -> None:
        bench.home.clone(grown(bench, runs), str(folder), "--bare", "--no-local")

    return bench.kept(f"ledger-{runs}-code.git", clone)


def make_inputs(bench: Bench) -> None:
    for runs in bench.sizes.runs:
        code_only(bench, runs)
    for runs in bench.sizes.runs[:-1]:
        served(bench, runs)


def _copy(source: str, target: str) -> None:
    """Packs are large and never change, so they are shared."""
    (os.link if source.endswith(".pack") else shutil.copy2)(source, target)


class Ledger:
    """A working copy of a grown repository."""

    def __init__(self, bench: Bench, runs: int) -> None:
        self.repo = Repo(bench.home, bench.home.path / f"ledger-{runs}")
        shutil.copytree(grown(bench, runs), self.repo.path, copy_function=_copy)
        self.repo.git("update-index", "--refresh")
        self.code = code_only(bench, runs)
        self.rng, self.serial = bench.random(), count()

    def commit(self) -> str:
        """Replaces the file that the last call added, and returns its name."""
        shutil.rmtree(self.repo.path / "new", ignore_errors=True)
        name = f"new/m{next(self.serial)}.py"
        self.repo.write({name: inputs.source(self.rng, 2)})
        self.repo.commit()
        return name

    def sampled_import(self) -> Cost:
        """The run has one new finding, and resolves that of the last call."""
        title = " ".join(self.rng.sample(inputs.WORDS, 6))
        report = self.repo.home.path / "report.json"
        finding = {"title": title, "path": self.commit(), "line": 3}
        report.write_text(json.dumps({"findings": [finding]}))
        return timed_review(self.repo, "import", str(report), "--reviewer", "model")

    def status_after_commit(self) -> Cost:
        self.commit()
        return timed_review(self.repo, "status")

    def reads(self) -> dict[str, Trial]:
        thread = self.repo.review("findings")[-1]
        trial = partial(partial, timed_review, self.repo)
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

    def writes(self) -> dict[str, Trial]:
        addresses = cycle(f"{it['run']}/{it['finding']}" for it in self.repo.review("findings"))
        decide = partial(timed_review, self.repo, "decide")
        return {
            "`decide`": lambda: decide(next(addresses), "confirmed", "-m", "Why"),
            "A sampled `import`": self.sampled_import,
            "`status`, first after a commit": self.status_after_commit,
        }

    def weigh(self, command: str) -> Cost:
        return weighed_review(self.repo, *command.split())

    def show_resolved(self) -> Cost:
        entries = self.repo.review("reconcile")["entries"]
        resolved = next(it["thread"] for it in entries if it["relation"] == "resolved")
        return weighed_review(self.repo, "show", resolved)

    def add_branches(self, wanted: int) -> None:
        """Each new one has a commit of its own, on one of the last 50 of `main`."""
        present = len(self.repo.git("for-each-ref", "refs/heads").splitlines())
        stream = "".join(
            f"commit refs/heads/more-{n}\ncommitter A <a@example.invalid> now\ndata 4\nMore\n"
            f"from main~{n % 50}\nM 644 inline more-{n}.py\ndata 5\npass\n"
            for n in range(present, wanted)
        )
        self.repo.git("fast-import", "--quiet", "--date-format=now", stdin=stream)

    def add_remote(self, name: str) -> Repo:
        """It has the code, and no reviews."""
        remote = self.repo.home.clone(self.code, f"{self.repo.path.name}-{name}", "--bare")
        self.repo.git("remote", "add", "--fetch", name, remote.url)
        self.repo.git("push", "-q", name, "main")
        return remote

    def first_push(self) -> Cost:
        self.add_remote("origin")
        return timed(self.repo, "git", "push", "-q", "origin", LEDGER_REFSPEC)

    def first_sync(self) -> Cost:
        remote = self.add_remote("empty")
        sync = ("timeout", str(FIRST_SYNC_SECONDS), self.repo.home.binary, "sync", "empty")
        cost = weighed(self.repo, *sync, exits=(0, TIMED_OUT))
        is_published = bool(remote.git("for-each-ref", "refs/reviews"))
        require(is_published or cost.seconds >= FIRST_SYNC_SECONDS, "the sync published nothing")
        return cost

    def sync_one_run(self, rounds: int) -> tuple[Cost, Cost]:
        """A plain fetch and push of a commit, and then the sync of its review."""
        self.repo.review("sync", "origin")
        plain, ours = [], []
        for _ in range(rounds):
            self.sampled_import()
            fetch = timed(self.repo, "git", "fetch", "-q", "origin")
            plain.append(fetch + timed(self.repo, "git", "push", "-q", "origin", "main"))
            ours.append(timed_review(self.repo, "sync", "origin"))
        return median(plain), median(ours)


def ledgers(bench: Bench) -> Iterator[Figure]:
    each = [Ledger(bench, runs) for runs in bench.sizes.runs]
    sizes = [f"{runs:,} runs" for runs in bench.sizes.runs]
    os.sync()
    index = _once(each, partial(Ledger.weigh, command="status"))
    resolved = _once(each, Ledger.show_resolved)
    heading("By the size of the ledger")
    table(DESCRIPTION, "Command", *sizes, "Largest to smallest")
    yield from _repeated([ledger.reads() for ledger in each], bench.sizes.reads)
    first_import = [ledger.sampled_import() for ledger in each]
    yield from _repeated([ledger.writes() for ledger in each], bench.sizes.writes)

    table("This work may grow with the ledger, and is timed once.", "Work", *sizes, "Last tenfold")
    yield from _growing("Building the index", index)
    yield from _growing("The first sampled `import` after that", first_import)
    yield from _growing("`show` of a resolved thread", resolved)
    for command in ("findings --all", "stats", "doctor"):
        yield from _growing(f"`{command}`", _once(each, partial(Ledger.weigh, command=command)))
    yield from _syncs(bench, each, sizes)
    yield from _fresh_clones(bench)
    _by_branches(bench, each[1])


def _syncs(bench: Bench, each: list[Ledger], sizes: list[str]) -> Iterator[Figure]:
    pushes = _once(each, Ledger.first_push)
    caption = "The remote has the ledger. Each new commit is pushed, and then its run."
    table(caption, "Ledger", "Plain fetch and push", "`sync` of one run", "Ratio")
    for size, ledger in zip(sizes, each, strict=True):
        baseline, sync = ledger.sync_one_run(bench.sizes.writes)
        row(size, baseline, sync, sync / baseline)
    yield Figure(Target.SYNC, sync / baseline)

    caption = "The remote has the code and no reviews. Each is timed once."
    table(caption, "Ledger", "Plain push of the ledger", "The first `sync`", "Ratio")
    syncs = _once(each, Ledger.first_sync)
    for size, push, sync in zip(sizes, pushes, syncs, strict=True):
        if sync.seconds < FIRST_SYNC_SECONDS:
            row(size, push, sync, sync / push)
        else:
            row(size, push, f"stopped after {FIRST_SYNC_SECONDS} s", "")
            yield Figure(Target.TIME_GROWTH, math.inf, "the first `sync` did not end")
    yield from growth("The first `sync`, by runs", *syncs[-2:])


def _repeated(trials: list[dict[str, Trial]], rounds: int) -> Iterator[Figure]:
    for name in trials[0]:
        costs = medians(rounds, *(of_ledger[name] for of_ledger in trials))
        row(name, *costs, costs[-1] / costs[0])
        yield from growth(f"{name}, by runs", *costs[-2:])
        if name in HELD_TO_TARGET:
            yield Figure(Target.LEDGER, costs[-1] / costs[0], name)


def _once(each: list[Ledger], work: Callable[[Ledger], Cost]) -> list[Cost]:
    costs = [work(ledger) for ledger in each]
    os.sync()
    return costs


def _growing(name: str, costs: list[Cost]) -> Iterator[Figure]:
    row(name, *costs, costs[-1] / costs[-2])
    return growth(f"{name}, by runs", *costs[-2:])


def _by_branches(bench: Bench, ledger: Ledger) -> None:
    columns = []
    for branches in BRANCHES:
        ledger.add_branches(branches)
        # `check` fails unless HEAD is reviewed.
        ledger.sampled_import()
        trials = ledger.reads() | ledger.writes()
        os.sync()
        columns.append([medians(bench.sizes.writes, trial)[0] for trial in trials.values()])
    caption = f"With {bench.sizes.runs[1]:,} runs, and more branches, whose refs are not packed:"
    table(caption, "Command", *(f"{branches:,} branches" for branches in BRANCHES), "Growth")
    for name, tenth, whole in zip(trials, *columns, strict=True):
        row(name, tenth, whole, whole / tenth)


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
