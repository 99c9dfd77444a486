"""Every hook, through the git command that fires it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benches.scratch import Repo, require

from .bench import Bench
from .project import Project
from .tables import Figure, Target, heading, row, table
from .timing import Cost, medians, settle, timed

HOOKS = {script.name for script in (Path(__file__).parents[2] / "hooks").iterdir()}


@dataclass(frozen=True)
class Case:
    hook: str
    command: str
    prepare: Callable[[Project], None]
    init_options: tuple[str, ...] = ()


def _commit_elsewhere(project: Project, start: str = "feat") -> None:
    """Leaves an unreviewed commit on the branch `other`, and as a mail."""
    repo = project.repo
    repo.git("checkout", "-q", "-b", "other", start)
    project.commit_unseen()
    (repo.home.path / "mail").write_text(repo.git("format-patch", "-1", "--stdout"))
    repo.git("checkout", "-q", "feat")


def _move_main(project: Project) -> None:
    _commit_elsewhere(project, "main")
    project.repo.git("branch", "-f", "main", "other")


def _commit_reviewed(project: Project) -> None:
    project.commit_unseen()
    project.repo.review("run")


def _stage(project: Project) -> None:
    project.edit()
    project.repo.git("add", "--update")


COMMIT = Case("post-commit", "commit -qm Edit", _stage)
CASES = [
    COMMIT,
    Case("post-rewrite", "commit -qm Edit --amend", _stage),
    Case("post-rewrite", "rebase -q main", _move_main),
    Case("post-merge", "merge -q --no-ff -m Merge other", _commit_elsewhere),
    Case("post-applypatch", "am -q ../mail", _commit_elsewhere),
    Case("pre-push", "push -q", _commit_reviewed, ("--gate",)),
    Case("pre-push", "push -q", _commit_reviewed, ("--remote", "origin")),
]


def install_empty(repo: Repo, hooks: set[str]) -> None:
    """Puts scripts that do nothing in place of ours."""
    repo.review("uninstall")
    for hook in hooks:
        script = repo.path / ".git/hooks" / hook
        script.write_text("#!/bin/sh\n")
        script.chmod(0o755)


def _trial(project: Project, case: Case, is_ours: bool) -> Cost:
    repo = project.repo
    project.checkpoint.restore()
    if not is_ours:
        install_empty(repo, HOOKS)
    elif case.init_options:
        repo.review("init", *case.init_options)
    case.prepare(project)
    os.sync()
    cost = timed(repo, "git", *case.command.split())
    settle(repo)
    if is_ours:
        # This fails unless HEAD was reviewed.
        repo.review("check")
    return cost


def hooks(bench: Bench) -> Iterator[Figure]:
    ours, empty = Project(bench, "our-hooks"), Project(bench, "empty-hooks")
    heading("Hooks")
    caption = "Each time is that of the whole git command, in a repository of 100 files."
    table(caption, "Hook", "Command", "Empty hooks", "Our hooks", "Ratio")
    for case in CASES:
        rounds = bench.sizes.reads if case is COMMIT else bench.sizes.writes
        trials = partial(_trial, empty, case, False), partial(_trial, ours, case, True)
        baseline, cost = medians(rounds, *trials)
        hook = case.hook + (f", after `init {case.init_options[0]}`" if case.init_options else "")
        row(hook, f"`git {case.command}`", baseline, cost, cost / baseline)
        if case is COMMIT:
            yield Figure(Target.HOOK, cost / baseline, "100 files")
    missing = HOOKS - {case.hook for case in CASES}
    require(not missing, f"these hooks are not timed: {missing}")
