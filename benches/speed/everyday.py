"""Hooks, commands and MCP tools in a small repository."""

from __future__ import annotations

import json
import shutil

from benches.scratch import Repo

from .timing import SETTLE, Bench, compare, comparisons, in_turns, timed

EDIT = 'echo "x_$$ = 1" >>m99.py'
COMMIT = f"{EDIT}; git -c core.hooksPath=/dev/null commit -qam Edit"
RESTORE = f"{SETTLE}; rm -rf .git; cp -a ../saved .git; git reset -q --hard; sync"
READS = [
    *("status", "findings", "show RUN/F1", "check", "reconcile RUN", "runs", "stats", "wait"),
    *(f"export --format {it}" for it in ("sarif", "markdown", "lines", "html")),
]
# Each with what prepares for it.
WRITES = {
    "decide RUN/F1 confirmed -m Why": "",
    "decide RUN --state open deferred --until 2999-01-01 -m Why": "",
    "apply RUN/F1": "",
    "recheck RUN/F1": "",
    "import ../report.json --reviewer model": COMMIT,
    "run": COMMIT,
    "check --staged": f"{EDIT}; git add m99.py",
    "sync": f"{COMMIT}; git-review run; git push -qf origin feat",
    "ci --base main": f"{COMMIT}; git push -qf origin feat",
}
REPEATS = 200
TOOLS = ("status", "findings", "check")
JUDGE = """judge = "judge"
[reviewers.builtin]
[reviewers.judge]
command = ["echo", '{"findings": [], "verdicts": []}']
optional = true
"""


def _project(bench: Bench) -> tuple[Repo, str]:
    """100 files, and a branch on which a model has nine open threads. With that model's run."""
    remote, repo = bench.home.init("small.git", "--bare"), bench.home.init("small")
    repo.write(
        {f"m{n}.py": "".join(f"a_{n}_{it} = {it}\n" for it in range(50)) for n in range(100)}
    )
    repo.commit("Start")
    repo.git("remote", "add", "origin", remote.url)
    repo.git("push", "-q", "-u", "origin", "main")
    repo.review("init")
    repo.git("checkout", "-q", "-b", "feat")
    repo.write({"new.py": "".join(f"b_{it} = eval(a_{it})\n" for it in range(9))})
    repo.commit()
    findings: list[dict[str, object]] = [
        {
            "title": f"`a_{n}` is evaluated",
            "path": "new.py",
            "line": n + 1,
            "edits": [{"old": f"eval(a_{n})", "new": f"int(a_{n})"}],
        }
        for n in range(9)
    ]
    (bench.home.path / "report.json").write_text(json.dumps({"findings": findings}))
    run = repo.record("model", list(findings))
    repo.run("sh", "-c", f"{SETTLE}; sleep 1; git status")
    return repo, run


def _mcp_call(bench: Bench, tool: str) -> str:
    """A command that starts a server, shakes hands, and ends with the answer to one call."""
    client = {"name": "bench", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    messages: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": tool, "arguments": {}}},
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0"} | it) + "\n" for it in messages)
    (bench.home.path / "call.json").write_text(lines)
    return "sh -c 'git-review mcp <../call.json | grep -q structuredContent'"


def everyday(bench: Bench) -> None:
    repo, run = _project(bench)
    comparisons("A repository of 100 files")

    def beside_git_status(work: str, command: str) -> None:
        ours, theirs = in_turns(repo, [command, "git status"], "")
        compare(work, ours, "`git status`", theirs)

    for command in READS:
        beside_git_status(f"`{command}`", f"git-review {command.replace('RUN', run)}")
    for tool in TOOLS:
        beside_git_status(f"MCP `{tool}`", _mcp_call(bench, tool))

    shutil.copytree(repo.path / ".git", bench.home.path / "hooked")
    empty = bench.home.path / "empty"
    empty.mkdir()
    for hook in ("post-commit", "post-rewrite"):
        (empty / hook).write_text("#!/bin/sh\n")
        (empty / hook).chmod(0o755)
    for command in ("commit -qam Edit", "commit -qam Edit --amend"):
        pair = [f"git -c core.hooksPath={hooks} {command}" for hooks in (".git/hooks", empty)]
        ours, theirs = in_turns(repo, pair, f"{SETTLE}; {EDIT}")
        compare(f"`git {command.replace(' -qam Edit', '')}`", ours, "With empty hooks", theirs)

    (bench.home.path / "hooked").rename(bench.home.path / "saved")
    (bench.home.path / "saved/reviews.toml").write_text(JUDGE)
    note = timed(repo, "git notes append -m Why", RESTORE, runs=7)
    for command, prepare in WRITES.items():
        ours = timed(repo, f"git-review {command.replace('RUN', run)}", f"{RESTORE}; {prepare}", 7)
        compare(f"`{command.split(' -m')[0]}`", ours, "`git notes`", note)

    repo.run("sh", "-c", f"{RESTORE}; for n in $(seq {REPEATS}); do git-review run --force; done")
    repo.run("sh", "-c", f"{SETTLE}; sleep 1; git status")
    beside_git_status(f"`status` after {REPEATS} runs on one commit", "git-review status")
