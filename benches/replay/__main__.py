"""Replay real history, and score how git-review follows findings through it.

An analyzer's findings at the first commit are imported once as a model's, and every later report
of that model is empty. The analyzer's later output says which still exist. Its reports are also
imported as a linter's, to count zombies: listed threads that it no longer reports.
"""

from __future__ import annotations

import argparse
import json
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benches.replay import oracle
from benches.replay.analyzers import Analyzer, parse
from benches.replay.oracle import Finding, Truth
from benches.scratch import Failure, Home, Repo

Json = dict[str, Any]
TABLE = tomllib.loads(Path(__file__).with_name("projects.toml").read_text())
COMMITS = 120
FOLLOWED = 600
# The list is compared with the report at every so many commits.
ZOMBIES_EVERY = 10


def clone(home: Home, project: Json, cache: Path) -> Repo:
    source = cache / project["repository"].replace("/", "+")
    if not source.exists():
        url = f"https://github.com/{project['repository']}"
        Repo(home, cache).git("clone", "-q", "--bare", url, source.name)
    return home.clone(source, "repo", "--shared", "--no-checkout")


def history(repo: Repo, last: str, analyzer: Analyzer, cache: Path) -> Iterator[tuple[str, str]]:
    """Checks out each commit in turn, and gives its id and the analyzer's report."""
    walk = ("--first-parent", "--reverse", f"--max-count={COMMITS + 1}", last)
    for commit in repo.git("rev-list", *walk).split():
        repo.git("checkout", "-q", "-f", "-B", "replay", commit)
        yield commit, analyzer.report(repo, cache / f"{analyzer.name}-{commit}.sarif")


def tell(repo: Repo, reviewer: str, findings: list[Finding]) -> list[Json]:
    """Imports findings as a model's prose, and returns its threads in the first report's order."""
    advice = "This can hide a bug, and should be fixed before merging."
    prose = [
        {"title": it.message, "body": f"{it.message.rstrip('.')}. {advice}"}
        | {"path": it.path, "line": it.line}
        for it in findings
    ]
    repo.record(reviewer, prose)
    threads = repo.review("findings", "--all", "--reviewer", reviewer)
    return sorted(threads, key=lambda it: int(it["finding"][1:]))


def outcome(truth: Truth, thread: Json) -> str:
    if not isinstance(truth, Finding):
        return f"{truth}, {thread['state']}"
    if thread["state"] == "resolved":
        return "live, resolved"
    is_right = (thread["path"], thread["line"]) == (truth.path, truth.line)
    return "live, at the right line" if is_right else f"live, elsewhere and {thread['state']}"


def as_model(repo: Repo, steps: Iterator[tuple[str, str]], rules: str) -> Json:
    previous, sarif = next(steps)
    findings = parse(repo, sarif)
    seeds = oracle.choose(findings, rules, FOLLOWED)
    truths: list[Truth] = list(seeds)
    tell(repo, "jump", seeds)
    stepped = tell(repo, "steps", seeds)
    resolved_while_live = dict[int, str]()
    for commit, sarif in steps:
        earlier, findings = findings, parse(repo, sarif)
        muted = oracle.silenced_files(repo.git("diff", "-M", "-l0", "-w", "-U0", previous, commit))
        fates = oracle.link(earlier, findings, muted)
        truths = [fates[it] if isinstance(it, Finding) else it for it in truths]
        stepped, previous = tell(repo, "steps", []), commit
        for at, (truth, thread) in enumerate(zip(truths, stepped, strict=True)):
            if isinstance(truth, Finding) and thread["state"] == "resolved":
                resolved_while_live.setdefault(at, f"{seeds[at].path}:{seeds[at].line} at {commit}")
    jumped = tell(repo, "jump", [])

    def place(it: Truth) -> str:
        return f"{it.path}:{it.line}" if isinstance(it, Finding) else it

    return {
        "in steps": dict(Counter(map(outcome, truths, stepped))),
        "in one jump": dict(Counter(map(outcome, truths, jumped))),
        "resolved while live, at any step": list(resolved_while_live.values()),
        "to read": [
            f"{way}: {place(seed)} is {place(truth)}, {it['state']} at {it['path']}:{it['line']}"
            for seed, truth, step, jump in zip(seeds, truths, stepped, jumped, strict=True)
            for way, it in (("steps", step), ("jump", jump))
            if outcome(truth, it).startswith(("live, resolved", "live, elsewhere"))
            or (truth == "fixed" and step["state"] == "resolved" != it["state"])
        ],
    }


def as_linter(repo: Repo, steps: Iterator[tuple[str, str]], name: str) -> Json:
    counts, zombies = list[tuple[int, int]](), list[str]()
    for number, (commit, sarif) in enumerate(steps):
        repo.review("import", "-", "--reviewer", name, "--exhaustive", stdin=sarif, exits=(0, 3))
        if number % ZOMBIES_EVERY == 0:
            listed = repo.review("findings", "--reviewer", name)
            extra = Counter((it["path"], it["rule"]) for it in listed)
            extra -= Counter((it.path, it.rule) for it in parse(repo, sarif))
            counts.append((extra.total(), len(listed)))
            zombies += [
                f"{commit[:10]}: {n} of {rule} in {path}" for (path, rule), n in extra.items()
            ]
    worst = max(counts, key=lambda it: it[0] / max(it[1], 1))
    return {"zombies of listed": {"at the end": counts[-1], "at worst": worst}, "to read": zombies}


def replay(args: argparse.Namespace, name: str, role: str) -> Json:
    project = TABLE["projects"][name]
    analyzer = Analyzer(project["analyzer"], **TABLE["analyzers"][project["analyzer"]])
    if role == "model" and analyzer.follow is None:
        return {}
    with Home.temporary(args.binary) as home:
        repo = clone(home, project, args.cache)
        steps = history(repo, project["last"], analyzer, args.cache)
        if role == "model":
            return as_model(repo, steps, analyzer.follow or "")
        return as_linter(repo, steps, analyzer.name.removesuffix("-own"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the git-review executable")
    parser.add_argument("projects", nargs="*", help=f"of {', '.join(TABLE['projects'])}")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for clones and reports")
    parser.add_argument("--only", choices=("model", "linter"), help="leave the other role out")
    parser.add_argument("--show", action="store_true", help="list the findings that went wrong")
    args = parser.parse_args()
    args.cache = args.cache.resolve()
    args.cache.mkdir(parents=True, exist_ok=True)
    for name in args.projects or TABLE["projects"]:
        for role in [args.only] if args.only else ["model", "linter"]:
            if result := replay(args, name, role):
                to_read = result.pop("to read")
                print(name, role, json.dumps(result, sort_keys=True), flush=True)
                for line in to_read if args.show else []:
                    print(" ", line, flush=True)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(str(failure))
