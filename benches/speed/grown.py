"""Repositories with long ledgers. `stress/grow.rs` says what is in them."""

from __future__ import annotations

import json
import os
import shutil
from itertools import count
from pathlib import Path

from benches.scratch import LEDGER_REFSPEC, Repo

from . import inputs
from .bench import Bench
from .timing import Cost, timed_review


def grown(bench: Bench, runs: int) -> Path:
    """A repository with a ledger and no index."""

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
        self.runs, self.label = runs, f"{runs:,} runs"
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

    def add_branches(self, wanted: int) -> None:
        """Each new one has a commit of its own, on one of the last 50 of `main`."""
        present = len(self.repo.git("for-each-ref", "refs/heads").splitlines())
        stream = "".join(
            f"commit refs/heads/more-{n}\ncommitter A <a@example.invalid> now\ndata 4\nMore\n"
            f"from main~{n % 50}\nM 644 inline more-{n}.py\ndata 5\npass\n"
            for n in range(present, wanted)
        )
        self.repo.git("fast-import", "--quiet", "--date-format=now", stdin=stream)

    def add_origin(self, source: Path) -> Repo:
        """A bare copy of `source`, which then gets all of `main`."""
        remote = self.repo.home.clone(source, f"{self.repo.path.name}.git", "--mirror")
        self.repo.git("remote", "add", "--fetch", "origin", remote.url)
        self.repo.git("push", "-q", "origin", "main")
        return remote
