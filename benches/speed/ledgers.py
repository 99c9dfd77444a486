"""Long ledgers: a team's merged pull requests, and a generated one of many runs."""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from random import Random

from benches.scratch import Repo

from .timing import Bench, Cost, once, row, table, timed

FILES = 200
OPEN = 10
# On a new branch, a commit whose line `../report.json` is about.
BRANCH = """git checkout -q main; git checkout -q -b "b$$"
echo "v_$$ = eval(x)" >m0.py; git commit -qam Edit"""
REVIEWED_BRANCH = f"{BRANCH}; git-review import ../report.json --reviewer model"
MERGED = f"""{REVIEWED_BRANCH}; git checkout -q -b "c$$" main
echo "w_$$ = eval(x)" >m1.py; git commit -qam Edit
sed s/m0/m1/ ../report.json | git-review import - --reviewer model; git merge -q -m Merge "b$$"
"""


def _merge_pull_request(repo: Repo, number: int) -> None:
    """It brings a defect, and deletes an older one. Every other one is squashed."""
    branch, path = f"pull-{number}", f"m{number % FILES}.py"
    repo.git("checkout", "-q", "-b", branch, f"main~{min(number, 1)}")
    name, field, call, value = (Random(4 * number + it).randbytes(4).hex() for it in range(4))
    repo.write({path: f"def f{name}(v{value}):\n    return c{call}(v{value}.a{field})\n"})
    repo.write({f"m{(number - OPEN) % FILES}.py": ""})
    repo.git("commit", "-qam", branch)
    repo.record("model", [{"title": f"`a{field}` is not checked", "path": path, "line": 2}])
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-commit", "--squash" if number % 2 else "--no-ff", branch)
    repo.git("commit", "-qm", f"Merge {branch}")
    repo.git("branch", "-qD", branch)
    repo.record("model", [])


def _team(bench: Bench, pulls: int) -> Repo:
    name = f"team-{pulls}"
    if not (bench.cache / name).exists():
        repo = bench.home.init(name)
        repo.write({f"m{number}.py": "" for number in range(FILES)})
        repo.commit("Start")
        for number in range(pulls):
            _merge_pull_request(repo, number)
            if number % 500 == 499:
                repo.git("gc", "-q")
        repo.git("gc", "-q")
        shutil.move(repo.path, bench.cache / name)
    shutil.copytree(bench.cache / name, bench.home.path / name)
    return Repo(bench.home, bench.home.path / name)


def _team_costs(repo: Repo) -> dict[str, Cost]:
    report = {"findings": [{"title": "A value is evaluated", "path": "m0.py", "line": 1}]}
    (repo.home.path / "report.json").write_text(json.dumps(report))
    repo.run("sh", "-c", REVIEWED_BRANCH)
    return {
        "`status` on a branch": timed(repo, "git-review status", runs=41),
        "`check`": timed(repo, "git-review check", runs=41),
        "`import`": timed(repo, "git-review import ../report.json --reviewer model", BRANCH),
        "A join at a merge": timed(repo, "git-review reconcile", MERGED),
    }


def team(bench: Bench) -> None:
    sizes = (50, 500 if bench.is_small else 5_000)
    few, many = (_team_costs(_team(bench, pulls)) for pulls in sizes)
    table("Merged pull requests", "Work", *(f"{it:,}" for it in sizes), "Ratio")
    for work, cost in few.items():
        row(work, cost, many[work], f"{many[work].seconds / cost.seconds:.2f}")


def runs(bench: Bench) -> None:
    """`stress/grow.rs` says what is in the ledger."""
    count = 10_000 if bench.is_small else 100_000
    source = bench.cache / f"runs-{count}"
    if not source.exists():
        grow = Path(bench.home.binary).parent / "examples/grow"
        Repo(bench.home, bench.cache).run(str(grow), source.name, str(count))
        shutil.rmtree(source / ".git/review")
    repo = Repo(bench.home, Path(shutil.copytree(source, bench.home.path / "runs")))
    remote = bench.home.clone(repo.url, "remote.git", "--bare")
    repo.git("remote", "add", "--fetch", "origin", remote.url)
    table(f"A ledger of {count:,} runs", "Work", "Time", "Memory")
    commands = ("status", "findings --all", "stats", "doctor", "sync origin")
    names = {"status": "Building the index", "sync origin": "The first `sync`"}
    for command in commands:
        cost = once(repo, f"git-review {command}")
        row(names.get(command, f"`{command}`"), cost, f"{cost.megabytes:.0f} MB")
