# Save as .github/workflows/review.yml, and set the variable GIT_REVIEW_URL to git review's repository.
name: Review

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions:
  contents: write # Publishes refs/reviews/*. A fork's job gets a read-only token, and still gates.

concurrency: review-${{ github.ref }}

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4

      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/git-review
          key: git-review-${{ runner.os }}-1 # Raise the number to upgrade.

      - if: steps.cache.outputs.cache-hit != 'true'
        working-directory: ${{ runner.temp }} # The pull request's .cargo/ must not steer this build.
        env:
          GIT_REVIEW_URL: ${{ vars.GIT_REVIEW_URL }}
        run: cargo install --locked --git "$GIT_REVIEW_URL" git-review-ledger

      # Install your reviewers here, such as: pipx install ruff

      - run: git review ci --trust-base
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }} # Only if `claude` is a reviewer.
