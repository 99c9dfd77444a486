#!/bin/sh
# Installs a real Gitea, and GitHub's own schemas for its mock.
set -eu

here="$TOOLS/pulls"
[ -e "$here/installed-1" ] && exit 0
mkdir -p "$here"

micromamba create -q -y -p "$here/conda" -c conda-forge gitea=1.25.5
npm install --prefix "$here" --ignore-scripts --no-audit --no-fund --save-exact \
    @octokit/openapi@24.0.0 @octokit/graphql-schema@16.0.0 ajv@8.21.0 graphql@16.16.0
touch "$here/installed-1"
