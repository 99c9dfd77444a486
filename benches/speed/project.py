"""The small project in which commands, hooks and MCP tools are timed."""

from __future__ import annotations

import os
import time

from . import inputs
from .bench import Bench
from .timing import Checkpoint, deadline, settle

DESCRIPTION = (
    "The repository has 100 files, a branch of five commits that `builtin` has reviewed, "
    "and a model's two runs with nine open threads."
)


class Project:
    """A clone, on the branch `feat`. Its remote has all of its commits and reviews."""

    def __init__(self, bench: Bench, name: str) -> None:
        self.rng, self.names = bench.random(), inputs.file_names(100)
        self.remote = bench.home.init(f"{name}.git", "--bare")
        inputs.import_tree(self.remote, self.rng, self.names, 10)
        self.repo = bench.home.clone(self.remote.url, name)
        self.repo.review("init")
        self.repo.git("checkout", "-q", "-b", "feat")
        for file in range(4):
            self.commit(file)
        findings = [self.finding(number) for number in range(9)]
        # The second run repeats F1 to F7, and has another F8.
        self.older_run = self.repo.record("model", findings[:8])
        self.commit(4)
        self.run = self.repo.record("model", [*findings[:7], findings[8]])
        self.thread = str(self.repo.review("findings")[0]["thread"])
        self.repo.git("push", "-q", "-u", "origin", "feat")
        self.repo.review("sync", "origin")
        self._age_files()
        self.repo.review("status")
        self.checkpoint = Checkpoint(self.repo, self.remote)

    def finding(self, number: int) -> dict[str, object]:
        title = " ".join(self.rng.sample(inputs.WORDS, 6))
        return {"title": title, "path": self.names[number % 4], "line": 2 + 3 * number}

    def edit(self, file: int = 10) -> None:
        inputs.edit(self.repo, self.rng, [self.names[file]])

    def commit(self, file: int = 10) -> None:
        """A commit, and the review that the hook starts."""
        self.edit(file)
        self.repo.commit()
        settle(self.repo)

    def commit_unseen(self) -> None:
        """A commit that no hook sees."""
        self.edit()
        self.repo.git("-c", f"core.hooksPath={os.devnull}", "commit", "-qam", "Edit")

    def start_slow_review(self) -> str:
        """Returns the id of a run that goes on until it is cancelled."""
        pipe = self.repo.home.path / "started"
        os.mkfifo(pipe)
        self.repo.add_reviewer("slow", f'echo "$GIT_REVIEW_RUN" >{pipe}; sleep 60')
        self.edit()
        self.repo.commit()
        with deadline(30, "starting a reviewer"):
            run = pipe.read_text().strip()
        pipe.unlink()
        return run

    def _age_files(self) -> None:
        """`git status` reads files that are as new as the index, which would slow the baseline."""
        earlier = time.time() - 60
        for name in self.names:
            os.utime(self.repo.path / name, (earlier, earlier))
        self.repo.git("update-index", "--refresh")
