"""Deciding that a rewritten commit is a duplicate. `duplicate.rs` times the decision alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from benches.scratch import Repo, require

from . import inputs
from .bench import Bench
from .tables import Figure, Target, row, table
from .timing import Cost, median, medians, settle, timed, timed_review

CAPTION = (
    "A reviewed commit of five 100-line files is rewritten. Deciding that it is a duplicate, and\n"
    "opening the repository, settings and ledger before that, are timed inside a new process.\n"
    "The baseline is `git diff-tree -p HEAD | git patch-id`, less the start of a shell. The whole\n"
    "`run` also starts a worker and stores the duplicate."
)


@dataclass(frozen=True)
class Decision:
    opening: Cost
    deciding: Cost
    baseline: Cost
    whole_run: Cost


def _commit(repo: Repo, files: dict[str, str]) -> None:
    repo.write(files)
    repo.git("update-index", "--add", *files)
    repo.git("commit", "-q", "-m", "Edit")


def _rebase_over(repo: Repo, names: list[str]) -> None:
    """A teammate adds a line at the end of each file."""
    repo.git("checkout", "-q", "main")
    _commit(repo, {name: (repo.path / name).read_text() + "more = 1\n" for name in names})
    repo.git("rebase", "-q", "main", "feat")


def _time(bench: Bench, repo: Repo) -> Decision:
    openings: list[Cost] = []

    def decide() -> Cost:
        microseconds = repo.run(str(bench.examples / "duplicate")).split()
        opening, deciding = (Cost(int(it) / 1e6) for it in microseconds)
        openings.append(opening)
        return deciding

    pipeline = partial(timed, repo, "sh", "-c", "git diff-tree -p HEAD | git patch-id")
    shell = partial(timed, repo, "sh", "-c", ":")
    deciding, piped, idle = medians(bench.sizes.reads, decide, pipeline, shell)
    whole_run = timed_review(repo, "run")
    require(repo.review("runs")[0]["status"] == "skipped", "a duplicate was reviewed again")
    settle(repo)
    return Decision(median(openings), deciding, piped - idle, whole_run)


def measure(bench: Bench, repo: Repo, names: list[str]) -> dict[str, Decision]:
    """The repository is on `feat`, has no hooks, and has a sampled reviewer beside `builtin`."""
    rng = bench.random()
    repo.review("reviewers", "remove", "builtin")
    files = {name: inputs.source(rng, 20) for name in names[1 :: len(names) // 5]}
    _commit(repo, files)
    repo.git("branch", "-f", "main", "feat")
    _commit(repo, {name: inputs.source(rng, 2) + text for name, text in files.items()})
    repo.review("run")
    settle(repo)
    rewrites: dict[str, Callable[[], object]] = {
        "reworded": partial(repo.git, "commit", "-q", "--amend", "-m", "Reworded"),
        "rebased over another file": partial(_rebase_over, repo, names[:1]),
        "rebased over the same files": partial(_rebase_over, repo, list(files)),
    }
    decisions = {}
    for name, rewrite in rewrites.items():
        rewrite()
        decisions[name] = _time(bench, repo)
    return decisions


def report(trees: dict[str, dict[str, Decision]], held: list[str]) -> Iterator[Figure]:
    """The trees in `held` are held to the target."""
    columns = ("Deciding", "Baseline", "Ratio", "Opening", "Ratio with it", "Whole `run`, once")
    table(CAPTION, "Tree", "Commit", *columns)
    for tree, decisions in trees.items():
        for rewrite, it in decisions.items():
            alone, both = it.deciding / it.baseline, (it.opening + it.deciding) / it.baseline
            row(tree, rewrite, it.deciding, it.baseline, alone, it.opening, both, it.whole_run)
            if tree in held:
                yield Figure(Target.DUPLICATE, alone, f"{tree}, {rewrite}")
