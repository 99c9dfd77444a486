"""Scratch repositories, in a home that keeps the user's own settings out."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LEDGER_REFSPEC = "refs/reviews/*:refs/reviews/*"


class Failure(Exception):
    """A program under test did not do what it should."""


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


@dataclass(frozen=True)
class Home:
    """The folder that programs take for the user's home. Repositories lie directly in it."""

    binary: str
    path: Path

    @classmethod
    @contextmanager
    def temporary(cls, binary: str | Path, inside: Path | None = None) -> Iterator[Home]:
        with tempfile.TemporaryDirectory(dir=inside) as folder:
            yield cls(str(Path(binary).resolve()), Path(folder).resolve())

    @property
    def environment(self) -> dict[str, str]:
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.path)}
        for role in ("AUTHOR", "COMMITTER"):
            environment |= {f"GIT_{role}_NAME": "Bench", f"GIT_{role}_EMAIL": "b@example.invalid"}
        return environment | {"GIT_CONFIG_NOSYSTEM": "1", "GIT_EDITOR": "true"}

    def init(self, name: str, *options: str) -> Repo:
        repo = Repo(self, self.path / name)
        repo.path.mkdir()
        repo.git("init", "-q", "-b", "main", *options)
        return repo

    def clone(self, source: str | Path, name: str, *options: str) -> Repo:
        Repo(self, self.path).git("clone", "-q", *options, str(source), name)
        return Repo(self, self.path / name)


@dataclass(frozen=True)
class Repo:
    home: Home
    path: Path

    @property
    def url(self) -> str:
        """Unlike a path, this makes git transfer packs as it does over a network."""
        return f"file://{self.path}"

    def attempt(self, *command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        environment = self.home.environment
        return subprocess.run(
            command, cwd=self.path, env=environment, input=stdin, text=True, capture_output=True
        )

    def run(self, *command: str, stdin: str = "", exits: Container[int] = (0,)) -> str:
        """The command's output. Any other exit code is a `Failure`."""
        done = self.attempt(*command, stdin=stdin)
        if done.returncode not in exits:
            said = (done.stderr + done.stdout)[:2000]
            raise Failure(f"`{' '.join(command)}` in {self.path} exited {done.returncode}: {said}")
        return done.stdout

    def git(self, *arguments: str, stdin: str = "") -> str:
        return self.run("git", *arguments, stdin=stdin)

    def review(self, *arguments: str, stdin: str = "", exits: Container[int] = (0,)) -> Any:
        """What `git review --json` answers."""
        command = (self.home.binary, "--json", *arguments)
        return json.loads(self.run(*command, stdin=stdin, exits=exits))

    def record(self, reviewer: str, findings: list[dict[str, Any]], *options: str) -> str:
        """Imports a native report, and returns the run's id."""
        report = json.dumps({"findings": findings})
        run = self.review("import", "-", "--reviewer", reviewer, *options, stdin=report)
        return str(run["run"])

    def add_reviewer(self, name: str, script: str) -> None:
        """A sampled reviewer with no quiet period, which runs `script` and finds nothing."""
        path = self.home.path / f"{name}.sh"
        path.write_text(f"{script}\necho '{{\"findings\": []}}'\n")
        with (self.path / ".git/reviews.toml").open("a") as settings:
            settings.write(f'\n[reviewers.{name}]\ncommand = ["sh", "{path}"]\nquiet-seconds = 0\n')

    def write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def commit(self, message: str = "Edit", *options: str) -> None:
        """Commits all that is in the work tree."""
        self.git("add", "--all")
        self.git("commit", "-q", "--allow-empty", "-m", message, *options)
