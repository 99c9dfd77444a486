#!/bin/sh
# The installers of Python programs. setup.sh installs pre-commit.
set -eu
if [ ! -x "$TOOLS/installers/bin/pipx" ]; then
    python3 -m venv "$TOOLS/installers"
    "$TOOLS/installers/bin/pip" install --quiet pipx==1.22.0 uv==0.14.0
fi
# The oldest C library that the Linux binary runs on.
if [ ! -d "$TOOLS/old-glibc/x86_64-conda-linux-gnu" ]; then
    micromamba create --quiet --yes --prefix "$TOOLS/old-glibc" --channel conda-forge sysroot_linux-64=2.17
fi
