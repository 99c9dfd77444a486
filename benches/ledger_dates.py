"""What the dates on ledger commits cost git: python3 -m benches.ledger_dates [CODE_COMMITS]

It builds the same code and ledger under each way of dating, with git alone, and prints the median
processor time that both ends spend on pushing and on fetching one more commit.
"""

from __future__ import annotations

import resource
import statistics
import sys
import time

from benches.scratch import Home, Repo

LEDGER_COMMITS = 2000
ROUNDS = 7
SECONDS_APART = 600
WEEK = 7 * 24 * 60 * 60
REFS = {"ledger": "refs/reviews/heads/one", "code": "refs/heads/main"}


def append(repo: Repo, ref: str, dates: range, is_new: bool) -> None:
    commits = [
        f"commit {ref}\ncommitter B <b@example.invalid> {date} +0000\ndata {len(ref)}\n{ref}\n"
        for date in dates
    ]
    commits[0] += "" if is_new else f"from {ref}^0\n"
    repo.git("fast-import", "--quiet", stdin="".join(commits))


def milliseconds(repo: Repo, *arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    repo.git("-c", "maintenance.auto=false", *arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def measure(home: Home, code: range, ledger: range) -> list[float]:
    author = home.init("author", "--bare")
    append(author, REFS["code"], code, is_new=True)
    append(author, REFS["ledger"], ledger, is_new=True)
    server, reader = (home.clone(author.path, name, "--mirror") for name in ("server", "reader"))
    medians = []
    for ref, last in ((REFS["ledger"], ledger[-1]), (REFS["code"], code[-1])):
        pushes, fetches = [], []
        for date in range(last + 1, last + 1 + ROUNDS):
            append(author, ref, range(date, date + 1), is_new=False)
            pushes.append(milliseconds(author, "push", "-q", str(server.path), ref))
            fetches.append(milliseconds(reader, "fetch", "-q", str(server.path), f"{ref}:{ref}"))
        medians += [statistics.median(pushes), statistics.median(fetches)]
    return medians


def main() -> None:
    count, now = int(sys.argv[1]) if sys.argv[1:] else 100_000, int(time.time())
    code = range(now - count * SECONDS_APART, now, SECONDS_APART)
    starts = {"By the clock": now - LEDGER_COMMITS, "In 1970": 1, "As now": code[-1000] - WEEK}
    print("| Dated | Ledger push | Ledger fetch | Code push | Code fetch |\n|---|---|---|---|---|")
    for name, start in starts.items():
        with Home.temporary("git") as home:
            medians = measure(home, code, range(start, start + LEDGER_COMMITS))
        print(f"| {name} | " + " | ".join(f"{it:.0f} ms" for it in medians) + " |")


if __name__ == "__main__":
    main()
