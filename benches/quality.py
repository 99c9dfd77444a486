"""Score a model's findings on the pull requests of withmartian/code-review-benchmark.

Each pull request is reviewed by `git review`, and a model says which findings match the
benchmark's known issues. Finished pull requests are kept in --out, and not paid for again.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import urllib.request
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benches.scratch import Failure, Home, Repo, require

Json = dict[str, Any]
BENCHMARK = "https://github.com/withmartian/code-review-benchmark"
REVISION = "012d68202e56280855b85abb956410086008a7b2"
MATCHING = """Below are known issues in a pull request, and a reviewer's findings on it.
Pair each finding with every issue that is the same underlying problem, whatever the wording.
Answer with only this JSON, using their numbers: {"matches": [{"issue": 1, "finding": 2}]}
"""


@dataclass(frozen=True)
class Score:
    url: str
    issues: list[str]
    findings: list[str]
    matches: list[list[int]]
    outcome: str
    usage: Json


def fetch_json(url: str, key: str | None, body: Json | None = None) -> Any:
    data = json.dumps(body).encode() if body else None
    request = urllib.request.Request(url, data, {"content-type": "application/json"})
    if key:
        request.add_unredirected_header("authorization", f"Bearer {key}")
    with urllib.request.urlopen(request, timeout=600) as response:
        return json.load(response)


def as_user(repo: Repo, *command: str) -> subprocess.CompletedProcess[str]:
    """With the user's own environment, which holds their keys, logins and proxies."""
    return subprocess.run(command, cwd=repo.path, text=True, capture_output=True)


def fetch(repo: Repo, url: str, *commits: str) -> None:
    done = as_user(repo, "git", "fetch", "--quiet", "--depth=1", url, *commits)
    require(done.returncode == 0, f"cannot fetch {url}: {done.stderr}")


def pull_requests(args: argparse.Namespace, home: Home) -> list[Json]:
    repo = home.init("benchmark")
    fetch(repo, args.benchmark, args.revision)
    files = repo.git("ls-tree", "--name-only", "FETCH_HEAD", "offline/golden_comments/").split()
    return [pull for name in files for pull in json.loads(repo.git("show", f"FETCH_HEAD:{name}"))]


def check_out(args: argparse.Namespace, repo: Repo, pull: Json) -> None:
    """Makes `main` of the fork point, and one commit on a branch of all that the request adds."""
    owner, name, _, number = pull["url"].split("/")[-4:]
    api, token = f"{args.api}/repos/{owner}/{name}", os.environ.get("GITHUB_TOKEN")
    ends = fetch_json(f"{api}/pulls/{number}", token)
    head = ends["head"]["sha"]
    compared = fetch_json(f"{api}/compare/{ends['base']['sha']}...{head}", token)
    fork = compared["merge_base_commit"]["sha"]
    fetch(repo, f"{args.forge}/{owner}/{name}", fork, head)
    base = repo.git("commit-tree", f"{fork}^{{tree}}", "-m", "Base").strip()
    tip = repo.git("commit-tree", f"{head}^{{tree}}", "-p", base, stdin=pull["pr_title"]).strip()
    repo.git("update-ref", "refs/heads/main", base)
    repo.git("update-ref", "refs/heads/change", tip)
    repo.git("symbolic-ref", "HEAD", "refs/heads/change")


def review(args: argparse.Namespace, repo: Repo) -> tuple[Json, list[str]]:
    endpoint = ["--endpoint", args.endpoint, "--model", args.model]
    endpoint += ["--key-env", args.key_env] if args.key_env else []
    repo.review("reviewers", "add", "scored", *(args.reviewer or endpoint))
    done = as_user(repo, repo.home.binary, "run", "--json", "--reviewer", "scored")
    require(done.returncode in (0, 3), done.stderr)
    run = json.loads(done.stdout)[0]
    require(run["status"] == "completed", f"the review failed: {run.get('reason')}")
    return run, [f"{it['title']}. {it['body']}" for it in repo.review("findings")]


def match(args: argparse.Namespace, issues: list[str], findings: list[str]) -> list[list[int]]:
    if not findings:
        return []
    lists = {"issues": dict(enumerate(issues, 1)), "findings": dict(enumerate(findings, 1))}
    messages = [{"role": "user", "content": MATCHING + json.dumps(lists, indent=1)}]
    key = os.environ[args.key_env] if args.key_env else None
    body = {"model": args.grader or args.model, "messages": messages}
    answer = fetch_json(f"{args.endpoint.rstrip('/')}/chat/completions", key, body)
    text = answer["choices"][0]["message"]["content"].rpartition("</think>")[2]
    found = re.search(r"\{.*\}", text, re.DOTALL)
    pairs = [
        [int(it["issue"]), int(it["finding"])]
        for it in json.loads(found[0] if found else text)["matches"]
    ]
    is_known = all(0 < a <= len(issues) and 0 < b <= len(findings) for a, b in pairs)
    require(is_known, f"the grader named a number that does not exist: {pairs}")
    return pairs


def score(args: argparse.Namespace, pull: Json) -> Score:
    """The review is kept apart, so that a failed grading costs no second one."""
    setup = json.dumps([pull["url"], args.reviewer or [args.endpoint, args.model]])
    name = hashlib.sha256(setup.encode()).hexdigest()[:16]
    reviewed = args.out / f"{name}.review.json"
    graded = args.out / f"{name}.{re.sub(r'[^A-Za-z0-9.-]', '_', args.grader or args.model)}.json"
    if not reviewed.exists():
        with Home.temporary(args.binary) as home:
            repo = home.init("pull")
            check_out(args, repo, pull)
            reviewed.write_text(json.dumps(review(args, repo)))
    if not graded.exists():
        run, findings = json.loads(reviewed.read_text())
        issues = [it["comment"] for it in pull["comments"]]
        matches = match(args, issues, findings)
        scored = Score(pull["url"], issues, findings, matches, run["outcome"], run["usage"])
        graded.write_text(json.dumps(asdict(scored), indent=1))
    return Score(**json.loads(graded.read_text()))


def summary(scores: list[Score], failed: int) -> Json:
    def share(side: int, total: int) -> float | None:
        matched = sum(len({pair[side] for pair in it.matches}) for it in scores)
        return round(matched / total, 3) if total else None

    issues, findings = sum(len(it.issues) for it in scores), sum(len(it.findings) for it in scores)
    kinds = ("input_tokens", "output_tokens")
    return {
        "scored": len(scores),
        "partial": sum(it.outcome == "partial" for it in scores),
        "failed": failed,
        "issues": issues,
        "findings": findings,
        "recall": share(0, issues),
        "precision": share(1, findings),
        "tokens": sum(it.usage.get(kind) or 0 for it in scores for kind in kinds),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the git-review executable")
    parser.add_argument("--endpoint", required=True, help="an OpenAI-compatible URL ending in /v1")
    parser.add_argument("--model", required=True)
    parser.add_argument("--key-env", help="the variable that holds the endpoint's key")
    parser.add_argument("--grader", help="the model that matches findings [default: --model]")
    parser.add_argument("--limit", type=int, help="only this many pull requests")
    parser.add_argument("--out", type=Path, default=Path("target/quality"))
    parser.add_argument("--benchmark", default=BENCHMARK)
    parser.add_argument("--revision", default=REVISION)
    parser.add_argument("--forge", default="https://github.com")
    parser.add_argument("--api", default="https://api.github.com")
    parser.add_argument(
        "--reviewer",
        nargs=argparse.REMAINDER,
        help="score another reviewer: the rest goes to `reviewers add`, as in --use claude",
    )
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    try:
        with Home.temporary(args.binary) as home:
            pulls = pull_requests(args, home)[: args.limit]
    except Failure as failure:
        sys.exit(str(failure))
    scores = []
    for pull in pulls:
        try:
            scores.append(score(args, pull))
            print(f"{pull['url']}: {len(scores[-1].findings)} findings", file=sys.stderr)
        except (Failure, OSError, KeyError, ValueError) as failure:
            print(f"{pull['url']}: not scored: {failure}", file=sys.stderr)
    print(json.dumps(summary(scores, len(pulls) - len(scores)), indent=1))
    sys.exit(len(scores) < len(pulls))


if __name__ == "__main__":
    main()
