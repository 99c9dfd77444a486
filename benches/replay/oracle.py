"""Says what became of an analyzer's findings, with neither a diff nor the product.

Findings are linked by their text and the names of their functions. What cannot be linked for sure
is `unknown`, and is not scored.
"""

from __future__ import annotations

import random
import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

SILENCER = re.compile(r"noqa|lint-disable")


@dataclass(frozen=True)
class Finding:
    path: str
    line: int
    column: int
    rule: str
    message: str
    text: str
    around: str
    scope: tuple[str, ...]

    def signs(self) -> list[Hashable]:
        """What a successor may share, from the surest sign to the weakest."""
        path, scope, text, function = self.path, self.scope, self.text, self.scope[:1]
        telling = text if len(text) >= 20 else self
        sure = [(path, scope, text, self.around), (path, scope, text), (scope, text)]
        fair = [(text, self.around), (path, scope), (path, function, text), (path, telling)]
        return [*sure, *fair, (path, function), (function, telling)]


Truth = Finding | Literal["fixed", "unknown"]


def in_order(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda it: (it.path, it.line, it.column, it.rule))


def link(old: list[Finding], new: list[Finding], muted: set[str]) -> dict[Finding, Truth]:
    """What became of each old finding. Silence in a `muted` file proves no fix."""
    fates: dict[Finding, Truth] = {}
    old, new = in_order(old), in_order(new)
    for tier in range(len(old[0].signs()) if old else 0):
        groups = defaultdict[Hashable, tuple[list[Finding], list[Finding]]](lambda: ([], []))
        for side, findings in enumerate((old, new)):
            for it in findings:
                groups[it.rule, it.message, it.signs()[tier]][side].append(it)
        for before, after in groups.values():
            if len(before) == len(after):
                fates.update(zip(before, after, strict=True))
        taken = set(fates.values())
        old, new = [it for it in old if it not in fates], [it for it in new if it not in taken]
    heirs = {(it.rule, sign) for it in new for sign in (it.message, it.path)}
    for it in old:
        has_heir = heirs & {(it.rule, it.message), (it.rule, it.path)}
        fates[it] = "unknown" if has_heir or it.path in muted else "fixed"
    return fates


def silenced_files(diff: str) -> set[str]:
    """The files to which a change adds a suppression comment."""
    files = (it.split("\n") for it in diff.split("\n+++ b/")[1:])
    return {it[0] for it in files if any(x[:1] == "+" and SILENCER.search(x) for x in it[1:])}


def choose(findings: list[Finding], rules: str, count: int) -> list[Finding]:
    """One finding a line, at random, from every rule in turn, and at most a sixth from any."""
    by_line = {(it.path, it.line): it for it in in_order(findings) if re.search(rules, it.rule)}
    pool = list(by_line.values())
    random.Random(1).shuffle(pool)
    seen, turns = Counter[str](), dict[Finding, int]()
    for it in pool:
        turns[it] = seen[it.rule]
        seen[it.rule] += 1
    return sorted((it for it in pool if turns[it] < count / 6), key=turns.__getitem__)[:count]
