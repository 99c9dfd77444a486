"""Times whole processes in scratch repositories."""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __add__(self, other: Cost) -> Cost:
        return Cost(self.seconds + other.seconds, max(self.megabytes, other.megabytes))


@dataclass(frozen=True)
class Bench:
    """The programs under test, and a scratch folder that serves as home."""

    binary: str
    examples: Path
    multitool: str | None
    root: Path
    seed: int

    def repo(self, name: str) -> Repo:
        """A folder, not yet made."""
        return Repo(self, self.root / name)

    def init(self, name: str, *options: str) -> Repo:
        repo = self.repo(name)
        repo.path.mkdir()
        repo.git("init", "-q", "-b", "main", *options)
        return repo

    @property
    def environment(self) -> dict[str, str]:
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.root)}
        environment |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_COUNT": "2"}
        for number, (key, value) in enumerate([("gc.auto", "0"), ("maintenance.auto", "false")]):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        for role in ("AUTHOR", "COMMITTER"):
            environment |= {f"GIT_{role}_NAME": "Bench", f"GIT_{role}_EMAIL": "b@example.invalid"}
        return environment


@dataclass(frozen=True)
class Repo:
    bench: Bench
    path: Path

    def run(self, *command: str, stdin: str = "") -> str:
        environment = self.bench.environment
        done = subprocess.run(
            command, cwd=self.path, env=environment, input=stdin, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{' '.join(command)}: exit {done.returncode}\n{done.stderr}{done.stdout}")
        return done.stdout.strip()

    def git(self, *arguments: str) -> str:
        return self.run("git", *arguments)

    def review(self, *arguments: str) -> str:
        return self.run(self.bench.binary, *arguments)

    def write(self, name: str, text: str) -> None:
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def commit(self, message: str) -> None:
        self.git("add", "--all")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def time(self, command: Command) -> Cost:
        """One run, with its output thrown away. The gate's exit codes are results, not errors."""
        program = shutil.which(command[0]) or command[0]
        quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1)]
        environment = self.bench.environment
        os.chdir(self.path)
        started = time.perf_counter()
        child = os.posix_spawn(program, list(command), environment, file_actions=quiet)
        _, status, usage = os.wait4(child, 0)
        seconds = time.perf_counter() - started
        if os.waitstatus_to_exitcode(status) not in ((0, 1, 3) if "check" in command else (0,)):
            sys.exit(f"{' '.join(command)} failed in {self.path}")
        return Cost(seconds, usage.ru_maxrss / 1024)

    def time_review(self, *arguments: str) -> Cost:
        return self.time([self.bench.binary, *arguments])


def medians(rounds: int, *trials: Callable[[], Cost]) -> list[Cost]:
    """Takes the trials in turn, so that drift in the machine's speed falls on all of them alike."""
    costs = zip(*([trial() for trial in trials] for _ in range(rounds)), strict=True)
    return [
        Cost(statistics.median(c.seconds for c in each), max(c.megabytes for c in each))
        for each in costs
    ]


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def duration(cost: Cost) -> str:
    return f"{cost.seconds:.2f} s" if cost.seconds >= 1 else f"{cost.seconds * 1000:.1f} ms"


def with_memory(cost: Cost) -> str:
    return f"{duration(cost)}, {cost.megabytes:.0f} MB"


def ratio(ours: Cost, baseline: Cost) -> str:
    return f"{ours.seconds / baseline.seconds:.2f}"
