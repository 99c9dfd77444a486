//! What a forge's variables and event file say about the job.

use anyhow::{Context, Result};
use serde_json::Value;

use super::ForgeKind;
use crate::model::CommitId;

/// Anything may be unknown, as on another CI system.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CiJob {
    pub base: Option<JobBase>,
    /// The pull request by its number, since two forks may use one branch name. Else the branch.
    pub change: Option<String>,
    pub pull: Option<u64>,
    pub title: Option<String>,
    pub subject: JobSubject,
    /// Whether the job has the repository's secrets, and the code may be a stranger's.
    pub is_exposed: bool,
    pub forge: Option<ForgeKind>,
    /// The project that has the merge request, if the job runs in a fork of it.
    pub pull_project: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobBase {
    /// A branch of the remote, or a commit.
    Named(String),
    /// The default branch with no commit before: its first push, or a scheduled job.
    DefaultBranch,
}

/// What the job is to review.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum JobSubject {
    /// HEAD, which may have no commit of its own.
    #[default]
    Branch,
    /// HEAD, which is a pull request's tip or a merge of it.
    Pull,
    /// A merge queue's commit for a pull request.
    Queued,
    /// A pull request that may not be checked out, with its tip if that is known.
    PullElsewhere(Option<CommitId>),
}

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl CiJob {
    pub fn from_environment() -> Result<Self> {
        let read = |path: String| {
            let parse = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&path)?)?);
            parse().with_context(|| format!("cannot read the job's event from {path}"))
        };
        let event = variable("GITHUB_EVENT_PATH").map(read).transpose()?;
        Ok(Self::of(&variable, &event.unwrap_or_default()))
    }

    /// The branch or commit that this job's pull request goes into. Every command asks, also in a
    /// container that lacks the event's file, so only the variables are read.
    pub fn pull_target() -> Option<String> {
        match Self::of(&variable, &Value::Null) {
            Self {
                base: Some(JobBase::Named(base)),
                subject: JobSubject::Pull | JobSubject::PullElsewhere(_),
                ..
            } => Some(base),
            _ => None,
        }
    }

    fn of(variable: Variables, event: &Value) -> Self {
        let is_gitlab = ["CI_MERGE_REQUEST_IID", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"]
            .into_iter()
            .chain(["GITLAB_CI", "CI_COMMIT_BRANCH"])
            .any(|name| variable(name).is_some());
        let job =
            if is_gitlab { Self::on_gitlab(variable) } else { Self::on_github(variable, event) };
        let title = event.pointer("/pull_request/title").and_then(Value::as_str).map(String::from);
        let title = title.or_else(|| variable("CI_MERGE_REQUEST_TITLE"));
        let forges = [
            ("GITLAB_CI", ForgeKind::Gitlab),
            ("GITEA_ACTIONS", ForgeKind::Gitea),
            ("FORGEJO_ACTIONS", ForgeKind::Gitea),
            ("GITHUB_ACTIONS", ForgeKind::Github),
        ];
        let forge = forges.into_iter().find_map(|(name, kind)| variable(name).map(|_| kind));
        Self { forge: forge.or(is_gitlab.then_some(ForgeKind::Gitlab)), title, ..job }
    }

    /// The job for a pull request that the user names.
    pub fn for_pull(self, number: u64) -> Self {
        if self.pull == Some(number) {
            return self;
        }
        let Self { forge, is_exposed, .. } = self;
        Self {
            pull: Some(number),
            subject: JobSubject::PullElsewhere(None),
            forge,
            is_exposed,
            ..Self::default()
        }
    }

    /// Whether it reviews a pull request itself, and not a commit that was made from one.
    pub fn is_for_pull(&self) -> bool {
        self.pull.is_some() && self.subject != JobSubject::Queued
    }

    /// Gitea's and Forgejo's runners set the same variables.
    fn on_github(variable: Variables, event: &Value) -> Self {
        let text = |pointer| event.pointer(pointer).and_then(Value::as_str).map(String::from);
        let name = variable("GITHUB_EVENT_NAME").unwrap_or_default();
        let reference = variable("GITHUB_REF").unwrap_or_default();
        let branch = reference.strip_prefix("refs/heads/").map(String::from);
        if name == "merge_group" {
            let entry = reference.rsplit('/').next().and_then(|it| it.strip_prefix("pr-"));
            return Self {
                base: text("/merge_group/base_sha").map(JobBase::Named),
                change: branch,
                pull: entry.and_then(|it| it.split('-').next()?.parse().ok()),
                subject: JobSubject::Queued,
                ..Self::default()
            };
        }
        let checked_out = reference.strip_prefix("refs/pull/");
        let commented = event["issue"]["number"].as_u64();
        let pull = (checked_out.and_then(|rest| rest.split('/').next()?.parse().ok()))
            .or(event["pull_request"]["number"].as_u64())
            .or(commented.filter(|_| event["issue"]["pull_request"].is_object()));
        let target = variable("GITHUB_BASE_REF").or_else(|| text("/pull_request/base/ref"));
        if pull.is_none() && target.is_none() {
            return Self::of_push(branch, text("/repository/default_branch"), text("/before"));
        }
        let is_elsewhere = checked_out.is_none() || name == "pull_request_target";
        let tip = text("/pull_request/head/sha").and_then(|id| id.parse().ok());
        let [from, to] = ["head", "base"].map(|end| &event["pull_request"][end]["repo"]["id"]);
        Self {
            base: target.map(JobBase::Named),
            change: pull.map(|number| format!("pull/{number}")).or(variable("GITHUB_HEAD_REF")),
            pull,
            subject: if is_elsewhere { JobSubject::PullElsewhere(tip) } else { JobSubject::Pull },
            is_exposed: is_elsewhere && (from.is_null() || from != to),
            ..Self::default()
        }
    }

    fn on_gitlab(variable: Variables) -> Self {
        let pull = variable("CI_MERGE_REQUEST_IID").and_then(|number| number.parse().ok());
        let target = variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME");
        if pull.is_none() && target.is_none() {
            let (default, before) =
                (variable("CI_DEFAULT_BRANCH"), variable("CI_COMMIT_BEFORE_SHA"));
            return Self::of_push(variable("CI_COMMIT_BRANCH"), default, before);
        }
        // A fork's pipeline runs in the fork, whose branch of the target's name is its own.
        let is_in_fork = variable("CI_PROJECT_ID") != variable("CI_MERGE_REQUEST_PROJECT_ID");
        let base = if is_in_fork { variable("CI_MERGE_REQUEST_DIFF_BASE_SHA") } else { target };
        Self {
            base: base.map(JobBase::Named),
            change: pull.map(|number| format!("merge-requests/{number}")),
            pull,
            subject: JobSubject::Pull,
            pull_project: variable("CI_MERGE_REQUEST_PROJECT_PATH").filter(|_| is_in_fork),
            ..Self::default()
        }
    }

    /// Only the default branch is measured from the push before. On another, a second push would
    /// excuse the first, and could bring its own settings.
    fn of_push(branch: Option<String>, default: Option<String>, before: Option<String>) -> Self {
        let before = before.filter(|id| id.bytes().any(|digit| digit != b'0'));
        let base = match default {
            Some(default) if branch.as_ref() != Some(&default) => Some(JobBase::Named(default)),
            Some(_) => Some(before.map_or(JobBase::DefaultBranch, JobBase::Named)),
            None => None,
        };
        Self { base, change: branch, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn job(variables: &str, event: Value) -> String {
        let pairs: Vec<_> = variables.split(' ').filter_map(|it| it.split_once('=')).collect();
        let job = CiJob::of(&|name| Some(pairs.iter().find(|it| it.0 == name)?.1.into()), &event);
        let base = match &job.base {
            Some(JobBase::Named(base)) => base,
            Some(JobBase::DefaultBranch) => "itself",
            None => "?",
        };
        let subject = format!("{:?}", job.subject);
        let subject = subject.split('(').next().unwrap();
        let exposed = if job.is_exposed { " exposed" } else { "" };
        format!("{} on {base}: {subject} {:?}{exposed}", job.change.unwrap_or_default(), job.pull)
    }

    #[test]
    fn each_of_githubs_events_names_the_change_and_its_base() {
        let pull = |from: u32| {
            let base = json!({"ref": "dev", "repo": {"id": 1}});
            json!({"pull_request": {"number": 7, "base": base, "head": {"repo": {"id": from}}}})
        };
        let push = |before| json!({"before": before, "repository": {"default_branch": "main"}});
        let target = "GITHUB_EVENT_NAME=pull_request_target GITHUB_REF=refs/heads/main";
        for (variables, event, expected) in [
            (
                "GITHUB_REF=refs/pull/7/merge GITHUB_BASE_REF=main",
                json!(null),
                "pull/7 on main: Pull Some(7)",
            ),
            ("GITHUB_REF=refs/pull/7/merge", pull(2), "pull/7 on dev: Pull Some(7)"),
            (target, pull(1), "pull/7 on dev: PullElsewhere Some(7)"),
            (target, pull(2), "pull/7 on dev: PullElsewhere Some(7) exposed"),
            (
                "GITHUB_REF=refs/heads/main",
                json!({"issue": {"number": 7, "pull_request": {}}}),
                "pull/7 on ?: PullElsewhere Some(7) exposed",
            ),
            (
                "GITHUB_REF=refs/heads/main",
                json!({"issue": {"number": 7}}),
                "main on ?: Branch None",
            ),
            (
                "GITHUB_EVENT_NAME=merge_group GITHUB_REF=refs/heads/q/main/pr-7-ab",
                json!({"merge_group": {"base_sha": "ab"}}),
                "q/main/pr-7-ab on ab: Queued Some(7)",
            ),
            ("GITHUB_REF=refs/heads/main", push("ab"), "main on ab: Branch None"),
            ("GITHUB_REF=refs/heads/main", push("000"), "main on itself: Branch None"),
            ("GITHUB_REF=refs/heads/a/b", push("ab"), "a/b on main: Branch None"),
            ("GITHUB_REF=refs/heads/a/b", push("000"), "a/b on main: Branch None"),
            ("GITHUB_REF=refs/tags/v1", json!(null), " on ?: Branch None"),
        ] {
            assert_eq!(job(variables, event), expected);
        }
    }

    #[test]
    fn each_of_gitlabs_pipelines_names_the_change_and_its_base() {
        let request = "CI_MERGE_REQUEST_IID=3 CI_MERGE_REQUEST_TARGET_BRANCH_NAME=dev \
                       CI_MERGE_REQUEST_PROJECT_ID=1 CI_MERGE_REQUEST_DIFF_BASE_SHA=ab";
        let push = "CI_DEFAULT_BRANCH=main CI_COMMIT_BEFORE_SHA=ab";
        for (variables, expected) in [
            (format!("{request} CI_PROJECT_ID=1"), "merge-requests/3 on dev: Pull Some(3)"),
            (format!("{request} CI_PROJECT_ID=2"), "merge-requests/3 on ab: Pull Some(3)"),
            (format!("{push} CI_COMMIT_BRANCH=main"), "main on ab: Branch None"),
            (format!("{push} CI_COMMIT_BRANCH=feat"), "feat on main: Branch None"),
        ] {
            assert_eq!(job(&variables, Value::Null), expected);
        }
    }
}
