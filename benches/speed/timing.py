"""Has hyperfine time whole processes, and prints each beside its baseline as a row of Markdown."""

from __future__ import annotations

import ctypes
import json
import os
import resource
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benches.scratch import Home, Repo, require

PR_SET_CHILD_SUBREAPER = 36
# Returns once the worker has done, whatever the review says, and gives it time to tidy up.
SETTLE = "git review wait >/dev/null 2>&1; sleep 0.3"


@dataclass(frozen=True)
class Bench:
    home: Home
    # Clones and generated ledgers, which are kept for the next time.
    cache: Path
    multitool: Path | None
    is_small: bool

    def clone(self, repository: str, commit: str) -> Repo:
        """A project's `main` at that commit, with no commit-graph file and no remote."""
        source = self.cache / repository.replace("/", "+")
        if not source.exists():
            url = f"https://github.com/{repository}"
            Repo(self.home, self.cache).git("clone", "-q", "--bare", url, source.name)
        repo = self.home.clone(source, source.name, "--no-checkout")
        repo.git("remote", "remove", "origin")
        # One of sphinx's files names an encoding that git does not know.
        repo.write({".git/info/attributes": "* !working-tree-encoding\n"})
        repo.git("checkout", "-q", "-B", "main", commit)
        return repo


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float = 0

    def __str__(self) -> str:
        if self.seconds >= 1:
            return f"{self.seconds:.2f} s"
        return f"{self.seconds * 1000:.{1 if self.seconds < 0.1 else 0}f} ms"


def timed(repo: Repo, command: str, prepare: str = "", runs: int = 21, warmup: int = 1) -> Cost:
    """The median time, and the peak memory. `prepare` is shell, and `command` starts no shell."""
    report = repo.home.path / "hyperfine.json"
    options = [f"--runs={runs}", f"--warmup={warmup}", f"--export-json={report}", "--shell=none"]
    if prepare:
        script = repo.home.path / "prepare.sh"
        script.write_text(f"{prepare}\n")
        options.append(f"--prepare=sh {script}")
    repo.run("hyperfine", *options, command)
    [result] = json.loads(report.read_text())["results"]
    return Cost(result["median"], max(result["memory_usage_byte"]) / 2**20)


def in_turns(repo: Repo, commands: list[str], prepare: str) -> list[Cost]:
    """The median of seven turns each, so that a change in the machine's pace falls on all alike."""
    turns = [[timed(repo, it, prepare, runs=5) for it in commands] for _ in range(7)]
    return [Cost(median(it.seconds for it in costs)) for costs in zip(*turns, strict=True)]


def once(repo: Repo, command: str) -> Cost:
    return timed(repo, command, runs=1, warmup=0)


def processor_time(repo: Repo, *command: str) -> Cost:
    """Counts the processes that the command detaches too, which hyperfine cannot see."""

    def spent() -> float:
        with suppress(ChildProcessError):
            while True:
                os.wait()
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    require(ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0, "prctl failed")
    before = spent()
    repo.run(*command)
    return Cost(spent() - before)


def table(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def comparisons(title: str) -> None:
    table(title, "Work", "Time", "Baseline", "Its time", "Ratio")


def compare(work: str, ours: Cost, baseline: str, theirs: Cost) -> None:
    row(work, ours, baseline, theirs, f"{ours.seconds / theirs.seconds:.2f}")
