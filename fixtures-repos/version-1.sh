#!/bin/sh
# Wrote version-1.bundle, in an empty repository: a ledger with every kind of record.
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

# Three unused imports in each file under lib/.
lint() {
    for path in lib/*.py; do
        for line in 1 2 3; do
            printf '{"title": "Unused import %s:%s", "rule": "F401", "severity": "low", ' "$path" "$line"
            printf '"path": "%s", "line": %s}\n' "$path" "$line"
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
printf 'URL = "https://shop:%s@example.invalid"\n' k7Qz2Lw9 >settings.py
commit "Start"
lint
first=$(record --reviewer model <<'REPORT'
{"findings": [
  {"title": "Retry can charge twice", "body": "Pass a key.", "severity": "high", "path": "pay.py", "line": 3},
  {"title": "The card is logged", "severity": "critical", "path": "pay.py", "line": 4},
  {"title": "The door code is tulip4", "severity": "info"},
  {"title": "Three is a magic number", "severity": "low", "path": "pay.py", "line": 2, "suppressed": "style"},
  {"title": "A password is in the address", "severity": "medium", "path": "settings.py", "line": 1},
  {"title": "It has no tests", "severity": "low", "path": "pay.py"}],
 "usage": {"input_tokens": 900, "output_tokens": 100, "cost_usd": 0.25}}
REPORT
)
git review decide "$first/F1" confirmed -m "Seen in production" --as person
git review decide "$first/F1" accepted-risk -m "Ask for tulip4" --as person
git review decide "$first/F6" fixed -m "They are in another repository" --as person
git review add "$first" --title "No refunds" --path pay.py --line 1 --severity medium

# Two branches resolve threads, and a join holds what their merge is left with.
git switch -q -c tidy
rm lib/m?.py
commit "Drop ten modules"
lint
git switch -q main
rm lib/m[12]?.py
commit "Drop twenty others"
lint
git merge -q --no-edit tidy
git review reconcile

# A fix is reverted, and the same report comes twice.
git restore --source=:/Start lib/m0.py
commit "Bring one back"
lint
lint
second=$(echo '{"findings": [{"title": "Card numbers reach the journal", "path": "pay.py", "line": 5,
    "severity": "critical"}]}' | record --reviewer model)
git review link "$first/F2" "$second/F1" -m "One defect"
echo '{"findings": [], "complete": false}' | record --reviewer cut || true

git review reviewers add quiet -- echo '{"findings": []}'
git review fix --fail-on critical -- true || true
echo "# Uncommitted" >>pay.py
git review run --dirty --reviewer quiet
git restore pay.py
git review reviewers add old -- sh -c 'echo "out of tulip4" >&2; exit 1'
git review run --reviewer old || true
git review reviewers rename old broken

echo tulip4 | git review purge --containing --yes

# A second head, laid out in folders as a commit of many records is.
rename='{"body":{"from":"cut","to":"partial"},"kind":"rename","version":1}'
id=$(printf %s "$rename" | sha256sum | cut -c 1-64)
blob=$(printf %s "$rename" | git hash-object -w --stdin)
folder=$(printf '100644 blob %s\t%s.rename.0\n' "$blob" "$id" | git mktree)
tree=$(printf '040000 tree %s\t%.2s\n' "$folder" "$id" | git mktree)
head=$(git commit-tree -m "Rename a reviewer" "$tree")
git update-ref "refs/reviews/heads/$head" "$head"

git bundle create -q ../version-1.bundle main --glob='refs/reviews/*'
