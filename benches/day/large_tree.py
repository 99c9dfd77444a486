"""Times the duplicate decision, and counts what a checkout writes, in a 50,000-file tree.

Usage: python3 benches/day/large_tree.py BINARY
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from scratch import Scratch

ROUNDS = 40
# Files, and how many of them share a folder.
SHAPES = [(100, 100), (50_000, 100), (50_000, 50_000)]


def milliseconds(*actions: Callable[[], object]) -> list[float]:
    """The median time of each action. They take turns, so that all see the same load."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(ROUNDS):
        for action, taken in zip(actions, times, strict=True):
            start = time.perf_counter()
            action()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) * 1000 for taken in times]


def import_commit(repo: Scratch, branch: str, parent: str | None, files: dict[str, str]) -> None:
    stream = [f"commit refs/heads/{branch}\ncommitter A <a@example.invalid> now\ndata 1\n.\n"]
    stream += [f"from {parent}^0\n"] if parent else []
    stream += [f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()]
    repo.git("fast-import", "--quiet", "--force", "--date-format=now", stdin="".join(stream))


def modified(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.py")}


def measure(repo: Scratch, size: int, per_folder: int) -> None:
    paths = [f"d{number // per_folder}/f{number}.py" for number in range(size)]
    five = paths[1 :: size // 5]
    import_commit(repo, "main", None, {path: f"x = {path!r}\n" for path in paths})
    import_commit(repo, "feat", "main", dict.fromkeys(five, "x = 1\n"))
    repo.git("symbolic-ref", "HEAD", "refs/heads/feat")
    repo.add_reviewer("cat >/dev/null")
    repo.review("run")

    # The same change on a newer base, which has no row of its own yet.
    import_commit(repo, "main", "main", {paths[0]: "x = 2\n"})
    import_commit(repo, "feat", "main", dict.fromkeys(five, "x = 1\n"))
    binary = str(repo.binary)
    decision, baseline, shell = milliseconds(
        lambda: repo.run("sh", "-c", '"$0" --json | grep -q \'"state":"current"\'', binary),
        lambda: repo.run("sh", "-c", "git diff-tree -p HEAD | git patch-id"),
        lambda: repo.run("sh", "-c", "true | grep -c x", codes=(1,)),
    )

    import_commit(repo, "feat", "feat", dict.fromkeys(five, "x = 3\n"))
    before = modified(repo.home)
    start = time.perf_counter()
    repo.review("run")
    review = (time.perf_counter() - start) * 1000
    written = len(modified(repo.home).items() - before.items())
    times = (f"{it:.1f}" for it in (decision - shell, baseline - shell, review))
    print(size, per_folder, *times, written, sep="\t", flush=True)


def main() -> None:
    print("files\tper folder\tstatus ms\tpatch-id ms\tnext review ms\tfiles written")
    for size, per_folder in SHAPES:
        with tempfile.TemporaryDirectory() as root:
            measure(Scratch.create(Path(sys.argv[1]), Path(root)), size, per_folder)


if __name__ == "__main__":
    main()
