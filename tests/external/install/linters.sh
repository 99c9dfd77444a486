#!/bin/sh
# Installs the linters of the table that reviewers.sh and interchange.sh do not.
set -eu

# Debian's are the only builds of these, in the versions of its release.
for program in rubocop checkstyle clang-tidy phpcs; do
    command -v $program >/dev/null ||
        apt-get install -y --no-install-recommends rubocop checkstyle clang-tidy php-codesniffer php-xml
done

here="$TOOLS/linters"
[ -e "$here/installed-1" ] && exit 0
mkdir -p "$here" "$TOOLS/bin"

micromamba create -q -y -p "$here/conda" -c conda-forge \
    go-nocgo=1.26.3 golangci-lint=2.12.2 tflint=0.62.1 cppcheck=2.20.1
npm install --prefix "$here" --no-audit --no-fund --loglevel error --save-exact \
    @biomejs/biome@2.6.12 markdownlint-cli@0.48.0 oxlint@1.100.0 prettier@3.10.3 pyright@1.1.414 \
    stylelint@17.16.0 typescript@7.1.2
python3 -m venv "$here/venv"
"$here/venv/bin/pip" install -q --no-compile basedpyright==1.40.2 flake8==7.5.0 mypy==2.5.0 \
    pylint==4.2.1 pyrefly==1.5.3 sqlfluff==4.5.0 ty==1.5.0 typos==1.53.0 yamllint==1.38.0 \
    zizmor==1.34.0
# Its requirements conflict with the others'.
python3 -m venv "$here/checkov"
"$here/checkov/bin/pip" install -q --no-compile checkov==3.4.5

link() {
    folder=$1
    shift
    for program; do
        ln -sf "$here/$folder/$program" "$TOOLS/bin/"
    done
}
link conda/bin go golangci-lint tflint cppcheck
link node_modules/.bin biome markdownlint oxlint prettier pyright stylelint tsc
link venv/bin basedpyright flake8 mypy pylint pyrefly sqlfluff ty typos yamllint zizmor
link checkov/bin checkov
ln -sf "$TOOLS/reviewers/node_modules/.bin/eslint" "$TOOLS/bin/"
touch "$here/installed-1"
