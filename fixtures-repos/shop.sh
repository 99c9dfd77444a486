#!/bin/sh
# Run in an empty repository. Makes `main` with one commit, and `feat` on top of it with a change
# that has two defects: src/pay.py:6 can charge twice, and src/pay.py:11 logs a token.
set -eu
export GIT_AUTHOR_DATE='2026-01-01T12:00:00Z' GIT_COMMITTER_DATE='2026-01-01T12:00:00Z'

mkdir src
cat >src/db.py <<'EOF'
def find_user(cursor, name):
    query = "SELECT * FROM users WHERE name = '" + name + "'"
    return cursor.execute(query).fetchone()


def count_users(cursor):
    return cursor.execute("SELECT COUNT(*) FROM users").fetchone()[0]
EOF
git add .
git commit -q -m "Look users up"

git checkout -q -b feat
cat >src/pay.py <<'EOF'
import logging


def charge(gateway, card, amount):
    for attempt in range(3):
        gateway.charge(card, amount)
    return amount


def connect(gateway, session):
    logging.info("connecting with %s", session.token)
    return gateway.open(session)
EOF
git add .
git commit -q -m "Take payments"
