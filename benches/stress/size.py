"""What a further run costs: loose, pushed, and after `git gc`."""

from __future__ import annotations

import subprocess
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from random import Random

from benches.scratch import Repo, require

from .project import clone, heads

LICENCE = (Path(__file__).parents[2] / "LICENSE-APACHE").read_text()
# An address that leaves one file and turns up in another looks like code that has moved.
WORDS = [word for word in LICENCE.split() if "://" not in word]
# What an object takes in a pack's index and reverse index.
INDEX_BYTES = 32
STEADY_RELATIONS = {"new": 8, "resolved": 8, "carried": 32}


def _stored(repo: Repo) -> int:
    objects = repo.git("rev-list", "--objects", "--no-object-names", "--glob=refs/reviews/*")
    sizes = repo.git("cat-file", "--batch-check=%(objectsize:disk)", stdin=objects)
    return sum(int(size) + INDEX_BYTES for size in sizes.split())


def _pushed(repo: Repo, origin: Repo) -> int:
    """Syncs, and returns the size of the pack that git sends for what was new."""
    repo.git("push", "-q")
    before = heads(origin)
    repo.review("sync")
    wanted = "".join([*(f"{it}\n" for it in heads(origin)), *(f"^{it}\n" for it in before)])
    command = ["git", "pack-objects", "-q", "--revs", "--thin", "--delta-base-offset", "--stdout"]
    return len(subprocess.check_output(command, cwd=repo.path, input=wanted.encode()))


def _measure(name: str, repo: Repo, origin: Repo, step: Callable[[int], None], runs: int) -> str:
    step(0)
    _pushed(repo, origin)
    for it in (repo, origin):
        it.git("gc", "-q")
    before, remote_before = _stored(repo), _stored(origin)
    loose = pushed = 0
    for number in range(1, runs + 1):
        stored = _stored(repo)
        step(number)
        loose += _stored(repo) - stored
        pushed += _pushed(repo, origin)
    for it in (repo, origin):
        it.git("gc", "-q")
    here, there = _stored(repo) - before, _stored(origin) - remote_before
    return (
        f"{name}, bytes per run over {runs}: {loose // runs:,} loose, {pushed // runs:,} pushed, "
        f"{here // runs:,} after gc in the clone and {there // runs:,} on the remote"
    )


def model(origin: Repo, random: Random, scale: float) -> str:
    """Eight new findings of 68 words, each with an excerpt. Those of five runs ago resolve."""
    repo = clone(origin, "model")

    def words(count: int) -> str:
        return " ".join(random.choices(WORDS, k=count))

    def step(number: int) -> None:
        path = f"src/module{number}.py"
        repo.path.joinpath(f"src/module{number - 5}.py").unlink(missing_ok=True)
        # Code that is like the deleted file's would leave its threads uncertain.
        code = (f"    v{random.getrandbits(12)} = call{number}({words(3)!r})\n" for _ in range(80))
        repo.write({path: "".join(code)})
        repo.commit()
        lines = range(5, 77, 9)
        found = [{"title": words(8), "body": words(60), "path": path, "line": n} for n in lines]
        entries = repo.review("reconcile", repo.record("model", found))["entries"]
        relations = Counter(entry["relation"] for entry in entries)
        require(number < 5 or relations == STEADY_RELATIONS, f"run {number} has {relations}")

    return _measure("model", repo, origin, step, max(1, int(50 * scale)))


def linter(origin: Repo, random: Random, scale: float) -> str:
    """10,000 findings in 500 files. Each run has five fixed and five new, in ten files."""
    repo = clone(origin, "linter")
    files = {f"src/f{n:03}.py": [f"module_{n}_{k}" for k in range(20)] for n in range(500)}

    def step(number: int) -> None:
        changed = random.sample(sorted(files), 10)
        for path in changed[:5]:
            files[path].pop(random.randrange(len(files[path])))
        for path in changed[5:]:
            files[path].insert(0, f"added_{number}")
        repo.write({path: "".join(f"import {it}\n" for it in files[path]) for path in files})
        repo.commit()
        found = [
            {"title": f"`{name}` imported but unused", "rule": "F401", "path": path, "line": line}
            for path, names in files.items()
            for line, name in enumerate(names, 1)
        ]
        repo.record("lint", found, "--exhaustive")

    return _measure("linter", repo, origin, step, max(1, int(20 * scale)))
