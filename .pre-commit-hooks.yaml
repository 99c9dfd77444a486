- id: git-review
  name: git review
  description: Reviews what is staged, and stops a commit that has a blocker. It starts the `git review` that you have installed.
  # During a merge, all that is merged in would count as your own staged work.
  entry: sh -c 'git rev-parse -q --verify MERGE_HEAD >/dev/null || exec git review check --staged "$@"' --
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
