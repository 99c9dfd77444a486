name: Test

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: sh fixtures-repos/demo.sh
      - if: runner.os != 'Windows'
        run: cargo test --locked --no-fail-fast
      # The team histories need named pipes and symbolic links.
      - if: runner.os == 'Windows'
        run: cargo test --locked --no-fail-fast --lib --test journeys
