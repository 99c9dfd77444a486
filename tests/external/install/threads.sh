#!/bin/sh
# tmux, to drive the terminal UI, and a real Python package for ruff to review.
set -eu
if [ ! -x "$TOOLS/tmux/bin/tmux" ]; then
    micromamba create --quiet --yes --prefix "$TOOLS/tmux" --channel conda-forge tmux=3.5a
fi
ln -sf "$TOOLS/tmux/bin/tmux" "$TOOLS/bin/tmux"
if [ ! -d "$TOOLS/packages/requests" ]; then
    python3 -m pip install --quiet --no-deps --no-compile --target "$TOOLS/packages" requests==2.32.3
fi
