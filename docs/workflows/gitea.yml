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

      # Built outside the checkout, so that the pull request's .cargo/ cannot steer it.
      - run: cd / && cargo install --locked --git "$GIT_REVIEW_URL" git-review-ledger

      # Install your reviewers here.

      - run: git review ci --trust-base --comment --forge gitea
        env:
          GITEA_TOKEN: ${{ secrets.REVIEW_TOKEN }}
