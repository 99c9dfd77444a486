"""A scratch repository with a home of its own."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Scratch:
    binary: Path
    home: Path
    folder: Path

    @classmethod
    def create(cls, binary: Path, root: Path) -> "Scratch":
        scratch = cls(binary.resolve(), root / "home", root / "repo")
        scratch.home.mkdir()
        scratch.folder.mkdir()
        scratch.git("init", "-q", "-b", "main")
        scratch.git("config", "gc.auto", "0")
        return scratch

    def run(self, *command: str, stdin: str = "", codes: tuple[int, ...] = (0,)) -> str:
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_EDITOR": "true",
            "GIT_AUTHOR_NAME": "Agent",
            "GIT_AUTHOR_EMAIL": "agent@example.invalid",
            "GIT_COMMITTER_NAME": "Agent",
            "GIT_COMMITTER_EMAIL": "agent@example.invalid",
        }
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=environment,
            input=stdin,
            text=True,
            capture_output=True,
            check=False,
        )
        if done.returncode not in codes:
            raise RuntimeError(f"{command} exited {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout

    def git(self, *arguments: str, stdin: str = "") -> str:
        return self.run("git", *arguments, stdin=stdin)

    def review(self, *arguments: str, codes: tuple[int, ...] = (0,)) -> str:
        return self.run(str(self.binary), *arguments, codes=codes)

    def commit(self, message: str, *options: str) -> None:
        self.git("add", "--all")
        self.git("commit", "-q", "-m", message, *options)

    def add_reviewer(self, script: str) -> None:
        """A sampled reviewer with no quiet period, which runs `script` and finds nothing."""
        path = self.home / "model.sh"
        path.write_text(f"{script}\necho '{{\"findings\": []}}'\n")
        settings = f'[reviewers.model]\ncommand = ["sh", "{path}"]\nquiet-seconds = 0\n'
        (self.folder / ".git/reviews.toml").write_text(settings)
