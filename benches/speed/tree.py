"""Commits, duplicates and checkouts, by the size of the tree."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benches.scratch import Repo, require

from . import inputs
from .bench import Bench
from .hooks import install_empty
from .tables import Figure, Target, growth, heading, row, table
from .timing import Cost, medians, settle, timed, timed_review, weighed_review

CHANGED_FILES = 5
PER_FOLDER = 50
REVIEW = ("run", "--reviewer", "model")

COMMIT, EMPTY_COMMIT = "`git commit` with our hook", "Its baseline: with an empty hook"
STATUS, GIT_STATUS = "`status`", "Its baseline: `git status`"
FIRST_REVIEW, NEXT_REVIEW = "The first review, which makes the checkout", "The next review"
LARGER_REVIEW = "The next review, of 100 files"
DIRTY_REVIEW, WHOLE_TREE = "`run --dirty`", "`run --tree` by `builtin`"
DUPLICATE_RUN = "`run` of a rebased commit, which stores a duplicate"
PATCH_ID = "Its baseline: `git diff-tree -p HEAD \\| git patch-id`"
HELD_TO_GROWTH = (STATUS, FIRST_REVIEW, NEXT_REVIEW, DIRTY_REVIEW, WHOLE_TREE, DUPLICATE_RUN)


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
    """A clone on the branch `feat`, whose commits change files that lie far apart."""

    def __init__(self, bench: Bench, name: str, files: int, per_folder: int) -> None:
        self.repo: Repo = bench.home.clone(_origin(bench, files, per_folder), name)
        self.rng, self.names = bench.random(), inputs.file_names(files, per_folder)
        self.repo.git("checkout", "-q", "-b", "feat")
        self.repo.review("init")

    def edit(self, files: int = CHANGED_FILES) -> None:
        names = self.rng.sample(self.names, files)
        inputs.edit(self.repo, self.rng, names)
        self.repo.git("update-index", *names)

    def commit(self, files: int = CHANGED_FILES) -> Cost:
        self.edit(files)
        cost = timed(self.repo, "git", "commit", "-q", "-m", "Edit")
        settle(self.repo)
        return cost

    def review_commit(self, files: int = CHANGED_FILES) -> Cost:
        self.commit(files)
        return timed_review(self.repo, *REVIEW)

    def review_dirty(self) -> Cost:
        self.edit()
        cost = timed_review(self.repo, *REVIEW, "--dirty")
        self.repo.git("commit", "-q", "-m", "Edit")
        return cost

    def start_anew(self) -> None:
        """Leaves `feat` with one reviewed commit."""
        self.repo.git("branch", "-f", "main", "feat")
        self.review_commit()

    def rebase(self) -> None:
        """Moves that commit over a teammate's new file."""
        self.repo.git("checkout", "-q", "main")
        self.repo.write({(name := f"new-{self.rng.random()}.py"): inputs.source(self.rng, 2)})
        self.repo.git("add", name)
        self.repo.git("commit", "-q", "-m", "Teammate")
        self.repo.git("rebase", "-q", "main", "feat")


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
    # With the hooks off, `run` itself does the review.
    tree.repo.review("uninstall")
    tree.repo.add_reviewer("model", "cat >/dev/null")
    costs = {FIRST_REVIEW: weighed_review(tree.repo, *REVIEW)}
    os.sync()
    [costs[NEXT_REVIEW]] = medians(bench.sizes.writes, tree.review_commit)
    [costs[LARGER_REVIEW]] = medians(bench.sizes.long, partial(tree.review_commit, 100))
    [costs[DIRTY_REVIEW]] = medians(bench.sizes.long, tree.review_dirty)
    whole = ("run", "--tree", "--force", "--reviewer", "builtin")
    [costs[WHOLE_TREE]] = medians(bench.sizes.long, partial(weighed_review, tree.repo, *whole))
    return costs


def _duplicates(bench: Bench, tree: Tree) -> dict[str, Cost]:
    tree.start_anew()
    run = partial(timed_review, tree.repo, *REVIEW)
    [stored] = medians(bench.sizes.long, run, before=tree.rebase)
    require(tree.repo.review("runs")[0]["status"] == "skipped", "a duplicate was reviewed again")
    patch_id = partial(timed, tree.repo, "sh", "-c", "git diff-tree -p HEAD | git patch-id")
    [baseline] = medians(bench.sizes.reads, patch_id)
    return {DUPLICATE_RUN: stored, PATCH_ID: baseline}


def _measure(bench: Bench, layout: tuple[int, int]) -> dict[str, Cost]:
    tree = Tree(bench, "tree", *layout)
    costs = _commits(bench, tree, layout) | _reviews(bench, tree) | _duplicates(bench, tree)
    tree.repo.review("uninstall")
    shutil.rmtree(tree.repo.path)
    return costs


def tree(bench: Bench) -> Iterator[Figure]:
    each = [_measure(bench, layout) for layout in _layouts(bench)]
    small, tenth, large, _ = each
    sizes = [f"{files:,} files" for files in bench.sizes.files]
    heading("By the size of the tree")
    caption = (
        f"A folder has {PER_FOLDER} files, and a commit changes {CHANGED_FILES}. "
        "The reviewer is a script that finds nothing."
    )
    table(caption, "Work", *sizes, f"{sizes[-1]} in one folder")
    for name in small:
        row(name, *(costs[name] for costs in each))
    yield Figure(Target.HOOK, large[COMMIT] / large[EMPTY_COMMIT], sizes[-1])
    yield Figure(Target.CHECKOUT, large[NEXT_REVIEW] / small[NEXT_REVIEW])
    for name in HELD_TO_GROWTH:
        yield from growth(f"{name}, by files", tenth[name], large[name])
