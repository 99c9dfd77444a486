#!/usr/bin/env python3
"""Replay a project's real history with a real analyzer, and print what the judgments said.

Real history has no ground truth, so with --show this lists the entries for a reader to check.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]
SHELL_SCRIPT = re.compile(rb"#!.*\b(ba|da)?sh\b")


def run(repo: Path, *command: str, stdin: str = "", exits: tuple[int, ...] = (0,)) -> str:
    env = {"PATH": os.environ["PATH"], "HOME": str(repo.parent), "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(
        command, cwd=repo, env=env, input=stdin, capture_output=True, text=True, check=False
    )
    if done.returncode not in exits:
        sys.exit(f"{' '.join(command)}: exit {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def oxlint(repo: Path, _cache: Path) -> Json:
    """Several of oxlint's rule groups, whatever the project's own settings."""
    settings = repo.parent / "oxlint.json"
    groups = {"correctness": "warn", "suspicious": "warn", "pedantic": "warn", "perf": "warn"}
    settings.write_text(json.dumps({"categories": groups}))
    options = ("--config", str(settings), "--disable-nested-config", "--no-ignore")
    sources = ("*.js", "*.ts", "*.mjs", "*.cjs", ":!dist", ":!*.min.js")
    files = run(repo, "git", "ls-files", "-z", "--", *sources).split("\0")[:-1]
    log = run(repo, "oxlint", *options, "--format", "sarif", *files, exits=(0, 1))
    return dict(json.loads(log))


def tracked_files(repo: Path) -> dict[str, str]:
    """The blob of each regular file, by path."""
    entries = run(repo, "git", "ls-files", "--stage", "-z").split("\0")[:-1]
    fields = (entry.split("\t") for entry in entries)
    return {path: about.split()[1] for about, path in fields if about.startswith("100")}


def shellcheck(repo: Path, cache: Path) -> Json:
    """All of ShellCheck's checks. It is slow, so each version of a file is checked once."""
    comments = []
    for path, blob in tracked_files(repo).items():
        if path.endswith((".sh", ".bash")) or SHELL_SCRIPT.match((repo / path).read_bytes()):
            checked = cache / f"{blob}.json"
            if not checked.exists():
                options = ("--norc", "--shell=bash", "--enable=all", "--format=json1")
                checked.write_text(run(repo, "shellcheck", *options, path, exits=(0, 1)))
            comments += [c | {"file": path} for c in json.loads(checked.read_text())["comments"]]
    return {"comments": comments}


def rubocop(repo: Path, cache: Path) -> Json:
    """RuboCop's default rules on `lib/`, as rdjson. Each version of a file is checked once."""
    sources = {
        path: cache / f"{blob}.json"
        for path, blob in tracked_files(repo).items()
        if path.startswith("lib/") and path.endswith(".rb")
    }
    if unchecked := [path for path, checked in sources.items() if not checked.exists()]:
        options = ("--force-default-config", "--cache=false", "--format=json")
        for file in json.loads(run(repo, "rubocop", *options, *unchecked, exits=(0, 1)))["files"]:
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


ANALYZERS: dict[str, Callable[[Path, Path], Json]] = {
    "oxlint": oxlint,
    "rubocop": rubocop,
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


def replay(args: argparse.Namespace, repo: Path) -> Counter[str]:
    binary, counts = str(args.binary.resolve()), Counter[str]()
    walk = ("--first-parent", "--reverse", f"--max-count={args.commits + 1}", args.last)
    for number, commit in enumerate(run(repo, "git", "rev-list", *walk).split()):
        run(repo, "git", "checkout", "--quiet", "--force", "-B", "replay", commit)
        report = args.cache.resolve() / f"{commit}.json"
        if not report.exists():
            report.write_text(json.dumps(ANALYZERS[args.analyzer](repo, args.cache)))
        options = ("--reviewer", args.analyzer, "--exhaustive", "--json")
        imported = json.loads(run(repo, binary, "import", str(report), *options, exits=(0, 3)))
        judgment = json.loads(run(repo, binary, "reconcile", imported["run"], "--json"))
        for entry in judgment["entries"] if number else []:
            counts[entry["relation"]] += 1
            if entry["relation"] in args.show and ("before" in entry or "after" in entry):
                show(commit, entry)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the git-review executable")
    parser.add_argument("repository", help="a path or URL to clone; it is left as it is")
    parser.add_argument("--analyzer", required=True, choices=ANALYZERS, help="must be on PATH")
    parser.add_argument("--last", default="HEAD", help="the last commit to replay")
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("--cache", type=Path, required=True, help="keeps the analyzer's reports")
    parser.add_argument("--show", nargs="*", default=[], metavar="RELATION")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        repo = Path(scratch).resolve() / "repo"
        subprocess.run(("git", "clone", "--quiet", args.repository, repo), check=True)
        for relation, count in sorted(replay(args, repo).items()):
            print(f"{count:>9}  {relation}")


if __name__ == "__main__":
    main()
