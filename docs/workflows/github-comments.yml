# Save as .github/workflows/review-comments.yml, beside review.yml.
# After a /review comment or a review, it runs the pull request's check again, which then reads them.
# It is a file of its own because a job that is skipped counts as passed.
name: Review comments

on:
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
  pull_request_review:
    types: [submitted, dismissed]

permissions:
  actions: write
  pull-requests: read

jobs:
  again:
    # On a fork's pull request, only a general comment's job has a token that may start another.
    if: >-
      (github.event.issue.pull_request || github.event.pull_request.head.repo.id == github.event.repository.id)
      && (github.event_name == 'pull_request_review' || contains(github.event.comment.body, '/review '))
    runs-on: ubuntu-latest
    concurrency: review-again-${{ github.event.issue.number || github.event.pull_request.number }}
    steps:
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          PULL: ${{ github.event.issue.number || github.event.pull_request.number }}
        run: |
          tip=$(gh pr view "$PULL" --json headRefOid --jq .headRefOid)
          run=$(gh run list --workflow review.yml --commit "$tip" --limit 1 --json databaseId --jq '.[].databaseId')
          if [ -n "$run" ]; then
            gh run watch "$run" >/dev/null
            gh run rerun "$run"
          fi
