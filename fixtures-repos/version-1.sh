#!/bin/sh
# Wrote version-1.bundle: a ledger with every kind of record, in format version 1.
# The bundle is frozen, since later versions must open it. This shows what is in it.
set -eu

commit() {
    git add --all
    git commit -q -m "$1"
}

# Imports the report on stdin, and prints the run's id.
record() {
    git review import - --json "$@" | sed 's/.*"run":"\([0-9a-f]*\)".*/\1/'
}

# Three unused imports in each of the files from $1 to 99.
lint() {
    for file in $(seq "$1" 99); do
        for line in 1 2 3; do
            echo "{\"title\": \"Unused import $file.$line\", \"rule\": \"F401\", \"severity\": \"low\",
                   \"path\": \"lib/m$file.py\", \"line\": $line}" | tr -d '\n'
            echo
        done
    done | paste -s -d , - | sed 's/.*/{"findings": [&]}/' | record --reviewer lint --exhaustive
}

mkdir lib
for file in $(seq 0 99); do
    printf 'import a%s\nimport b%s\nimport c%s\n' "$file" "$file" "$file" >"lib/m$file.py"
done
cat >pay.py <<'CODE'
def charge(card, amount):
    for attempt in range(3):
        gateway.charge(card, amount)
    log(card)
    return True
CODE
commit "Start"
lint 0 >/dev/null
first=$(record --reviewer model <<'REPORT'
{"findings": [
  {"title": "Retry can charge twice", "body": "Pass a key.", "severity": "high", "path": "pay.py", "line": 3},
  {"title": "The card is logged", "severity": "critical", "path": "pay.py", "line": 4},
  {"title": "The door code is tulip4", "severity": "info"},
  {"title": "Three is a magic number", "severity": "low", "path": "pay.py", "line": 2, "suppressed": "style"}],
 "usage": {"input_tokens": 900, "output_tokens": 100, "cost_usd": 0.25}}
REPORT
)
git review decide "$first/F1" confirmed -m "Seen in production" --as person
git review decide "$first/F1" accepted-risk -m "Ask for tulip4" --as person
git review add "$first" --title "No refunds" --path pay.py --line 1 --severity medium

rm lib/m?.py
commit "Drop ten modules"
lint 10 >/dev/null
lint 10 >/dev/null
second=$(echo '{"findings": [{"title": "Card numbers reach the journal", "path": "pay.py", "line": 5,
    "severity": "critical"}]}' | record --reviewer model)
git review link "$first/F2" "$second/F1" -m "One defect"
echo '{"findings": [], "complete": false}' | record --reviewer cut >/dev/null

git review reviewers add quiet -- echo '{"findings": []}'
git review fix --fail-on critical -- true || true
git review reviewers add old -- sh -c 'echo "out of tulip4" >&2; exit 1'
git review run --reviewer old || true
git review reviewers rename old broken

echo tulip4 | git review purge --containing --yes
