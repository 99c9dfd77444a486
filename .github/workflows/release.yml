# docs/releasing.md says what to set up first.
name: Release

on:
  push:
    tags: ["v*"]
  # Started by hand, it builds everything and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  agree:
    name: The tag, the changelog and Cargo.toml agree
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: grep -Fx "repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"" Cargo.toml
      - if: github.event_name == 'push'
        run: |
          grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          grep -Fx "## ${GITHUB_REF_NAME#v}" CHANGELOG.md

  test:
    uses: ./.github/workflows/test.yml

  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - name: Build the crate as crates.io will hold it
        if: matrix.os == 'ubuntu-latest'
        run: cargo package --locked
      - run: python packaging/build.py
      - name: Run the main job from the archive
        run: |
          mkdir unpacked
          tar -xzf dist/*.tar.gz -C unpacked --strip-components 1
          GIT_REVIEW=$PWD/unpacked/bin/git-review sh fixtures-repos/demo.sh
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.os }}
          path: |
            dist/*.whl
            dist/*.tar.gz
            dist/*.sha256

  # A job for each place, so that one that fails can be run again by itself.
  publish:
    if: github.event_name == 'push'
    needs: [agree, test, build]
    strategy:
      fail-fast: false
      matrix:
        to: [github, pypi, npm, crates]
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: write # Makes the release.
      id-token: write # PyPI and npm take this in place of a token.
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true

      - if: matrix.to == 'github'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          awk -v ours="## ${GITHUB_REF_NAME#v}" '/^## / { inside = $0 == ours; next } inside' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file notes.md dist/* packaging/install.sh

      - if: matrix.to == 'pypi'
        run: mkdir wheels && cp dist/*.whl wheels
      - if: matrix.to == 'pypi'
        uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels

      - if: matrix.to == 'npm'
        uses: actions/setup-node@v6
        with:
          node-version: 24
          registry-url: https://registry.npmjs.org
      - if: matrix.to == 'npm'
        run: python3 packaging/build.py --npm-only && npm publish ./dist/*.tgz

      # `build` has verified the crate. Doing so here would run dependencies' build scripts with this job's rights.
      - if: matrix.to == 'crates'
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
        run: rustup toolchain install 1.95.0 --profile minimal && cargo +1.95.0 publish --locked --no-verify
