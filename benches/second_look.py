"""Replay real history with a judge, and score what `git review recheck` leaves on the list.

An analyzer's findings at the first commit are imported as those of two models, which say nothing
after that. At every commit, one has its threads rechecked by a judge that answers from the
analyzer's later output, and the other by a judge that always says `fixed`.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from benches.replay import oracle
from benches.replay.__main__ import FOLLOWED, TABLE, clone, history, tell
from benches.replay.analyzers import Analyzer, parse
from benches.replay.oracle import Finding, Truth
from benches.scratch import Failure, Home, Repo

Json = dict[str, Any]
# Strings that may span lines, then those strings and comments in which a quote opens nothing.
LONG = (r'""".*?"""', r"'''.*?'''", r"`[^`]*`")
OTHER = (r'"(?:\\.|[^"\\\n])*"', r"'(?:\\.|[^'\\\n])*'", r"(?://|#)[^\n]*", r"/\*.*?\*/")
LITERAL = re.compile("|".join(LONG + OTHER), re.DOTALL)
# It gives a verdict alone, and no place.
JUDGE = """import json, os, sys
truth = json.load(open(os.path.expanduser("~/truth.json")))
asked = [it["id"] for it in json.load(sys.stdin)["questions"]]
print(json.dumps({"verdicts": [{"thread": it, "verdict": truth.get(it, "fixed")} for it in asked]}))
"""


def set_judge(repo: Repo) -> None:
    (script := repo.home.path / "judge.py").write_text(JUDGE)
    command = json.dumps([sys.executable, "-I", "-S", str(script)])
    settings = f'judge = "judge"\n[reviewers.judge]\ncommand = {command}\npaid = false\n'
    repo.write({".git/reviews.toml": settings})


def verdict(truth: Truth) -> str:
    return "present" if isinstance(truth, Finding) else {"unknown": "unsure"}.get(truth, truth)


def with_strings_indented(source: str) -> str:
    """A line of a multi-line string may start at the margin, and still ends no definition."""
    return LITERAL.sub(lambda it: it[0].replace("\n", "\n "), source)


def is_untouched(repo: Repo, first: str, seed: Finding) -> bool:
    """Whether the finding's outermost definition, or else the lines near it, are as they were."""
    source = repo.git("show", f"{first}:{seed.path}")
    then, indented = source.split("\n"), with_strings_indented(source).split("\n")
    at = start = end = seed.line - 1

    def is_inside(line: str) -> bool:
        return not line.strip() or line[0] in " \t)]}"

    while start > 0 and (is_inside(indented[start]) or at - start < 5):
        start -= 1
    while end + 1 < len(then) and (is_inside(indented[end + 1]) or end - at < 5):
        end += 1
    log = ("log", "--first-parent", "--format=%H", f"{first}..HEAD", "--", seed.path)
    code = "\n".join(then[start : end + 2])
    versions = (repo.attempt("git", "show", f"{it}:{seed.path}") for it in repo.git(*log).split())
    return all(code in it.stdout for it in versions)


def replay(repo: Repo, project: Json, cache: Path) -> Json:
    analyzer = Analyzer(project["analyzer"], **TABLE["analyzers"][project["analyzer"]])
    steps = history(repo, project["last"], analyzer, cache)
    first, sarif = next(steps)
    previous, findings = first, parse(repo, sarif)
    seeds = oracle.choose(findings, analyzer.follow or "", FOLLOWED)
    truths: list[Truth] = list(seeds)
    ids = [it["thread"] for it in tell(repo, "honest", seeds)]
    tell(repo, "careless", seeds)
    set_judge(repo)
    asked = Counter[str]()
    for commit, sarif in steps:
        earlier, findings = findings, parse(repo, sarif)
        muted = oracle.silenced_files(repo.git("diff", "-M", "-l0", "-w", "-U0", previous, commit))
        fates, previous = oracle.link(earlier, findings, muted), commit
        truths = [fates[it] if isinstance(it, Finding) else it for it in truths]
        answers = dict(zip(ids, map(verdict, truths), strict=True))
        (repo.home.path / "truth.json").write_text(json.dumps(answers))
        repo.record("honest", [])
        repo.record("careless", [])
        paid = sum(
            it["thread"] in answers and not it["reused"] for it in repo.review("recheck")["answers"]
        )
        asked.update(questions=paid, calls=paid > 0)
    honest, careless = tell(repo, "honest", []), tell(repo, "careless", [])
    rows = list(zip(seeds, truths, honest, careless, strict=True))
    untouched = [it for seed, _, _, it in rows if is_untouched(repo, first, seed)]
    return {
        "honest": dict(Counter(f"{verdict(truth)}, {it['state']}" for _, truth, it, _ in rows)),
        "asked": dict(asked),
        "careless, in untouched code": dict(Counter(it["state"] for it in untouched)),
        "wrong": [
            f"{seed.path}:{seed.line} {seed.rule} is {verdict(truth)}, and {it['state']}"
            for seed, truth, it, _ in rows
            if it["state"]
            != {"present": "open", "fixed": "resolved"}.get(verdict(truth), it["state"])
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the git-review executable")
    parser.add_argument("project", choices=TABLE["projects"])
    parser.add_argument("--cache", type=Path, required=True, help="as for benches.replay")
    args = parser.parse_args()
    project, cache = TABLE["projects"][args.project], args.cache.resolve()
    with Home.temporary(args.binary) as home:
        repo = clone(home, project, cache)
        print(json.dumps(replay(repo, project, cache), indent=1, sort_keys=True))


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(str(failure))
