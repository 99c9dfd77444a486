# Include this in .gitlab-ci.yml, and set two CI/CD variables:
#   GIT_REVIEW_URL    git review's repository
#   GIT_REVIEW_TOKEN  an access token with write_repository. Without it the job only gates.
review:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  before_script:
    # Built outside the checkout, so that the merge request's .cargo/ cannot steer it.
    - (cd / && cargo install --locked --git "$GIT_REVIEW_URL" git-review-ledger)
    # Install your reviewers here.
    - |
      if [ -n "${GIT_REVIEW_TOKEN:-}" ]; then
        git remote set-url origin "$CI_PROJECT_URL.git"
        git config credential.helper '!f() { echo username=oauth2; echo "password=$GIT_REVIEW_TOKEN"; }; f'
      fi
  script:
    - git review ci --trust-base
  after_script:
    - git review export --format gitlab --base "origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME" > gl-code-quality-report.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
