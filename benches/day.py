"""Replays an agent's working day through the hooks, and counts what reviewers are sent.

Every line that the agent writes is unique, so what was reviewed can be told from the requests
alone. Exits 1 if a call held nothing new, or if a changed line was ever left unreviewed.
"""

import argparse
import json
import random
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

from benches.scratch import Home, Repo

FILES = 12
BLOCK_LINES = 20
# Each of these makes one commit, 50 in all.
COMMITS = {"commit": 28, "reviewed first": 3, "amend": 6, "reword": 5, "revert": 4, "squash": 4}
# Each rebase follows a teammate's commit, and rewrites the whole branch.
REBASES = 6


@dataclass
class Branch:
    tree: Repo
    # Each writer edits its own part of each file, so that rebases are clean.
    block: int


class Day:
    def __init__(self, main: Repo, seed: int) -> None:
        self.main = main
        self.random = random.Random(seed)
        self.serial = count()
        self.requests = main.home.path / "requests"
        self.requests.touch()
        self.tally: Counter[str] = Counter()
        self.sent: set[str] = set()
        self.known_commits: set[str] = set()
        for file in range(FILES):
            lines = [f"old {file} {line}\n" for line in range(3 * BLOCK_LINES)]
            main.write({f"file{file}.py": "".join(lines)})
        main.commit("Start")
        main.add_reviewer("model", f"cat >>{self.requests}; echo >>{self.requests}")
        main.review("init")
        self.branches = [self.open_branch(block) for block in (1, 2)]

    def open_branch(self, block: int) -> Branch:
        folder = self.main.path.with_name(f"tree{block}")
        self.main.git("worktree", "add", "-q", "-b", f"task{block}", str(folder))
        return Branch(replace(self.main, path=folder), block)

    def edit(self, branch: Branch) -> None:
        """Replaces a line by several, in one to three files."""
        for file in self.random.sample(range(FILES), self.random.randint(1, 3)):
            path = branch.tree.path / f"file{file}.py"
            lines = path.read_text().splitlines(keepends=True)
            start = lines.index(f"old {file} {branch.block * BLOCK_LINES}\n")
            at = start + self.random.randrange(4, BLOCK_LINES - 4)
            size = self.random.randint(1, 8)
            lines[at : at + 1] = [f"new {next(self.serial)}\n" for _ in range(size)]
            path.write_text("".join(lines))

    def commit(self, branch: Branch, *options: str) -> None:
        self.edit(branch)
        branch.tree.commit(f"Work {next(self.serial)}", *options)

    def review_first(self, branch: Branch) -> None:
        self.edit(branch)
        branch.tree.review("run", "--dirty")
        branch.tree.commit("Reviewed first")

    def squash(self, branch: Branch) -> None:
        branch.tree.git("reset", "-q", "--soft", "HEAD~2")
        branch.tree.commit("Squashed")

    def rebase(self, branch: Branch) -> None:
        self.edit(Branch(self.main, 0))
        self.main.git("-c", "core.hooksPath=/dev/null", "commit", "-q", "-a", "-m", "Teammate")
        branch.tree.git("rebase", "-q", "main")

    def is_possible(self, action: str, branch: Branch) -> bool:
        commits = branch.tree.git("rev-list", "main..HEAD").split()
        if action == "revert":
            return bool(commits and branch.tree.git("diff", "HEAD~1", "HEAD"))
        return len(commits) >= {"commit": 0, "reviewed first": 0, "squash": 2}.get(action, 1)

    def play(self) -> Counter[str]:
        actions: dict[str, Callable[[Branch], object]] = {
            "commit": self.commit,
            "reviewed first": self.review_first,
            "amend": lambda branch: self.commit(branch, "--amend"),
            "reword": lambda it: it.tree.commit(f"Wording {next(self.serial)}", "--amend"),
            "revert": lambda branch: branch.tree.git("revert", "--no-edit", "HEAD"),
            "squash": self.squash,
            "rebase": self.rebase,
        }
        plan = list(Counter({**COMMITS, "rebase": REBASES}).elements())
        self.random.shuffle(plan)
        while plan:
            branches = self.random.sample(self.branches, 2)
            choices = ((it, branch) for it in plan for branch in branches)
            action, branch = next(it for it in choices if self.is_possible(*it))
            plan.remove(action)
            actions[action](branch)
            # Waiting each time keeps commits from sharing a run, which is the worst case.
            branch.tree.review("wait")
            self.count_calls()
            self.count_baseline(branch.tree)
            self.tally["unreviewed"] += len(edits(branch.tree.git("diff", "main...")) - self.sent)
            branch.tree.review("check")
        return self.tally

    def count_calls(self) -> None:
        for request in filter(None, self.requests.read_text().splitlines()):
            diff = json.loads(request)["diff"]
            self.tally.update(calls=1, bytes=len(diff), needless=int(edits(diff) <= self.sent))
            self.sent |= edits(diff)
        self.requests.write_text("")

    def count_baseline(self, tree: Repo) -> None:
        """One review for each commit id that has not been seen before."""
        for commit in set(tree.git("rev-list", "main..HEAD").split()) - self.known_commits:
            self.known_commits.add(commit)
            diff = tree.git("diff", f"{commit}~1", commit).splitlines(keepends=True)
            size = sum(len(bare(line)) for line in diff if not line.startswith("index "))
            self.tally.update(baseline_calls=1, baseline_bytes=size)


def bare(line: str) -> str:
    """A line of git's diff without the function name, which our diffs lack."""
    return line.partition(" @@")[0] + " @@\n" if line.startswith("@@") else line


def edits(diff: str) -> set[str]:
    return {line for line in diff.splitlines() if line[1:4] in ("old", "new") and line[0] in "+-"}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m benches.day", description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--days", type=int, default=3, help="each has its own seed")
    arguments = parser.parse_args()
    columns = ["calls", "baseline_calls", "bytes", "baseline_bytes", "needless", "unreviewed"]
    print("seed", *columns, sep="\t")
    total: Counter[str] = Counter()
    for seed in range(1, arguments.days + 1):
        with Home.temporary(arguments.binary) as home:
            tally = Day(home.init("repo"), seed).play()
        print(seed, *(tally[column] for column in columns), sep="\t", flush=True)
        total.update(tally)
    print("all", *(total[column] for column in columns), sep="\t")
    return int(total["needless"] + total["unreviewed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
