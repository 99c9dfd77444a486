"""Score git-review's judgments on labelled pairs of reworded findings.

Usage: python3 -m benches.paraphrase GIT_REVIEW CASES.jsonl [--groups] [--json]
       fit CASES.jsonl | python3 -m benches.paraphrase --judged [--json]

Each case gets a repository of filler files. Both reports are imported at its one commit.
With --groups, they come from two reviewers, and the pairs that share a row are scored.
With --judged, the cases come judged and grouped already, on stdin.
"""

from __future__ import annotations

import json
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benches.scratch import Home, Repo

SETS = {"pr": "unlocated", "rerun": "located", "cross": "located"}
Judged = tuple[dict[str, Any], list[dict[str, Any]]]


def commit_filler(repo: Repo, findings: list[dict[str, Any]]) -> None:
    lengths: dict[str, int] = defaultdict(int)
    for finding in findings:
        if finding["path"]:
            lengths[finding["path"]] = max(lengths[finding["path"]], finding["line"] or 0)
    for name, length in lengths.items():
        file = (repo.path / name).resolve()
        is_folder = any(other.startswith(name.rstrip("/") + "/") for other in lengths)
        if file.is_relative_to(repo.path) and file != repo.path and not is_folder:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("".join(f"v{n} = {n}\n" for n in range(length + 20)))
    repo.commit("Add the files")


def judge(binary: Path, case: dict[str, Any]) -> list[dict[str, Any]]:
    with Home.temporary(binary) as home:
        repo = home.init("repo", "--template=")
        commit_filler(repo, case["prior"] + case["current"])
        for side in ("prior", "current"):
            findings = [{key: value for key, value in f.items() if value} for f in case[side]]
            run = repo.record("model", findings)
        return list(repo.review("reconcile", run)["entries"])


def group(binary: Path, case: dict[str, Any]) -> list[dict[str, Any]]:
    """Entries as a judgment would have them, in which a shared row stands for a link."""
    with Home.temporary(binary) as home:
        repo = home.init("repo", "--template=")
        commit_filler(repo, case["prior"] + case["current"])
        for side in ("prior", "current"):
            repo.record(
                side, [{key: value for key, value in f.items() if value} for f in case[side]]
            )
        threads = repo.review("findings")
    partners = (
        (it, it.get("agreeing", [None])[0]) for it in threads if it["reviewer"] == "current"
    )
    return [
        {"current": it, "prior": other, "relation": "continuing" if other else "new"}
        for it, other in partners
    ]


def count(case: dict[str, Any], entries: list[dict[str, Any]]) -> Counter[str]:
    def index(side: dict[str, str]) -> int:
        return int(side["finding"].removeprefix("F")) - 1

    current = [entry for entry in entries if entry["current"]]
    if sorted(index(entry["current"]) for entry in current) != list(range(len(case["current"]))):
        sys.exit(f"{case['id']}: not every current finding has exactly one entry")
    links = {(index(e["prior"]), index(e["current"])) for e in current if e["prior"]}
    new = {index(e["current"]) for e in current if e["relation"] == "new"}
    same, different = ({(i, j) for i, j in case[label]} for label in ("same", "different"))
    return Counter(
        same=len(same),
        different=len(different),
        right=len(links & same),
        wrong=len(links & different),
        silent=sum(j in new for _, j in same),
        findings=len(current),
        uncertain=sum(entry["relation"] == "uncertain" for entry in current),
    )


def shares(total: Counter[str]) -> dict[str, float]:
    def percent(part: int, whole: int) -> float:
        return round(100 * part / max(whole, 1), 1)

    return {
        "recall": percent(total["right"], total["same"]),
        "wrong": percent(total["wrong"], total["right"] + total["wrong"]),
        "silent": percent(total["silent"], total["same"]),
        "uncertain": percent(total["uncertain"], total["findings"]),
        "different_linked": percent(total["wrong"], total["different"]),
    }


def judge_all(binary: Path, file: Path) -> list[Judged]:
    cases = [json.loads(line) for line in file.read_text("utf-8").split("\n") if line]
    relate = group if "--groups" in sys.argv else judge
    if relate is group:
        cases = [case for case in cases if not case["id"].startswith("rerun/")]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda case: (case, relate(binary, case)), cases))


def main() -> None:
    totals: dict[str, Counter[str]] = defaultdict(Counter)

    def add(judged: Iterable[Judged], label: str) -> None:
        for case, entries in judged:
            prefix = case["id"].partition("/")[0]
            totals[label + SETS.get(prefix, prefix)].update(count(case, entries))

    if "--judged" in sys.argv:
        lines = [json.loads(line) for line in sys.stdin.buffer]
        add(((it["case"], it["entries"]) for it in lines), "")
        add(((it["case"], it["groups"]) for it in lines if it["groups"]), "groups, ")
    elif len(sys.argv) >= 3:
        add(judge_all(Path(sys.argv[1]), Path(sys.argv[2])), "")
    else:
        sys.exit(__doc__)
    report = {name: shares(total) for name, total in totals.items()}
    if "--json" in sys.argv:
        print(json.dumps(report))
    else:
        for name, row in report.items():
            print(f"{name:<17}", "  ".join(f"{key} {value}%" for key, value in row.items()))


if __name__ == "__main__":
    main()
