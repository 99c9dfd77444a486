"""Runs a real analyzer on a checkout, and reads its findings."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from benches.replay.oracle import Finding
from benches.scratch import Repo

DEFINITION = re.compile(
    r"\b(?:def|class|func|fn|function|interface|type) (?:\(.*?\) )?(\w+)"
    r"|\b(?:describe|it|test|Run)\(['\"`](.*?)['\"`]|\bconst (\w+).*=.*(?:=> \{|[(<])$"
    r"|^\s*(?:(?:async|static|private) )*(?!if|for|while|switch)(\w+)\(.*\{$"
    r"|^\s*(?:public|protected|private) [^=(]*?(\w+)\("
)


@dataclass(frozen=True)
class Analyzer:
    """An entry of `projects.toml`."""

    name: str
    command: str = ""
    rules: tuple[tuple[str, str, str], ...] = ()
    follow: str | None = None

    def report(self, repo: Repo, saved: Path) -> str:
        """The SARIF for the checkout. It is kept in `saved`, for the next replay."""
        if not saved.exists():
            (repo.home.path / "oxlint.json").write_text("{}")
            sarif = repo.run(*self.arguments(), exits=(0, 1))
            saved.write_text(sarif.replace(f"{repo.url}/", ""))
        return saved.read_text()

    def arguments(self) -> list[str]:
        if self.command:
            return self.command.split()
        rules = (
            {"id": f"{self.name}{at}", "language": self.name, "message": message}
            | {"rule": {"kind": kind, "regex": text}}
            for at, (message, kind, text) in enumerate(self.rules)
        )
        inline = "\n---\n".join(map(json.dumps, rules))
        return ["ast-grep", "scan", "-j1", "--format=sarif", "--inline-rules", inline]


@lru_cache(maxsize=2000)
def scopes_of(source: str) -> list[tuple[str, ...]]:
    """The names of the definitions around each line, innermost first, told by indentation."""
    scopes, stack = [], list[tuple[int, str]]()
    for line in source.split("\n"):
        if (code := line.lstrip()) and code[0] not in ")>#/":
            indent, found = len(line) - len(code), DEFINITION.search(line)
            stack = [it for it in stack if it[0] < indent]
            stack[:0] = [(indent, found[found.lastindex or 0])] if found else []
        scopes.append(tuple(name for _, name in stack))
    return scopes


def parse(repo: Repo, sarif: str) -> list[Finding]:
    findings, files = [], dict[str, tuple[list[str], list[tuple[str, ...]]]]()
    for result in json.loads(sarif)["runs"][0]["results"]:
        place = result["locations"][0]["physicalLocation"]
        path, region = unquote(place["artifactLocation"]["uri"]), place["region"]
        if path not in files:
            source = (repo.path / path).read_text(errors="replace")
            files[path] = source.split("\n"), scopes_of(source)
        (lines, scopes), at = files[path], region["startLine"] - 1
        text, around = "".join(lines[at].split()), "".join(lines[max(at - 2, 0) : at + 3])
        what = (result["ruleId"], result["message"]["text"], text, "".join(around.split()))
        findings.append(Finding(path, at + 1, region.get("startColumn", 1), *what, scopes[at]))
    return findings
