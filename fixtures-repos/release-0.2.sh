#!/bin/sh
# Wrote release-0.2.bundle, in an empty repository: a ledger with the fields that release 0.2.0 added
# to format 1. The bundle is frozen, since later versions must open it. This shows what is in it.
# The pull request is on the external tests' mock of GitHub, so TOOLS names their folder.
set -eu

commit() {
    git add --all
    git commit -q -m "$1"
}

# Imports the report on stdin, and prints the run's id.
record() {
    git review import - --json "$@" | sed 's/.*"run":"\([0-9a-f]*\)".*/\1/'
}

cat >../lint.sh <<'CODE'
echo '{"findings": [
  {"title": "Unused import", "rule": "F401", "severity": "low", "path": "old.py", "line": 1},
  {"title": "Line too long", "rule": "E501", "severity": "low", "path": "old.py", "line": 2, "suppressed": "noqa"}]}'
CODE
cat >../judge.sh <<'CODE'
thread=$(grep -o '"id":"[0-9a-f+]*","findings"' | head -n 1 | cut -d '"' -f 4)
printf '{"findings": [], "usage": {"input_tokens": 900, "output_tokens": 50, "cost_usd": 0.01},
  "verdicts": [{"thread": "%s", "verdict": "fixed", "reason": "Only the name is logged now"}]}' "$thread"
CODE
cat >.git/reviews.toml <<CODE
judge = "sage"
[reviewers.lint]
command = ["sh", "$PWD/../lint.sh"]
exhaustive = true
[reviewers.sage]
command = ["sh", "$PWD/../judge.sh"]
optional = true
CODE

# A linter's setup and its count of suppressed findings, and a run that reuses all of that.
printf 'import os\nLONG = 1  # noqa\n' >old.py
commit "Start"
git review run --reviewer lint || true
git clone -q --bare . ../origin.git

# The same line on a branch that has nothing else in common, whose judgment is passed over.
git switch -q -c other
printf 'def audit(user):\n    open_file(path_of(user))\n    log(user.token)\n' >audit.py
commit "Audit"
echo '{"findings": [{"title": "The audit log has tokens", "path": "audit.py", "line": 3}]}' |
    record --reviewer model

# A suggested edit, a deferral that ends, and a judge's verdict.
git switch -q -c feat main
cat >pay.py <<'CODE'
def pay(card):
    if card == None:
        return
    charge(card)


def login(user):
    log(user.token)


def refund(card):
    gateway.refund(card, everything)
CODE
commit "Pay"
run=$(record --reviewer model <<'REPORT'
{"findings": [
  {"title": "Compares with ==", "severity": "low", "path": "pay.py", "line": 2,
   "edits": [{"old": "== None", "new": "is None"}]},
  {"title": "Retry can charge twice", "severity": "high", "path": "pay.py", "line": 4},
  {"title": "The token is logged", "severity": "high", "path": "pay.py", "line": 8}]}
REPORT
)
git review decide "$run/F2" deferred --until 2999-01-01 -m "After the launch" --as person
sed 's/user.token/user.name/' pay.py >../pay.py && mv ../pay.py .
commit "Log the name"
git review recheck "$run/F3"
git review run --reviewer lint || true
git commit -q --amend -m "Log only the name"
git review run --reviewer lint || true

# A stranger's comment, and a maintainer's command.
git push -q ../origin.git feat
mkfifo ../port
NODE_PATH=$TOOLS/pulls/node_modules node "$(dirname "$0")/../tests/external/pulls/mock/main.cjs" \
    github ../origin.git >../port &
trap 'kill $!' EXIT
read -r port <../port
git remote add origin "http://127.0.0.1:$port/lead/shop.git"
git config "url.file://$PWD/../origin.git.insteadOf" "http://127.0.0.1:$port/lead/shop.git"
control() { curl --silent --fail --data "$2" "http://127.0.0.1:$port/control/$1"; }
control line '{"user": "stranger", "body": "This refunds too much", "path": "pay.py", "line": 12}'
control say "{\"user\": \"lead\", \"body\": \"/review $run/F1 accepted-risk It is our style\"}"
GITHUB_TOKEN=lead git review pr 1 --forge github

git bundle create -q ../release-0.2.bundle main other feat --glob='refs/reviews/*'
