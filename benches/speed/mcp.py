"""Every MCP tool, in a small repository."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from benches.scratch import Repo, require

from .bench import Bench
from .project import Project
from .tables import Figure, heading, row, table
from .timing import Cost, deadline, median, medians, timed

Json = dict[str, Any]


def _review(project: Project) -> Json:
    project.commit_unseen()
    return {}


READS = ("status", "findings", "show", "check", "reconcile", "wait")
# Each prepares for a call, and returns its arguments.
WRITES: dict[str, Callable[[Project], Json]] = {
    "review": _review,
    "cancel": lambda project: {"run": project.start_slow_review()},
    "add": lambda project: {"run": project.run, "title": "Wrong"},
    "decide": lambda it: {"run": it.run, "finding": "F1", "decision": "confirmed", "reason": "Why"},
}


def _session(repo: Repo, method: str, params: Json) -> tuple[Json, Cost, Cost]:
    """Starts a server and asks once. Returns the result, its time, and the whole process's."""
    command, pipe, environment = [repo.home.binary, "mcp"], subprocess.PIPE, repo.home.environment
    started = time.perf_counter()
    with (
        subprocess.Popen(
            command, cwd=repo.path, env=environment, stdin=pipe, stdout=pipe
        ) as server,
        deadline(60, f"{method} {params}"),
    ):

        def send(message: Json) -> None:
            assert server.stdin
            server.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
            server.stdin.flush()

        def ask(method: str, params: Json) -> Json:
            assert server.stdout
            send({"id": method, "method": method, "params": params})
            reply = json.loads(server.stdout.readline())
            require("result" in reply and not reply["result"].get("isError"), f"{params}: {reply}")
            return dict(reply["result"])

        client = {"name": "bench", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        ask("initialize", hello)
        send({"method": "notifications/initialized"})
        asked = time.perf_counter()
        result = ask(method, params)
        answered = time.perf_counter()
    return result, Cost(answered - asked), Cost(time.perf_counter() - started)


def _time_tool(project: Project, tool: str, rounds: int) -> None:
    calls: list[Cost] = []
    params: Json = {"name": tool, "arguments": {}}

    def prepare() -> None:
        if tool in WRITES:
            project.checkpoint.restore()
            params["arguments"] = WRITES[tool](project)

    def whole_process() -> Cost:
        _, call, whole = _session(project.repo, "tools/call", params)
        calls.append(call)
        return whole

    status = partial(timed, project.repo, "git", "status")
    whole, baseline = medians(rounds, whole_process, status, before=prepare)
    row(f"`{tool}`", median(calls), whole, baseline, whole / baseline)


def mcp(bench: Bench) -> Iterator[Figure]:
    project = Project(bench, "mcp")
    heading("MCP tools")
    caption = "The whole process starts a server, shakes hands, makes the call and ends."
    table(caption, "Tool", "The call", "Whole process", "`git status`", "Ratio of the whole")
    for tool in READS:
        _time_tool(project, tool, bench.sizes.reads)
    for tool in WRITES:
        _time_tool(project, tool, bench.sizes.writes)
    listing, *_ = _session(project.repo, "tools/list", {})
    missing = {tool["name"] for tool in listing["tools"]} - {*READS, *WRITES}
    require(not missing, f"these tools are not timed: {missing}")
    return iter(())
