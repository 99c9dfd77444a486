"""Commits, duplicates and checkouts, by the size of the tree."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import duplicates, inputs
from .bench import Bench
from .hooks import install_empty
from .tables import Figure, Target, growth, heading, row, table
from .timing import Cost, Trial, medians, settle, timed, timed_review, weighed_with_worker

CHANGED_FILES = 5
PER_FOLDER = 50
REVIEW = ("run", "--reviewer", "model")

COMMIT, EMPTY_COMMIT = "`git commit` with our hook", "Its baseline: with an empty hook"
STATUS, GIT_STATUS = "`status`", "Its baseline: `git status`"
FIRST_REVIEW = "The first review, which makes the checkout, until its worker has ended"
NEXT_REVIEW = "The next review"
WITH_TIDYING = "The same, until its worker has tidied the checkout and ended"
BACK_TO_BACK = "The next review, with no pause after the one before"
LARGER_REVIEW = "The next review, of 100 files"
DIRTY_REVIEW, WHOLE_TREE = "`run --dirty`", "`run --tree` by `builtin`"
HELD_TO_GROWTH = (STATUS, FIRST_REVIEW, WITH_TIDYING, DIRTY_REVIEW, WHOLE_TREE)


def _layouts(bench: Bench) -> list[tuple[int, int]]:
    """Files, and how many of them share a folder."""
    largest = bench.sizes.files[-1]
    return [*((files, PER_FOLDER) for files in bench.sizes.files), (largest, largest)]


def _origin(bench: Bench, files: int, per_folder: int) -> Path:
    def make(folder: Path) -> None:
        repo = bench.home.init(str(folder), "--bare")
        inputs.import_tree(repo, bench.random(), inputs.file_names(files, per_folder), 2)

    return bench.kept(f"tree-{files}-{per_folder}-seed-{bench.seed}.git", make)


def make_inputs(bench: Bench) -> None:
    for layout in _layouts(bench):
        _origin(bench, *layout)


class Tree:
    """A clone on the branch `feat`, whose commits change files all over it."""

    def __init__(self, bench: Bench, name: str, files: int, per_folder: int) -> None:
        self.repo = bench.home.clone(_origin(bench, files, per_folder), name)
        self.rng, self.names = bench.random(), inputs.file_names(files, per_folder)
        self.repo.git("checkout", "-q", "-b", "feat")
        self.repo.review("init")

    def stage(self, files: int = CHANGED_FILES) -> None:
        names = self.rng.sample(self.names, files)
        inputs.edit(self.repo, self.rng, names)
        self.repo.git("update-index", *names)

    def commit(self, files: int = CHANGED_FILES) -> Cost:
        settle(self.repo)
        self.stage(files)
        cost = timed(self.repo, "git", "commit", "-q", "-m", "Edit")
        settle(self.repo)
        return cost

    def review(self, files: int = CHANGED_FILES) -> Cost:
        self.commit(files)
        return timed_review(self.repo, *REVIEW)

    def review_to_the_end(self) -> Cost:
        self.commit()
        return weighed_with_worker(self.repo, *REVIEW)

    def review_back_to_back(self) -> Cost:
        """Both commits are made first, so that none of git's time gives the checkout a pause."""
        self.commit()
        self.commit()
        self.repo.review(*REVIEW, "HEAD~1")
        return timed_review(self.repo, *REVIEW)

    def review_dirty(self) -> Cost:
        settle(self.repo)
        self.stage()
        cost = timed_review(self.repo, *REVIEW, "--dirty")
        self.repo.git("commit", "-q", "-m", "Edit")
        return cost


def _commits(bench: Bench, tree: Tree, layout: tuple[int, int]) -> dict[str, Cost]:
    other = Tree(bench, "empty-hook", *layout)
    install_empty(other.repo, {"post-commit"})
    os.sync()
    ours, empty = medians(bench.sizes.writes, tree.commit, other.commit)
    shutil.rmtree(other.repo.path)
    os.sync()
    reads = partial(timed_review, tree.repo, "status"), partial(timed, tree.repo, "git", "status")
    status, git_status = medians(bench.sizes.writes, *reads)
    return {COMMIT: ours, EMPTY_COMMIT: empty, STATUS: status, GIT_STATUS: git_status}


def _reviews(bench: Bench, tree: Tree) -> dict[str, Cost]:
    # This deletes the checkouts. With the hooks off, it is `run` that starts each review.
    tree.repo.review("uninstall")
    tree.repo.add_reviewer("model", "cat >/dev/null")
    tree.repo.git("branch", "-f", "main", "feat~1")
    costs = {FIRST_REVIEW: weighed_with_worker(tree.repo, *REVIEW)}
    os.sync()
    [costs[NEXT_REVIEW]] = medians(bench.sizes.writes, tree.review)
    whole = ("run", "--tree", "--force", "--reviewer", "builtin")
    trials: dict[str, Trial] = {
        WITH_TIDYING: tree.review_to_the_end,
        BACK_TO_BACK: tree.review_back_to_back,
        LARGER_REVIEW: partial(tree.review, 100),
        DIRTY_REVIEW: tree.review_dirty,
        WHOLE_TREE: partial(weighed_with_worker, tree.repo, *whole),
    }
    for name, trial in trials.items():
        [costs[name]] = medians(bench.sizes.long, trial, before=partial(settle, tree.repo))
    return costs


def tree(bench: Bench) -> Iterator[Figure]:
    each, decisions = [], []
    for layout in _layouts(bench):
        clone = Tree(bench, "tree", *layout)
        each.append(_commits(bench, clone, layout) | _reviews(bench, clone))
        decisions.append(duplicates.measure(bench, clone.repo, clone.names))
        settle(clone.repo)
        clone.repo.review("uninstall")
        shutil.rmtree(clone.repo.path)
    sizes = [f"{files:,} files" for files in bench.sizes.files]
    sizes.append(f"{sizes[-1]} in one folder")

    heading("By the size of the tree")
    caption = (
        f"A folder has {PER_FOLDER} files, and a commit changes {CHANGED_FILES}. "
        "A review is a whole `run`, by a script that finds nothing."
    )
    table(caption, "Work", *sizes)
    small, tenth, large, _ = each
    for name in small:
        row(name, *(costs[name] for costs in each))
    for size, costs in zip(sizes[2:], each[2:], strict=True):
        yield Figure(Target.HOOK, costs[COMMIT] / costs[EMPTY_COMMIT], size)
    for name, case in ((NEXT_REVIEW, "after a pause"), (BACK_TO_BACK, "with no pause")):
        yield Figure(Target.CHECKOUT, large[name] / small[name], case)
    for name in HELD_TO_GROWTH:
        yield from growth(f"{name}, by files", tenth[name], large[name])
    yield from duplicates.report(dict(zip(sizes, decisions, strict=True)), held=sizes[2:])
