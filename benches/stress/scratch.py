"""Scratch repositories with a home of their own."""

from __future__ import annotations

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CODE = "".join(f"def step_{n}(order):\n    return charge(order, {n})\n" for n in range(20))
REVIEWS = "refs/reviews/*:refs/reviews/*"


@dataclass(frozen=True)
class Repo:
    binary: str
    path: Path

    @property
    def environment(self) -> dict[str, str]:
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.path.parent)}
        for role in ("AUTHOR", "COMMITTER"):
            environment |= {f"GIT_{role}_NAME": "Bench", f"GIT_{role}_EMAIL": "b@example.invalid"}
        return environment | {"GIT_CONFIG_NOSYSTEM": "1"}

    def run(self, *command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        environment = self.environment
        return subprocess.run(
            command, cwd=self.path, env=environment, input=stdin, text=True, capture_output=True
        )

    def output(self, *command: str, stdin: str = "") -> str:
        done = self.run(*command, stdin=stdin)
        require(done.returncode == 0, f"{' '.join(command)} in {self.path}: {done.stderr}")
        return done.stdout.strip()

    def git(self, *arguments: str, stdin: str = "") -> str:
        return self.output("git", *arguments, stdin=stdin)

    def review(self, *arguments: str, stdin: str = "") -> Any:
        return json.loads(self.output(self.binary, "--json", *arguments, stdin=stdin))

    def beside(self, name: str) -> Repo:
        return Repo(self.binary, self.path.with_name(name))

    def clone(self, name: str, *options: str) -> Repo:
        clone = self.beside(name)
        self.git("clone", "-q", *options, f"file://{self.path}", str(clone.path))
        return clone

    def commit(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "-q", "--allow-empty", "-m", "Edit")

    def record(self, reviewer: str, findings: list[dict[str, Any]], *options: str) -> str:
        text = json.dumps({"findings": findings})
        return str(self.review("import", "-", "--reviewer", reviewer, *options, stdin=text)["run"])

    def runs(self) -> set[str]:
        return {run["run"] for run in self.review("runs", "--limit", "1000000")}

    def heads(self) -> list[str]:
        return self.git("for-each-ref", "--format=%(objectname)", "refs/reviews").split()

    def forget_index(self) -> None:
        for file in self.path.glob(".git/review/index-*"):
            file.unlink()

    def require_sound(self) -> None:
        self.git("fsck", "--strict", "--no-dangling")


def origin(binary: str, folder: Path) -> Repo:
    """A bare repository with one commit."""
    seed = Repo(binary, folder / "seed")
    seed.path.mkdir(parents=True)
    seed.git("init", "-q", "-b", "main")
    seed.commit({"pay.py": CODE})
    return seed.clone("origin.git", "--bare")


def findings(number: int) -> list[dict[str, Any]]:
    """A report that differs from that of any other number."""
    step = number % 20
    title = f"Step {step} can charge twice"
    return [{"title": title, "body": f"Case {number}", "path": "pay.py", "line": 2 * step + 2}]


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {otherwise}")
