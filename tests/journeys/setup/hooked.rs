//! What the tests of hooks share, with and without a hook manager.

use crate::support::TestRepo;

/// Waits for the worker, and says whether a hook had HEAD reviewed.
pub fn head_was_reviewed(repo: &TestRepo) -> bool {
    repo.review(&["wait"]);
    let head = repo.git(&["rev-parse", "HEAD"]);
    repo.json(&["runs"]).as_array().unwrap().iter().any(|run| run["commit"] == head)
}

/// Commits a new file, and says whether a hook had it reviewed.
pub fn commit_is_reviewed(repo: &TestRepo, file: &str) -> bool {
    repo.commit(file, &[(file, file)]);
    head_was_reviewed(repo)
}

/// The remedy that `init` or `doctor` gives for the first check whose text holds `about`.
#[track_caller]
pub fn remedy(report: &serde_json::Value, about: &str) -> String {
    let mut checks = report["checks"].as_array().unwrap().iter();
    let found = checks.find(|check| check["what"].as_str().unwrap().contains(about));
    let found = found.unwrap_or_else(|| panic!("nothing about {about:?} in {report:#}"));
    found["remedy"].as_str().unwrap().to_owned()
}

/// A file that `builtin` reports as a blocker.
pub const CONFLICT: &str = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n";
