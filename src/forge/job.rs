//! What GitHub's and GitLab's variables say about the job.

/// Anything may be unknown, as on another CI system.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CiJob {
    /// The branch that the pull request is to go into.
    pub base: Option<String>,
    /// The pull request by its number, since two forks may use one branch name. Else the branch.
    pub change: Option<String>,
}

impl CiJob {
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let github = variable("GITHUB_REF").unwrap_or_default();
        let pull = github.strip_prefix("refs/pull/").and_then(|rest| rest.split('/').next());
        let change = (pull.map(|number| format!("pull/{number}")))
            .or_else(|| Some(format!("merge-requests/{}", variable("CI_MERGE_REQUEST_IID")?)))
            .or_else(|| github.strip_prefix("refs/heads/").map(String::from))
            .or_else(|| variable("CI_COMMIT_BRANCH"));
        let base =
            variable("GITHUB_BASE_REF").or_else(|| variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"));
        Self { base, change }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_forge_names_the_change_and_its_base() {
        for (variables, base, change) in [
            ("GITHUB_REF=refs/pull/7/merge GITHUB_BASE_REF=main", Some("main"), Some("pull/7")),
            ("GITHUB_REF=refs/heads/a/b GITHUB_BASE_REF=", None, Some("a/b")),
            (
                "CI_MERGE_REQUEST_IID=3 CI_MERGE_REQUEST_TARGET_BRANCH_NAME=dev",
                Some("dev"),
                Some("merge-requests/3"),
            ),
            ("CI_COMMIT_BRANCH=main", None, Some("main")),
            ("GITHUB_REF=refs/tags/v1", None, None),
        ] {
            let pairs =
                variables.split(' ').filter_map(|pair| pair.split_once('=')).collect::<Vec<_>>();
            let job =
                CiJob::from_variables(|name| Some(pairs.iter().find(|it| it.0 == name)?.1.into()));
            assert_eq!((job.base.as_deref(), job.change.as_deref()), (base, change));
        }
    }
}
