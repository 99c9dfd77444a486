# For Gitea and Forgejo: save as .gitea/workflows/review.yml. Set the secret REVIEW_TOKEN to a token that may
# write the repository and its issues, and read its own user.
name: Review

on:
  pull_request:
  issue_comment:
    types: [created]
  push:
    branches: [main]

env:
  GIT_REVIEW_URL: https://example.invalid/git-review.git # Write git review's repository here.

jobs:
  review:
    if: >-
      github.event_name != 'issue_comment'
      || github.event.issue.pull_request && startsWith(github.event.comment.body, '/review ')
    runs-on: ubuntu-latest # It needs git and Rust.
    steps:
      - uses: actions/checkout@v4

      - id: cache
        uses: actions/cache/restore@v4
        with:
          path: ~/.git-review
          key: git-review-${{ runner.arch }}-1 # Raise the number to upgrade.

      # Built outside the checkout, so that the pull request's .cargo/ cannot steer it.
      - if: steps.cache.outputs.cache-hit != 'true'
        run: cd / && cargo install --locked --root ~/.git-review --git "$GIT_REVIEW_URL" git-review-ledger

      # Saved at once, since a job that the review fails would save nothing.
      - if: steps.cache.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: ~/.git-review
          key: ${{ steps.cache.outputs.cache-primary-key }}

      - run: echo ~/.git-review/bin >>"$GITHUB_PATH"

      # Install your reviewers here.

      - run: git review ci --trust-base --comment --forge gitea
        env:
          GITEA_TOKEN: ${{ secrets.REVIEW_TOKEN }}
