#!/bin/sh
# Installs the agent CLIs and the linters that the ready-made reviewers start.
set -eu

here="$TOOLS/reviewers"
[ -e "$here/installed-1" ] && exit 0
mkdir -p "$here" "$TOOLS/bin"

command -v ip >/dev/null || apt-get install -y iproute2
command -v openssl >/dev/null || apt-get install -y openssl ca-certificates
micromamba create -q -y -p "$here/conda" -c conda-forge nodejs=24.16.0 shellcheck=0.11.0
PATH="$here/conda/bin:$PATH" npm install --prefix "$here" --no-audit --no-fund --save-exact \
    @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 \
    opencode-ai@1.19.5 eslint@10.17.0 @eslint/js@10.0.1
python3 -m venv "$here/venv"
"$here/venv/bin/pip" install -q --no-compile ruff==0.17.8 semgrep==1.190.0

for program in conda/bin/node conda/bin/shellcheck venv/bin/ruff venv/bin/semgrep \
    node_modules/.bin/claude node_modules/.bin/codex node_modules/.bin/gemini \
    node_modules/.bin/opencode; do
    ln -sf "$here/$program" "$TOOLS/bin/"
done
touch "$here/installed-1"
