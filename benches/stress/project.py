"""The project that the trials review, and questions about its ledger."""

from __future__ import annotations

from typing import Any

from benches.scratch import Home, Repo

CODE = "".join(f"def step_{n}(order):\n    return charge(order, {n})\n" for n in range(20))


def make_origin(home: Home) -> Repo:
    """A bare repository with one commit."""
    seed = home.init("seed")
    seed.write({"pay.py": CODE})
    seed.commit()
    return clone(seed, "origin.git", "--bare")


def clone(repo: Repo, name: str, *options: str) -> Repo:
    return repo.home.clone(repo.url, name, *options)


def findings(number: int) -> list[dict[str, Any]]:
    """A report that differs from that of any other number."""
    step = number % 20
    title = f"Step {step} can charge twice"
    return [{"title": title, "body": f"Case {number}", "path": "pay.py", "line": 2 * step + 2}]


def run_ids(repo: Repo) -> set[str]:
    return {run["run"] for run in repo.review("runs", "--limit", "1000000")}


def heads(repo: Repo) -> list[str]:
    return repo.git("for-each-ref", "--format=%(objectname)", "refs/reviews").split()
