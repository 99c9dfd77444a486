#!/bin/sh
# The main job, in a scratch repository and a clone of it. It needs no key, server or network, and
# leaves nothing behind. GIT_REVIEW names a binary to use instead of building one.
set -eu

if [ -z "${GIT_REVIEW:-}" ]; then
    project=$(cd "$(dirname "$0")/.." && pwd)
    cargo build --locked --manifest-path "$project/Cargo.toml" --target-dir "$project/target"
    GIT_REVIEW=$project/target/debug/git-review
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# Your own git settings, hooks and reviewers stay out of it.
# shellcheck disable=SC2046
unset $(git rev-parse --local-env-vars) XDG_CONFIG_HOME XDG_CACHE_HOME GIT_CONFIG_GLOBAL
PATH=$(dirname "$GIT_REVIEW"):$PATH
export HOME="$scratch" GIT_CONFIG_NOSYSTEM=1 GIT_PAGER=cat
git config --global user.name Demo
git config --global user.email demo@example.invalid
git config --global init.defaultBranch main

heading() { printf '\n== %s\n' "$1"; }
show() {
    printf '$ %s\n' "$*"
    "$@"
}
# Like `show`, for a command that must end with the given exit code.
expect() {
    wanted=$1
    shift
    code=0
    show "$@" || code=$?
    echo "(exit $code)"
    [ "$code" = "$wanted" ]
}

git init -q --bare origin.git
git init -q shop
cd shop
git remote add origin ../origin.git
printf 'def total(prices):\n    return sum(prices)\n' >cart.py
git add .
git commit -q -m "Add the cart"
git push -q -u origin main

heading "Install the hooks"
show git review init </dev/null
git checkout -q -b discount

heading "A commit starts a review, which finds a half-finished merge"
printf '%s\n' '' '' 'def discount(total):' '<<<<<<< HEAD' '    return total * 0.9' \
    '=======' '    return total * 0.8' '>>>>>>> sale' >>cart.py
show git commit -q -a -m "Add a discount"
git review wait >/dev/null
show git review
expect 1 git review check

heading "A reworded commit costs nothing, and keeps its finding"
show git commit -q --amend -m "Give a discount"
git review wait >/dev/null
show git review runs --limit 2
git review runs --limit 1 --json | grep -q '"status":"skipped"'
expect 1 git review check

heading "A fix is judged, with evidence"
printf 'def total(prices):\n    return sum(prices)\n\n\ndef discount(total):\n    return total * 0.9\n' >cart.py
show git commit -q -a -m "Finish the merge"
git review wait >/dev/null
show git review reconcile
expect 0 git review check

heading "A clone has the same state"
git push -q -u origin discount
show git review sync origin
git review findings --all --json >../here.json
git clone -q --branch discount ../origin.git ../clone
cd ../clone
echo "\$ cd ../clone"
show git review sync origin
show git review findings --all
git review findings --all --json | cmp - ../here.json
echo "Both clones list the same threads."
