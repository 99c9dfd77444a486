#!/bin/sh
# A stand-in for a model. It keeps each request, and reports every line that says BUG.
here=$(dirname "$0")
request=$(cat)
run=$(printf '%s' "$request" | sed 's/^{"run":"\([0-9a-f]*\)".*/\1/')
printf '%s\n' "$request" >"$here/$run.request"
echo "$run" >>"$here/calls"
usage=

case $request in *+HOLD*)
    mkfifo "$here/$run.release"
    # The grandchild holds this FIFO open, so a test can tell when it has ended.
    mkfifo "$here/$run.alive"
    (cat "$here/$run.release" >/dev/null) 3<>"$here/$run.alive" &
    echo "$run $PPID" >"$here/started"
    wait
esac

# shellcheck source=/dev/null
. "$here/habit"

findings=$(git grep -n BUG | sed 's/^\([^:]*\):\([0-9]*\):\(.*\)/{"path":"\1","line":\2,"title":"\3","severity":"high"}/' | paste -s -d , -)
echo "{\"findings\":[$findings]$usage}"
