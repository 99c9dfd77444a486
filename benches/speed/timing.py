"""Times whole processes, and keeps one trial from disturbing the next."""

from __future__ import annotations

import ctypes
import os
import signal
import statistics
import time
from collections.abc import Callable, Container, Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from shutil import which
from tempfile import TemporaryFile

from benches.scratch import Failure, Repo, require

PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Cost:
    seconds: float
    # The peak of the largest process, where it was measured.
    megabytes: float = 0

    def __add__(self, other: Cost) -> Cost:
        """One after the other."""
        return Cost(self.seconds + other.seconds, max(self.megabytes, other.megabytes))

    def __sub__(self, other: Cost) -> Cost:
        return Cost(self.seconds - other.seconds)

    def __truediv__(self, other: Cost) -> float:
        return self.seconds / other.seconds

    def __str__(self) -> str:
        digits = 2 if self.seconds < 0.002 else 1 if self.seconds < 0.1 else 0
        taken = f"{self.seconds * 1000:.{digits}f} ms"
        if self.seconds >= 1:
            taken = f"{self.seconds:.2f} s"
        return f"{taken}, {self.megabytes:,.0f} MB" if self.megabytes else taken


Trial = Callable[[], Cost]


def timed(repo: Repo, *command: str, exits: Container[int] = (0,)) -> Cost:
    """One run, with no input and its output thrown away.

    It does without `subprocess`, whose own work would flatter every ratio of short commands.
    """
    program, environment = which(command[0]) or command[0], repo.home.environment
    with chdir(repo.path), TemporaryFile() as errors, open(os.devnull, "r+b") as nothing:
        streams = enumerate((nothing, nothing, errors))
        redirections = [(os.POSIX_SPAWN_DUP2, file.fileno(), fd) for fd, file in streams]
        started = time.perf_counter()
        child = os.posix_spawn(program, command, environment, file_actions=redirections)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        seconds = time.perf_counter() - started
        errors.seek(0)
        said = errors.read(2000).decode(errors="replace")
    require(code in exits, f"`{' '.join(command)}` in {repo.path} exited {code}: {said}")
    return Cost(seconds)


def timed_review(repo: Repo, *arguments: str, exits: Container[int] = (0,)) -> Cost:
    return timed(repo, repo.home.binary, *arguments, exits=exits)


def weighed(repo: Repo, *command: str, exits: Container[int] = (0,)) -> Cost:
    """Time and peak memory. GNU time starts it, as a child of Python would count Python's peak."""
    report = repo.home.path / "kilobytes"
    cost = timed(repo, "time", "-q", "--format=%M", f"--output={report}", *command, exits=exits)
    return Cost(cost.seconds, int(report.read_text()) / 1024)


def weighed_review(repo: Repo, *arguments: str) -> Cost:
    return weighed(repo, repo.home.binary, *arguments)


def weighed_with_worker(repo: Repo, *arguments: str) -> Cost:
    """Counts the detached worker too, until it has ended."""
    cost, returned = weighed_review(repo, *arguments), time.perf_counter()
    with deadline(120, f"the worker in {repo.path}"):
        megabytes = wait_for_orphans()
    return cost + Cost(time.perf_counter() - returned, megabytes)


def median(costs: list[Cost]) -> Cost:
    seconds = statistics.median(cost.seconds for cost in costs)
    return Cost(seconds, statistics.median(cost.megabytes for cost in costs))


def medians(rounds: int, *trials: Trial, before: Callable[[], object] = lambda: None) -> list[Cost]:
    """Takes the trials in turn, every other round backwards, so that all meet the same load."""
    turns: list[tuple[Trial, list[Cost]]] = [(trial, []) for trial in trials]
    for number in range(rounds):
        before()
        for trial, costs in reversed(turns) if number % 2 else turns:
            costs.append(trial())
    return [median(costs) for _, costs in turns]


def adopt_orphans() -> None:
    """Makes detached workers children of this process, so that it can wait for them."""
    require(ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0, "prctl failed")


def wait_for_orphans() -> float:
    """Returns the peak memory of the largest of them, in megabytes."""
    peak = 0
    with suppress(ChildProcessError):
        while True:
            peak = max(peak, os.wait3(0)[2].ru_maxrss)
    return peak / 1024


def settle(repo: Repo) -> None:
    """Waits until all background work has ended."""
    with deadline(120, f"background work in {repo.path}"):
        repo.review("wait", exits=(0, 3))
        wait_for_orphans()


@contextmanager
def deadline(seconds: int, what: str) -> Iterator[None]:
    def give_up(*_: object) -> None:
        raise Failure(f"{what} took over {seconds} s")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)


class Checkpoint:
    """The state of a clone and of its remotes, so that each repeat of a write starts alike."""

    def __init__(self, repo: Repo, *remotes: Repo) -> None:
        settle(repo)
        self.repo = repo
        self.folders = [str(repo.path / ".git"), *(str(remote.path) for remote in remotes)]
        self.saved = [f"{repo.path}.saved-{number}" for number in range(len(self.folders))]
        for folder, saved in zip(self.folders, self.saved, strict=True):
            repo.run("rm", "-rf", saved)
            repo.run("cp", "--archive", folder, saved)

    def restore(self) -> None:
        settle(self.repo)
        self.repo.run("rm", "-rf", *self.folders)
        for folder, saved in zip(self.folders, self.saved, strict=True):
            self.repo.run("cp", "--archive", saved, folder)
        self.repo.git("reset", "-q", "--hard")
        self.repo.git("clean", "-qdfx")
        # Or else the next command that flushes a file would pay for the copy.
        os.sync()
