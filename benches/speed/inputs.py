"""Seeded source trees, and the reports that a linter would make of them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

from benches.scratch import Repo

WORDS = [
    "batch", "bucket", "budget", "cursor", "entry", "handle", "ledger", "limit", "marker", "origin",
    "payload", "policy", "quota", "record", "scope", "shard", "ticket", "window", "frame", "route",
]  # fmt: skip
RULES = {"eval(": "X101", "print(": "X201", "assert ": "X301", "open(": "X401"}


def source(rng: Random, findings: int) -> str:
    """A file of functions, with two findings in each ten lines."""

    def name() -> str:
        return f"{rng.choice(WORDS)}_{rng.choice(WORDS)}"

    def flagged(a: str, b: str) -> str:
        return rng.choice([f"eval({a}, {b})", f"print({a})", f"assert {a} < {b}", f"open({a})"])

    parts = []
    for _ in range(max(findings // 2, 1)):
        a, b, c = name(), name(), name()
        parts.append(
            f"def {name()}_{rng.randrange(1000)}({a}, {b}):\n"
            f"    {c} = {a} + {rng.randrange(100)}\n"
            f"    {flagged(a, c)}\n"
            f"    for {name()} in {b}:\n"
            f'        {c} += len("{name()}")\n'
            f"    if {c} > {rng.randrange(1000)}:\n"
            f"        {flagged(b, c)}\n"
            f"    return {c}\n\n\n"
        )
    return "".join(parts)


def file_names(files: int, per_folder: int = 50) -> list[str]:
    folders = (n // per_folder for n in range(files))
    return [f"src/p{folder // 50}/q{folder}/m{n}.py" for n, folder in enumerate(folders)]


def import_tree(repo: Repo, rng: Random, names: list[str], findings_each: int) -> None:
    """Makes the first commit of `main`, without writing a file."""
    stream = ["commit refs/heads/main\ncommitter A <a@example.invalid> now\ndata 5\nStart\n"]
    for name in names:
        text = source(rng, findings_each)
        stream.append(f"M 644 inline {name}\ndata {len(text)}\n{text}\n")
    repo.git("fast-import", "--quiet", "--date-format=now", stdin="".join(stream))


def fill(repo: Repo, rng: Random, files: int, findings_each: int) -> list[str]:
    """Makes the first commit, checks it out, and returns the names of its files."""
    names = file_names(files)
    import_tree(repo, rng, names, findings_each)
    repo.git("reset", "-q", "--hard")
    return names


def edit(repo: Repo, rng: Random, names: Iterable[str]) -> None:
    """In each file, fixes one finding and inserts a function, which shifts the others."""
    for name in names:
        lines = (repo.path / name).read_text().splitlines(keepends=True)
        flagged = [n for n, line in enumerate(lines) if any(mark in line for mark in RULES)]
        at = rng.choice(flagged)
        lines[at] = lines[at][: len(lines[at]) - len(lines[at].lstrip())] + "pass\n"
        repo.write({name: source(rng, 2) + "".join(lines)})


def _results(repo: Repo) -> Iterator[str]:
    for file in sorted(repo.path.glob("src/**/*.py")):
        for number, line in enumerate(file.read_text().splitlines(), 1):
            for mark, rule in RULES.items():
                if (column := line.find(mark)) >= 0:
                    region = {"startLine": number, "startColumn": column + 1}
                    region |= {"endLine": number, "endColumn": len(line) + 1}
                    place = {"artifactLocation": {"uri": file.as_uri()}, "region": region}
                    message = {"text": f"Use of `{mark[:-1]}` found"}
                    result = {"ruleId": rule, "level": "warning", "message": message}
                    yield json.dumps(result | {"locations": [{"physicalLocation": place}]})


def lint(repo: Repo) -> Path:
    """Writes a SARIF log of the work tree. It is streamed, as it can hold 500,000 results."""
    report = repo.home.path / "report.sarif"
    with report.open("w") as out:
        out.write('{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"lint"}},"results":[')
        for number, result in enumerate(_results(repo)):
            out.write(("," if number else "") + result)
        out.write("]}]}")
    return report
