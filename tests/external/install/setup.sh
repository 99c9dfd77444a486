#!/bin/sh
# Installs the hook managers, an old and a new git, Git LFS, man and three shells.
set -eu
mkdir -p "$TOOLS/bin"

if [ ! -x "$TOOLS/hook-managers/node_modules/.bin/lefthook" ]; then
    # The install script of lefthook would put hooks in whichever repository we are in.
    npm install --ignore-scripts --silent --no-audit --no-fund --prefix "$TOOLS/hook-managers" \
        husky@9.1.7 lefthook@2.3.3
fi
ln -sf "$TOOLS/hook-managers/node_modules/.bin/husky" "$TOOLS/bin/husky"
ln -sf "$TOOLS/hook-managers/node_modules/.bin/lefthook" "$TOOLS/bin/lefthook"

if [ ! -x "$TOOLS/pre-commit/bin/pre-commit" ]; then
    python3 -m venv "$TOOLS/pre-commit"
    "$TOOLS/pre-commit/bin/pip" install --quiet pre-commit==4.7.0
fi
ln -sf "$TOOLS/pre-commit/bin/pre-commit" "$TOOLS/bin/pre-commit"

# Kept off PATH, so that only the tests that ask for it get this git.
if [ ! -x "$TOOLS/new-git/bin/git" ]; then
    micromamba create --quiet --yes --prefix "$TOOLS/new-git" --channel conda-forge git=2.56.0
fi

# The oldest git that is supported, and Git LFS. Both are kept off PATH too.
if [ ! -x "$TOOLS/old-git/bin/git" ]; then
    micromamba create --quiet --yes --prefix "$TOOLS/old-git" --channel conda-forge git=2.30.2
fi
if [ ! -x "$TOOLS/lfs/bin/git-lfs" ]; then
    micromamba create --quiet --yes --prefix "$TOOLS/lfs" --channel conda-forge git-lfs=3.7.1
fi

# Debian's fish 3.6.0 completes no git subcommand that is a program of its own.
if [ ! -x "$TOOLS/fish/bin/fish" ]; then
    micromamba create --quiet --yes --prefix "$TOOLS/fish" --channel conda-forge fish=4.6.0
fi

if ! command -v man >/dev/null || ! command -v zsh >/dev/null ||
    [ ! -e /usr/share/bash-completion/bash_completion ]; then
    apt-get update --quiet
    apt-get install --yes --quiet --no-install-recommends man-db bash-completion zsh
fi
