"""Real projects: a linter's long backlog, a large pull, and a series of picked commits."""

from __future__ import annotations

from random import Random

from benches.scratch import Repo, require

from .timing import SETTLE, Bench, compare, comparisons, once, processor_time, row, timed

# Each with the folder that ruff checks with every rule.
BACKLOGS = [
    ("sqlalchemy/sqlalchemy", "f35da7e2b9", "lib"),
    ("sphinx-doc/sphinx", "e44a40eb2f", "sphinx"),
]
GIT = ("git/git", "1a3e64c6c4")
# The first parents that a pull brings, which with their merges are some 2,400 commits.
PULLED = 620
PICKED = 20
VERDICT = "sh -c 'git commit -qam Edit && git review wait && git review check'"
# On a new branch, takes the next five files off a list, shifts all their lines and adds one.
EDIT = """
git update-ref refs/heads/main HEAD; git checkout -q -b "work-$$"
for file in $(head -5 ../files); do sed -i -e '1a # A note' -e "\\$a NOTE_$$ = 1" "$file"; done
sed -i 1,5d ../files
"""


def _with_backlog(bench: Bench, repository: str, commit: str, folder: str) -> Repo:
    repo = bench.clone(repository, commit)
    repo.write({".ruff.toml": f'include = ["{folder}/**/*.py"]\n[lint]\nselect = ["ALL"]\n'})
    repo.commit("Use every rule")
    repo.review("init", "--reviewer", "ruff")
    repo.review("run", "--tree")
    repo.git("checkout", "-q", "-b", "work")
    files = [
        it
        for it in repo.git("ls-files", f"{folder}/*.py").split()
        if (repo.path / it).stat().st_size
    ]
    (bench.home.path / "files").write_text("\n".join(Random(1).sample(files, len(files))) + "\n")
    return repo


def backlog(bench: Bench) -> None:
    for repository, commit, folder in BACKLOGS:
        repo = _with_backlog(bench, repository, commit, folder)
        comparisons(f"{repository}, with {repo.review('status')['backlog']:,} old findings")
        ruff = timed(repo, "ruff check --no-cache --exit-zero --output-format=concise", runs=7)
        verdict = timed(repo, VERDICT, f"{SETTLE}\n{EDIT}", runs=15)
        compare("From a commit of 5 files to the verdict", verdict, "ruff on the whole tree", ruff)
        repo.run("sh", "-c", f"{SETTLE}; sleep 1; git status")
        status = timed(repo, "git status")
        for command in ("status", "check"):
            compare(f"`{command}`", timed(repo, f"git-review {command}"), "`git status`", status)
        for command in ("findings", "export --format html"):
            cost = timed(repo, f"git-review {command}", runs=3)
            row(f"`{command}`", f"{cost}, {cost.megabytes:.0f} MB", "", "", "")


def history(bench: Bench) -> None:
    repo = bench.clone(*GIT)
    head, start = repo.git("rev-parse", "HEAD", f"HEAD~{PULLED}").split()
    repo.git("reset", "-q", "--hard", start)
    remote = bench.home.clone(repo.path, "remote.git", "--bare")
    repo.git("remote", "add", "--fetch", "origin", remote.url)
    repo.git("branch", "-q", "--set-upstream-to=origin/main")
    remote.git("update-ref", "refs/heads/main", head)
    repo.review("init")
    repo.review("run", "--tree")
    changed = repo.git("diff", "--name-only", "--diff-filter=M", start, head, "*.c").split()
    places = Random(1).sample(changed, 20)
    repo.record("model", [{"title": f"A defect in {it}", "path": it, "line": 60} for it in places])
    repo.run("sh", "-c", SETTLE)

    comparisons(f"{GIT[0]}, with 20 open threads")
    before = timed(repo, "git-review status")
    pulled = int(repo.git("rev-list", "--count", f"{start}..{head}"))
    repo.git("-c", "review.hooks=false", "pull", "-q", "--ff-only")
    first, stat = once(repo, "git-review status"), timed(repo, f"git diff --stat {start}", runs=3)
    compare(
        f"The first `status` after pulling {pulled:,} commits", first, "`git diff --stat`", stat
    )
    compare("Each `status` after that", timed(repo, "git-review status"), "Before the pull", before)

    repo.git("checkout", "-q", "-b", "series", start)
    for number in range(PICKED):
        repo.write({f"notes/{number}.txt": f"{number}\n"})
        repo.git("add", "notes")
        repo.git("-c", "review.hooks=false", "commit", "-qm", f"Note {number}")
    costs = []
    for name, hooks in (("plain", "/dev/null"), ("hooked", ".git/hooks")):
        repo.git("checkout", "-q", "-b", name, f"{start}^")
        pick = ("cherry-pick", f"{start}..series")
        costs.append(processor_time(repo, "git", "-c", f"core.hooksPath={hooks}", *pick))
    require(repo.review("check")["verdict"] == "passed", "the picked commits were not reviewed")
    compare(f"Picking {PICKED} commits, in processor time", costs[1], "Without hooks", costs[0])
