"""The hook, every command and every MCP tool, in a small repository."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from random import Random
from typing import Any

import inputs
from timing import Bench, Cost, Repo, duration, heading, medians, ratio, row

ROUNDS = 41


def hook(bench: Bench) -> None:
    heading("`git commit`", "Files", "Empty hook", "Our hook", "Ratio")
    for files in (100, 50_000):
        rng, repo = Random(bench.seed), bench.init(f"hook-{files}")
        names = inputs.fill(repo, rng, files, 2)
        repo.review("init")
        empty = bench.root / f"empty-hooks-{files}" / "post-commit"
        empty.parent.mkdir()
        empty.write_text("#!/bin/sh\n")
        empty.chmod(0o755)
        trials = (
            partial(_commit, repo, rng, names, hooks) for hooks in (str(empty.parent), ".git/hooks")
        )
        baseline, ours = medians(ROUNDS if files == 100 else 9, *trials)
        row(f"{files:,}", duration(baseline), duration(ours), ratio(ours, baseline))


def _commit(repo: Repo, rng: Random, names: list[str], hooks: str) -> Cost:
    name = rng.choice(names)
    inputs.edit(repo, rng, [name])
    repo.git("add", name)
    cost = repo.time(["git", "-c", f"core.hooksPath={hooks}", "commit", "-q", "-m", "Edit"])
    repo.review("wait")
    return cost


def _reviewed(bench: Bench, name: str) -> tuple[Repo, str]:
    """100 files, and a branch of five commits with `builtin` and a model's eight findings."""
    rng, repo = Random(bench.seed), bench.init(name)
    names = inputs.fill(repo, rng, 100, 10)
    repo.review("init")
    repo.git("checkout", "-q", "-b", "feat")
    for changed in names[:5]:
        inputs.edit(repo, rng, [changed])
        repo.commit("Edit")
        repo.review("wait")
    findings = [
        {"title": " ".join(rng.sample(inputs.WORDS, 6)), "path": names[n % 5], "line": 2 + n}
        for n in range(8)
    ]
    report = bench.root / "model.json"
    report.write_text(json.dumps({"findings": findings}))
    imported = repo.review("import", str(report), "--reviewer", "model", "--json")
    return repo, str(json.loads(imported)["run"])


def commands(bench: Bench) -> None:
    repo, run = _reviewed(bench, "commands")
    remote = bench.init("commands.git", "--bare")
    repo.git("remote", "add", "origin", str(remote.path))
    repo.git("push", "-q", "origin", "main", "feat")
    repo.review("sync", "origin")
    thread = json.loads(repo.review("findings", "--json"))[0]["thread"]
    status: Callable[[], Cost] = partial(repo.time, ["git", "status"])
    note: Callable[[], Cost] = partial(repo.time, ["git", "notes", "append", "-m", "A note"])
    fetch: Callable[[], Cost] = partial(repo.time, ["git", "fetch", "-q", "origin"])
    fsck: Callable[[], Cost] = partial(repo.time, ["git", "fsck", "--no-progress"])
    heading("Commands", "Command", "Time", "Baseline", "Its time", "Ratio")
    for arguments, label, baseline in (
        *(((read,), "status", status) for read in ("status", "findings", "check", "runs")),
        (("show", thread), "status", status),
        (("show", run), "status", status),
        (("reconcile", run), "status", status),
        *(((read,), "status", status) for read in ("stats", "reviewers", "wait")),
        (("export", "--format", "sarif"), "status", status),
        (("export", "--format", "html"), "status", status),
        (("sync", "origin"), "fetch", fetch),
        (("doctor",), "fsck", fsck),
        (("run",), "notes append", note),
        (("decide", f"{run}/F1", "confirmed", "-m", "why"), "notes append", note),
        (("add", run, "--title", "By hand"), "notes append", note),
        (("import", str(bench.root / "model.json"), "--reviewer", "model"), "notes append", note),
    ):
        ours, theirs = medians(ROUNDS, partial(repo.time_review, *arguments), baseline)
        shown = {thread: "THREAD", run: "RUN", "sarif": "sarif", "html": "html"}
        name = " ".join([arguments[0], *(shown[it] for it in arguments[1:] if it in shown)])
        row(f"`{name}`", duration(ours), f"`git {label}`", duration(theirs), ratio(ours, theirs))


def _call(repo: Repo, tool: str, arguments: dict[str, str], costs: list[Cost]) -> Cost:
    """Starts a server, shakes hands and calls one tool. `costs` gets the time of the call alone."""
    started = time.perf_counter()
    command, pipe = [repo.bench.binary, "mcp"], subprocess.PIPE
    environment, numbers = repo.bench.environment, count(1)
    with subprocess.Popen(command, cwd=repo.path, env=environment, stdin=pipe, stdout=pipe) as mcp:

        def send(message: dict[str, Any]) -> None:
            assert mcp.stdin
            mcp.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
            mcp.stdin.flush()

        def ask(method: str, params: dict[str, Any]) -> None:
            assert mcp.stdout
            send({"id": next(numbers), "method": method, "params": params})
            reply = json.loads(mcp.stdout.readline())
            assert not reply["result"].get("isError"), reply

        client = {"name": "bench", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        ask("initialize", hello)
        send({"method": "notifications/initialized"})
        called = time.perf_counter()
        ask("tools/call", {"name": tool, "arguments": arguments})
        costs.append(Cost(time.perf_counter() - called, 0))
    return Cost(time.perf_counter() - started, 0)


def mcp(bench: Bench) -> None:
    repo, run = _reviewed(bench, "mcp")
    decision = {"run": run, "finding": "F1", "decision": "confirmed", "reason": "why"}
    heading("MCP tools", "Tool", "The call", "Whole process", "`git status`", "Ratio of the call")
    calls: dict[str, dict[str, str]] = {
        **{tool: {} for tool in ("status", "findings", "check", "show", "reconcile", "wait")},
        "review": {},
        "decide": decision,
        "add": {"run": run, "title": "By hand"},
    }
    for tool, arguments in calls.items():
        alone: list[Cost] = []
        call = partial(_call, repo, tool, arguments, alone)
        whole, baseline = medians(21, call, partial(repo.time, ["git", "status"]))
        median = sorted(alone, key=lambda cost: cost.seconds)[len(alone) // 2]
        times = map(duration, (median, whole, baseline))
        row(f"`{tool}`", *times, ratio(median, baseline))
