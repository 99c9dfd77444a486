#!/bin/sh
# Installs what checks the exports and the workflows, and the linters whose reports are imported.
set -eu

here="$TOOLS/interchange"
[ -e "$here/installed-2" ] && exit 0
mkdir -p "$here" "$TOOLS/bin"

command -v chromium >/dev/null || { apt-get update -qq && apt-get install -qq -y chromium; }
micromamba create -q -y -p "$here/conda" -c conda-forge actionlint=1.7.12
npm install --prefix "$here" --ignore-scripts --no-audit --no-fund --save-exact \
    @microsoft/sarif-multitool@5.7.0 playwright-core@1.64.1 axe-core@4.14.1
python3 -m venv "$here/venv"
"$here/venv/bin/pip" install -q --no-compile 'bandit[sarif]==1.9.4' check-jsonschema==0.33.0

# Npm's launcher for Multitool splits its arguments at ";".
multitool="$here/node_modules/@microsoft/sarif-multitool-linux/Sarif.Multitool"
chmod +x "$multitool"
ln -sf "$multitool" "$TOOLS/bin/sarif-multitool"
ln -sf "$here/conda/bin/actionlint" "$here/venv/bin/bandit" "$here/venv/bin/check-jsonschema" \
    "$TOOLS/bin/"
touch "$here/installed-2"
