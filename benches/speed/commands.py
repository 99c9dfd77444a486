"""Every command, in a small repository."""

from __future__ import annotations

import json
import os
import pty
import re
import shlex
import subprocess
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from benches.scratch import Repo, require

from .bench import Bench
from .project import DESCRIPTION, Project
from .tables import Figure, Target, heading, row, table
from .timing import Cost, deadline, medians, settle, timed, timed_review

STATUS, FETCH, NOTE, CONFIG = "status", "fetch -q", "notes append -m Why", "config bench.key value"
HELD_TO_TARGET = ("status", "findings", "show", "check")


@dataclass(frozen=True)
class Case:
    """Words in capitals stand for what `Trials.values` holds."""

    command: str
    baseline: str = STATUS
    remark: str = ""
    prepare: Callable[[Trials], object] = lambda _: None

    @property
    def label(self) -> str:
        return f"`{self.command}` {self.remark}".strip()


class Trials:
    """Runs cases in one project, and has the steps that prepare for them."""

    def __init__(self, project: Project) -> None:
        self.project, self.repo = project, project.repo
        self.report = self.repo.home.path / "report.json"
        self.values = {"RUN": project.run, "OLDER": project.older_run, "THREAD": project.thread}
        self.values |= {"REPORT": str(self.report), "FOLDER": str(self.repo.home.path / "manual")}

    def reset(self, case: Case) -> None:
        self.project.checkpoint.restore()
        case.prepare(self)

    def ours(self, case: Case) -> Cost:
        if case.command == "triage":
            return _triage(self.repo)
        words = shlex.split(case.command)
        arguments = (re.sub("^[A-Z]{3,}", lambda it: self.values[it[0]], word) for word in words)
        return timed_review(self.repo, *arguments)

    def baseline(self, case: Case) -> Cost:
        return timed(self.repo, "git", *case.baseline.split())

    def commit(self) -> None:
        self.project.commit_unseen()

    def reword(self) -> None:
        self.repo.git("-c", f"core.hooksPath={os.devnull}", "commit", "--amend", "-qm", "Reworded")

    def edit(self) -> None:
        self.project.edit()

    def write_report(self) -> None:
        self.commit()
        findings = [self.project.finding(number) for number in range(8)]
        self.report.write_text(json.dumps({"findings": findings}))

    def import_report(self) -> None:
        self.write_report()
        self.repo.review("import", str(self.report), "--reviewer", "model")

    def push(self) -> None:
        self.commit()
        self.repo.git("push", "-q")

    def start_slow_review(self) -> None:
        self.values["LIVE"] = self.project.start_slow_review()

    def commit_blocker(self) -> None:
        self.repo.write({"conflict.py": "<<<<<<< HEAD\na = 1\n=======\na = 2\n>>>>>>> other\n"})
        self.repo.commit()
        settle(self.repo)
        self.repo.review("check", exits=(1,))

    def ask_for_trust(self) -> None:
        self.repo.git("checkout", "-q", "main")
        self.repo.write({".reviews.toml": '[reviewers.lint]\ncommand = ["true"]\n'})
        self.repo.commit()
        settle(self.repo)

    def uninstall(self) -> None:
        self.repo.review("uninstall")


EXPORT_FORMATS = ("sarif", "rdjson", "gitlab", "github", "markdown", "json", "html")
READS = [
    *map(Case, ("status", "findings", "show THREAD", "show RUN", "check", "reconcile RUN")),
    *map(Case, ("runs", "stats", "wait", "reviewers list", "fix --history", "help")),
    *(Case(f"export --format {name}") for name in EXPORT_FORMATS),
    Case("triage", remark="to its first screen, and out"),
    Case("hook stop", remark="for an agent, with nothing new"),
    Case("sync", FETCH, "with nothing new"),
    Case("doctor", "fsck --no-progress"),
]
WRITES = [
    Case("status", STATUS, "first after a commit", Trials.commit),
    Case("hook stop", STATUS, "with a new blocker", Trials.commit_blocker),
    Case("decide RUN/F1 confirmed -m Why", NOTE),
    Case("add RUN --title Wrong", NOTE),
    Case("link OLDER/F8 RUN/F8 -m Why", NOTE),
    Case("unlink RUN/F1 -m Why", NOTE),
    Case("import REPORT --reviewer model", NOTE, "of eight findings", Trials.write_report),
    Case("import REPORT --reviewer model", NOTE, "of a duplicate", Trials.import_report),
    Case("run", NOTE, "of a new commit", Trials.commit),
    Case("run", NOTE, "of a duplicate", Trials.reword),
    Case("run --dirty", NOTE, "", Trials.edit),
    Case("cancel LIVE", NOTE, "", Trials.start_slow_review),
    Case("fix -- rm conflict.py", NOTE, "in one round", Trials.commit_blocker),
    Case("ci --base main", FETCH, "with a new commit", Trials.push),
    Case("purge RUN/F1 --yes", FETCH, "here and on the remote"),
    Case("reviewers add lint -- true", CONFIG),
    Case("reviewers rename model other", CONFIG),
    Case("reviewers remove builtin", CONFIG),
    Case("trust --yes", CONFIG, "", Trials.ask_for_trust),
    Case("init", CONFIG, "", Trials.uninstall),
    Case("init --agent claude", CONFIG, "", Trials.uninstall),
    Case("uninstall", CONFIG),
    Case("manual --prefix FOLDER", CONFIG),
]


def commands(bench: Bench) -> Iterator[Figure]:
    trials = Trials(Project(bench, "commands"))
    columns = ("Command", "Time", "Baseline", "Its time", "Ratio")
    heading("Commands in a small repository")
    table(DESCRIPTION, *columns)
    for case in READS:
        ratio = _compare(trials, case, bench.sizes.reads)
        if case.command.startswith(HELD_TO_TARGET):
            yield Figure(Target.READ, ratio, case.label)
    table("Before each repeat of these, the clone and its remote are put back.", *columns)
    for case in WRITES:
        _compare(trials, case, bench.sizes.writes, partial(trials.reset, case))
    _require_all_timed(trials.repo)


def _compare(
    trials: Trials, case: Case, rounds: int, before: Callable[[], None] = lambda: None
) -> float:
    both = partial(trials.ours, case), partial(trials.baseline, case)
    ours, theirs = medians(rounds, *both, before=before)
    row(case.label, ours, f"`git {case.baseline.split()[0]}`", theirs, ours / theirs)
    return ours / theirs


def _triage(repo: Repo) -> Cost:
    """Starts it in a terminal, and presses `q` once it draws."""
    terminal, inside = pty.openpty()
    termios.tcsetwinsize(inside, (24, 80))
    command, screen = [repo.home.binary, "triage"], b""
    started = time.perf_counter()
    child = subprocess.Popen(
        command,
        cwd=repo.path,
        env=repo.home.environment,
        stdin=inside,
        stdout=inside,
        stderr=inside,
        start_new_session=True,
    )
    os.close(inside)
    # Reading fails once the child has closed its side.
    with deadline(30, "triage"), suppress(OSError):
        screen = os.read(terminal, 65536)
        os.write(terminal, b"q")
        while True:
            screen += os.read(terminal, 65536)
    code, seconds = child.wait(), time.perf_counter() - started
    os.close(terminal)
    require(code == 0 and b".py" in screen, f"triage exited {code}, and drew {screen!r}")
    return Cost(seconds)


def _offered(repo: Repo, *words: str) -> Iterator[str]:
    """The commands that the binary's help lists, with subcommands and export formats."""
    text = repo.run(repo.home.binary, *words, "-h")
    listing = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    names = [name for name in re.findall(r"^  (\S+)", listing, re.MULTILINE) if name != "help"]
    for name in names:
        yield from _offered(repo, *words, name)
    if formats := re.search(r"--format .*\[possible values: (.*?)\]", text):
        yield from (" ".join([*words, "--format", name]) for name in formats[1].split(", "))
    elif not names:
        yield " ".join(words)


def _require_all_timed(repo: Repo) -> None:
    # The server has a section of its own.
    cases = ["mcp ", *(f"{case.command} " for case in READS + WRITES)]
    missing = [it for it in _offered(repo) if not any(c.startswith(f"{it} ") for c in cases)]
    require(not missing, f"these commands are not timed: {missing}")
