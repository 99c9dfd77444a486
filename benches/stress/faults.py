"""Kills, crowds and races. Each trial ends the program if anything is lost."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random
from threading import Event

from benches.scratch import LEDGER_REFSPEC, Repo, require

from .project import clone, findings, heads, run_ids


def _require_sound(repo: Repo) -> None:
    repo.git("fsck", "--strict", "--no-dangling")


class Victim:
    """A clone whose commands are killed, and what they have acknowledged."""

    def __init__(self, origin: Repo, random: Random) -> None:
        self.repo, self.other = clone(origin, "victim"), clone(origin, "other")
        self.random = random
        self.runs: set[str] = set()
        self.reasons: list[tuple[str, str]] = []
        self.kills: Counter[str] = Counter()
        self.seconds: dict[str, float] = {}

    def attempt(self, *arguments: str) -> str | None:
        """Kills the command's process group at a random point of its usual run time."""
        name, pipe = arguments[0], subprocess.PIPE
        command = [self.repo.home.binary, "--json", *arguments]
        started = time.perf_counter()
        child = subprocess.Popen(
            command,
            cwd=self.repo.path,
            env=self.repo.home.environment,
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            text=True,
            start_new_session=True,
        )
        patience = self.seconds.get(name, 60) * self.random.uniform(0.05, 1.3)
        try:
            output, errors = child.communicate(timeout=patience)
            self.seconds[name] = time.perf_counter() - started
        except subprocess.TimeoutExpired:
            self.seconds[name] *= 1.05
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            output, errors = child.communicate()
        if child.returncode == -signal.SIGKILL:
            self.kills[name] += 1
            return None
        require(child.returncode == 0, f"{arguments} after a kill: {errors}")
        return output

    def round(self, number: int) -> None:
        reviewer = f"model-{number // 40}"
        report = self.repo.path.with_name("report.json")
        report.write_text(json.dumps({"findings": findings(2 * number)}))
        if imported := self.attempt("import", str(report), "--reviewer", reviewer):
            run = json.loads(imported)["run"]
            self.runs.add(run)
            reason = f"Reason {number}."
            if self.attempt("decide", f"{run}/F1", "confirmed", "-m", reason):
                self.reasons.append((run, reason))
        # A run from elsewhere gives `reconcile` a join to store, and `sync` something to fetch.
        self.runs.add(self.other.record(reviewer, findings(2 * number + 1)))
        if number % 2 == 0:
            self.repo.git("fetch", "-q", str(self.other.path), LEDGER_REFSPEC)
            self.attempt("reconcile")
        self.other.review("sync")
        self.attempt("sync")


def kills(origin: Repo, random: Random, scale: float) -> str:
    victim, number = Victim(origin, random), 0
    victim.repo.record("first", [])
    while victim.kills.total() < 1000 * scale:
        victim.round(number)
        number += 1
    victim.repo.review("sync")
    for repo in (victim.repo, origin):
        _require_sound(repo)
        require(victim.runs <= run_ids(repo), f"runs are lost in {repo.path}")
        for run, reason in victim.reasons:
            require(reason in json.dumps(repo.review("show", f"{run}/F1")), f"{reason} is lost")
    counts = ", ".join(f"{count} in {name}" for name, count in sorted(victim.kills.items()))
    return f"kills: {counts}; all {len(victim.runs)} runs and {len(victim.reasons)} decisions kept"


def writers(origin: Repo, _: Random, scale: float) -> str:
    repo, is_done = clone(origin, "crowded"), Event()
    for number in range(20):
        repo.git("branch", f"keep-{number}")
    branches = repo.git("for-each-ref", "refs/heads", "refs/remotes")

    def repeat(*chore: str) -> tuple[int, int]:
        codes = []
        while not is_done.is_set():
            done = repo.attempt("git", *chore)
            codes.append(done.returncode)
            if done.returncode:
                print(f"git {chore[0]} exited {done.returncode}: {done.stderr.strip()}", flush=True)
        return len(codes), sum(code != 0 for code in codes)

    def write(writer: int) -> list[str]:
        return [repo.record(f"w{writer}", findings(n)) for n in range(max(1, int(50 * scale)))]

    with ThreadPoolExecutor(18) as pool:
        chores = [pool.submit(repeat, "gc", "-q"), pool.submit(repeat, "pack-refs", "--all")]
        try:
            written = {run for runs in pool.map(write, range(16)) for run in runs}
        finally:
            is_done.set()
    for index in repo.path.glob(".git/review/index-*"):
        index.unlink()
    require(run_ids(repo) == written, "runs are lost")
    require(repo.git("for-each-ref", "refs/heads", "refs/remotes") == branches, "a branch changed")
    _require_sound(repo)
    (gcs, failed_gcs), (packs, failed_packs) = (chore.result() for chore in chores)
    return (
        f"writers: all {len(written)} runs kept beside {gcs} of gc ({failed_gcs} failed) "
        f"and {packs} of pack-refs ({failed_packs} failed)"
    )


def clones(origin: Repo, _: Random, scale: float) -> str:
    repos = [clone(origin, f"clone-{number}") for number in range(32)]

    def exchange(number: int) -> None:
        repo = repos[number]
        if number % 4 > 0:
            repo.review("sync")
            return
        # Plain git may lose a race for a head, and is then run again.
        for arguments in (
            ("push", "origin", "refs/reviews/*"),
            ("fetch", "origin", LEDGER_REFSPEC),
        ):
            attempts = (repo.attempt("git", *arguments).returncode for _ in range(20))
            require(0 in attempts, f"git {arguments[0]} keeps failing")

    def work(number: int) -> list[str]:
        written = []
        for turn in range(max(1, int(5 * scale))):
            run = repos[number].record(f"model-{number % 3}", findings(32 * turn + number))
            repos[number].review("decide", f"{run}/F1", "deferred", "-m", "Later", "--as", "person")
            exchange(number)
            written.append(run)
        return written

    with ThreadPoolExecutor(32) as pool:
        written = {run for runs in pool.map(work, range(32)) for run in runs}
        for _turn in range(2):
            list(pool.map(exchange, range(32)))
    for _turn in range(2):
        repos[1].review("sync")
    at_rest = heads(origin), origin.git("count-objects", "-v")
    require(len(at_rest[0]) == 1, f"{len(at_rest[0])} heads at rest")
    for number, repo in enumerate(repos):
        repo.review("sync") if number % 4 > 0 else repo.git("fetch", "origin", LEDGER_REFSPEC)
    require((heads(origin), origin.git("count-objects", "-v")) == at_rest, "an idle sync wrote")
    states = {json.dumps(repo.review("findings", "--all")) for repo in repos}
    require(len(states) == 1 and all(run_ids(repo) == written for repo in repos), "clones disagree")
    _require_sound(origin)
    return f"clones: 32 agree on {len(written)} runs and their decisions; one head at rest"
