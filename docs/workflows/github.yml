# Save as .github/workflows/review.yml, and make the job `review` a required check.
name: Review

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

# A fork's job gets a read-only token. It then publishes and posts nothing, and still gates.
permissions:
  contents: write # Publishes refs/reviews/*, and resolves threads.
  pull-requests: write

concurrency: review-${{ github.event.pull_request.number || github.ref }}

env:
  # Write git review's repository here. A fork's job cannot read a variable.
  GIT_REVIEW_URL: https://example.invalid/git-review.git

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5

      # Pull requests use the binary that a push to main has built.
      - id: cache
        uses: actions/cache/restore@v4
        with:
          path: ~/.cargo/bin/git-review
          key: git-review-${{ runner.os }}-1 # Raise the number to upgrade.

      - if: steps.cache.outputs.cache-hit != 'true'
        working-directory: ${{ runner.temp }} # The pull request's .cargo/ must not steer this build.
        run: cargo install --locked --git "$GIT_REVIEW_URL" git-review-ledger

      # Saved at once, since a job that the review fails would save nothing.
      - if: steps.cache.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: ~/.cargo/bin/git-review
          key: ${{ steps.cache.outputs.cache-primary-key }}

      # Install your reviewers here, such as: pipx install ruff

      - run: git review ci --trust-base --comment
        env:
          GITHUB_TOKEN: ${{ github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }} # Only if `claude` is a reviewer.
