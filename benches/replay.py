"""Replay a project's real history with a real analyzer, and print what the judgments said.

Real history has no ground truth, so with --show this lists the entries for a reader to check.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benches.scratch import Failure, Home, Repo

Json = dict[str, Any]
SHELL_SCRIPT = re.compile(rb"#!.*\b(ba|da)?sh\b")


def oxlint(repo: Repo, _cache: Path) -> Json:
    """Several of oxlint's rule groups, whatever the project's own settings."""
    settings = repo.home.path / "oxlint.json"
    groups = {"correctness": "warn", "suspicious": "warn", "pedantic": "warn", "perf": "warn"}
    settings.write_text(json.dumps({"categories": groups}))
    options = ("--config", str(settings), "--disable-nested-config", "--no-ignore")
    sources = ("*.js", "*.ts", "*.mjs", "*.cjs", ":!dist", ":!*.min.js")
    files = repo.git("ls-files", "-z", "--", *sources).split("\0")[:-1]
    log = repo.run("oxlint", *options, "--format", "sarif", *files, exits=(0, 1))
    return dict(json.loads(log))


def ruff(repo: Repo, _cache: Path) -> Json:
    """All of ruff's rules but those that fire on nearly every function."""
    options = ("--isolated", "--no-cache", "--select=ALL", "--ignore=D,COM,S101,ANN")
    log = repo.run("ruff", "check", *options, "--output-format=sarif", exits=(0, 1))
    return dict(json.loads(log.replace(f"{repo.url}/", "")))


def tracked_files(repo: Repo) -> dict[str, str]:
    """The blob of each regular file, by path."""
    entries = repo.git("ls-files", "--stage", "-z").split("\0")[:-1]
    fields = (entry.split("\t") for entry in entries)
    return {path: about.split()[1] for about, path in fields if about.startswith("100")}


def shellcheck(repo: Repo, cache: Path) -> Json:
    """All of ShellCheck's checks. It is slow, so each version of a file is checked once."""
    comments = []
    for path, blob in tracked_files(repo).items():
        if path.endswith((".sh", ".bash")) or SHELL_SCRIPT.match((repo.path / path).read_bytes()):
            checked = cache / f"{blob}.json"
            if not checked.exists():
                options = ("--norc", "--shell=bash", "--enable=all", "--format=json1")
                checked.write_text(repo.run("shellcheck", *options, path, exits=(0, 1)))
            comments += [c | {"file": path} for c in json.loads(checked.read_text())["comments"]]
    return {"comments": comments}


def rubocop(repo: Repo, cache: Path) -> Json:
    """RuboCop's default rules on `lib/`, as rdjson. Each version of a file is checked once."""
    sources = {
        path: cache / f"{blob}.json"
        for path, blob in tracked_files(repo).items()
        if path.startswith("lib/") and path.endswith(".rb")
    }
    if unchecked := [path for path, checked in sources.items() if not checked.exists()]:
        options = ("--force-default-config", "--cache=false", "--format=json")
        for file in json.loads(repo.run("rubocop", *options, *unchecked, exits=(0, 1)))["files"]:
            sources[file["path"]].write_text(json.dumps(file["offenses"]))
    diagnostics = [
        diagnostic(path, offense)
        for path, checked in sources.items()
        for offense in json.loads(checked.read_text())
    ]
    return {"source": {"name": "rubocop"}, "diagnostics": diagnostics}


def diagnostic(path: str, offense: Json) -> Json:
    at = offense["location"]
    start = {"line": at["start_line"], "column": at["start_column"]}
    end = {"line": at["last_line"], "column": at["last_column"] + 1}
    return {
        "message": offense["message"],
        "code": {"value": offense["cop_name"]},
        "location": {"path": path, "range": {"start": start, "end": end}},
    }


ANALYZERS: dict[str, Callable[[Repo, Path], Json]] = {
    "oxlint": oxlint,
    "rubocop": rubocop,
    "ruff": ruff,
    "shellcheck": shellcheck,
}


def describe(side: Json | None) -> str:
    if not side:
        return "-"
    excerpt = side["excerpt"] or {"lines": "", "lead": 0}
    code = excerpt["lines"].split("\n")[excerpt["lead"]].strip()
    return f"{side['path']}:{side['line']}  {side['title'][:60]}  | {code[:100]}"


def show(commit: str, entry: Json) -> None:
    kinds = ", ".join(it["kind"] for it in entry["evidence"] if it["kind"] != "code-hashes")
    print(f"{commit[:8]} {entry['relation']} ({kinds})")
    print(f"    was {describe(entry.get('before'))}\n    now {describe(entry.get('after'))}")


def replay(args: argparse.Namespace, repo: Repo) -> Counter[str]:
    """Counts the entries of each relation, but an uncertain thread only once."""
    counts, doubted = Counter[str](), set[str]()
    walk = ("--first-parent", "--reverse", f"--max-count={args.commits + 1}", args.last)
    for number, commit in enumerate(repo.git("rev-list", *walk).split()):
        repo.git("checkout", "--quiet", "--force", "-B", "replay", commit)
        report = args.cache.resolve() / f"{commit}.json"
        if not report.exists():
            report.write_text(json.dumps(ANALYZERS[args.analyzer](repo, args.cache)))
        options = ("--reviewer", args.analyzer, "--exhaustive")
        run = repo.review("import", str(report), *options, exits=(0, 3))["run"]
        for entry in repo.review("reconcile", run)["entries"] if number else []:
            if entry["relation"] == "uncertain":
                doubted.add(entry["thread"])
            else:
                counts[entry["relation"]] += 1
            if entry["relation"] in args.show and ("before" in entry or "after" in entry):
                show(commit, entry)
    counts["threads that became uncertain"] = len(doubted)
    counts["threads at the end"] = len(repo.review("findings"))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the git-review executable")
    parser.add_argument("repository", help="a URL or an absolute path to clone")
    parser.add_argument("--analyzer", required=True, choices=ANALYZERS, help="must be on PATH")
    parser.add_argument("--last", default="HEAD", help="the last commit to replay")
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("--cache", type=Path, required=True, help="keeps the analyzer's reports")
    parser.add_argument("--show", nargs="*", default=[], metavar="RELATION")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    try:
        with Home.temporary(args.binary) as home:
            counts = replay(args, home.clone(args.repository, "repo"))
    except Failure as failure:
        sys.exit(str(failure))
    for what, count in sorted(counts.items()):
        print(f"{count:>9}  {what}")


if __name__ == "__main__":
    main()
