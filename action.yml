name: git review
description: Reviews a pull request with your reviewers, comments on it, and gates it.
branding:
  icon: check-circle
  color: green

inputs:
  args:
    description: The options of `git review ci`, with spaces between them.
    default: --trust-base --comment
  token:
    description: The token with which it reads and writes comments.
    default: ${{ github.token }}
  version:
    description: The release to install. By default it is the action's own.
    default: ""
  sha256:
    description: The archive's checksum. By default it is the one that the release states.
    default: ""
  downloads:
    description: The address of a folder with the release's files, such as a mirror's.
    default: ""

runs:
  using: composite
  steps:
    - name: Install git review
      shell: bash
      env:
        VERSION: ${{ inputs.version }}
        SHA256: ${{ inputs.sha256 }}
        DOWNLOADS: ${{ inputs.downloads }}
        REPOSITORY: ${{ github.action_repository }}
      run: |
        own=$(sed -n 's/^version = "\(.*\)"/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
        version=${VERSION:-$own}
        release=$GITHUB_SERVER_URL/$REPOSITORY/releases/download/v${version#v}
        sh "$GITHUB_ACTION_PATH/packaging/install.sh" "${DOWNLOADS:-$release}" "$version" "$RUNNER_TEMP/git-review" "$SHA256"
        echo "$RUNNER_TEMP/git-review/bin" >>"$GITHUB_PATH"

    - name: Review
      shell: bash
      env:
        ARGS: ${{ inputs.args }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        read -r -a args <<<"${ARGS//$'\n'/ }"
        git review ci "${args[@]}"
