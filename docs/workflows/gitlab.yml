# Include this in .gitlab-ci.yml, and set two CI/CD variables:
#   GIT_REVIEW_URL    git review's repository
#   GIT_REVIEW_TOKEN  an access token with the scope api. Without it the job only gates.
# A comment starts no pipeline on GitLab. After a /review comment, retry the job.
review:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  cache:
    key: git-review-1 # Raise the number to upgrade.
    paths: [.git-review-cache]
    when: always
  before_script:
    - |
      cache=$CI_PROJECT_DIR/.git-review-cache
      # The merge request may not supply the program, and its .cargo/ may not steer the build.
      [ -z "$(git ls-files .git-review-cache)" ] || rm -rf "$cache"
      [ -x "$cache/bin/git-review" ] ||
        (cd / && cargo install --locked --root "$cache" --git "$GIT_REVIEW_URL" git-review-ledger)
      cp "$cache/bin/git-review" /usr/local/bin
    # Install your reviewers here.
    - |
      if [ -n "${GIT_REVIEW_TOKEN:-}" ]; then
        # With a user's name in it, the runner does not rewrite the address to carry the job's token.
        git remote set-url origin "$(git config remote.origin.url | sed -E 's#://([^/]*@)?#://oauth2@#')"
        git config --replace-all credential.helper ''
        git config --add credential.helper '!f() { echo username=oauth2; echo "password=$GIT_REVIEW_TOKEN"; }; f'
      fi
  script:
    - GITLAB_TOKEN="${GIT_REVIEW_TOKEN:-}" git review ci --trust-base ${GIT_REVIEW_TOKEN:+--comment}
  after_script:
    - git review export --format gitlab ${CI_MERGE_REQUEST_DIFF_BASE_SHA:+--base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"} > gl-code-quality-report.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
