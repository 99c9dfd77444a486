//! A working day: knowing without asking, deciding quickly, and seeing the trend.

mod deciding;
mod knowing;
mod screens;
mod staged;
mod trend;

use serde_json::{Value, json};

use crate::support::TestRepo;

const CONFLICT: &str = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n";

/// On the branch `feat`, with `builtin` set up and no hooks.
fn with_builtin() -> TestRepo {
    let repo = TestRepo::seeded();
    repo.review(&["reviewers", "add", "builtin"]).success();
    repo.git(&["switch", "-qc", "feat"]);
    repo
}

/// Its title is `RULE in PATH`.
fn finding(rule: &str, path: &str, line: u32) -> Value {
    let title = format!("{rule} in {path}");
    json!({"title": title, "rule": rule, "severity": "high", "path": path, "line": line})
}

/// A branch with three findings of `lint`, and the run that reported them.
fn linted() -> (TestRepo, String) {
    let repo = TestRepo::seeded();
    repo.git(&["switch", "-qc", "feat"]);
    repo.commit("Add", &[("src/a.py", "first()\nsecond(2)\n"), ("docs/b.py", "third()\n")]);
    let run = repo.linted(json!([
        finding("E1", "src/a.py", 1),
        finding("E2", "src/a.py", 2),
        finding("E1", "docs/b.py", 1),
    ]));
    (repo, run)
}
