//! `ci`, in checkouts like those of a forge's jobs.

use serde_json::{Value, json};

use crate::support::{BINARY, Output, TestRepo, output};

/// Reports each line that holds WORD, and notes each call in the file CALLS.
const REVIEWER: &str = r#"
echo "$1" >>"$2"
printf '{"findings": ['
grep -rn --include='*.py' "$1" . | {
    comma=
    while IFS=: read -r path line text; do
        printf '%s{"title": "%s", "rule": "%s", "severity": "high", "path": "%s", "line": %s}' \
            "$comma" "$text" "$1" "$path" "$line"
        comma=,
    done
}
echo ']}'
"#;

/// A remote that configures the linter `lint` and the model `model`, and a developer's clone.
struct Forge {
    developer: TestRepo,
    origin: TestRepo,
}

impl Forge {
    fn new() -> Self {
        let developer = TestRepo::empty();
        let calls = developer.outside("calls");
        let entry =
            |word| format!("command = ['sh', 'review.sh', '{word}', '{}']", calls.display());
        let settings = format!(
            "[reviewers.lint]\n{}\nexhaustive = true\n[reviewers.model]\n{}\n",
            entry("unsafe"),
            entry("racy")
        );
        let files =
            [(".reviews.toml", &*settings), ("review.sh", REVIEWER), ("old.py", "unsafe(old)\n")];
        developer.commit("Start", &files);
        let origin = developer.with_origin();
        developer.git(&["checkout", "-q", "-b", "feat"]);
        Self { developer, origin }
    }

    /// Pushes the branch, and makes the temporary merge as GitHub does.
    fn push(&self) {
        self.developer.git(&["push", "-q", "--force", "origin", "feat"]);
        let tree = self.origin.git(&["merge-tree", "--write-tree", "main", "feat"]);
        let merge =
            self.origin.git(&["commit-tree", "-p", "main", "-p", "feat", "-m", "Merge", &tree]);
        self.origin.git(&["update-ref", "refs/pull/7/merge", &merge]);
    }

    fn advance_main(&self, path: &str, content: &str) {
        self.developer.git(&["checkout", "-q", "main"]);
        self.developer.commit("Elsewhere", &[(path, content)]);
        self.developer.git(&["push", "-q", "origin", "main"]);
        self.developer.git(&["checkout", "-q", "feat"]);
    }

    /// One commit deep, detached, and with no branch, as `actions/checkout` leaves it.
    fn checkout(&self, name: &str) -> TestRepo {
        let job = self.origin.at(self.origin.outside(name));
        self.origin.git(&["init", "-q", job.dir.to_str().unwrap()]);
        job.git(&["remote", "add", "origin", &format!("file://{}", self.origin.dir.display())]);
        job.git(&[
            "fetch",
            "-q",
            "--depth=1",
            "origin",
            "+refs/pull/7/merge:refs/remotes/pull/7/merge",
        ]);
        job.git(&["checkout", "-q", "--detach", "pull/7/merge"]);
        job
    }

    fn calls(&self, word: &str) -> usize {
        std::fs::read_to_string(self.origin.outside("calls"))
            .unwrap_or_default()
            .matches(word)
            .count()
    }
}

fn on_github(job: &TestRepo, options: &[&str]) -> Output {
    let mut command = job.command(BINARY);
    command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", job.dir.with_extension("md"));
    command.env("GITHUB_REF", "refs/pull/7/merge").env("GITHUB_BASE_REF", "main");
    output(command.arg("ci").args(options), "")
}

fn blockers(report: &Value) -> Vec<&str> {
    let mut titles: Vec<_> = report["blockers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["title"].as_str().unwrap())
        .collect();
    titles.sort_unstable();
    titles
}

#[test]
fn a_job_blocks_on_what_the_pull_request_brought_and_annotates_it() {
    let forge = Forge::new();
    forge.developer.commit("Edit", &[("old.py", "unsafe(old)\nunsafe(new)\n")]);
    forge.advance_main("other.py", "unsafe(theirs)\n");
    forge.push();
    let job = forge.checkout("job");
    let done = on_github(&job, &["--trust-base"]).exits(1).says("::error file=old.py,line=2,");
    assert_eq!(done.stdout.matches("::error").count(), 1, "{done}");
    let summary = std::fs::read_to_string(job.dir.with_extension("md")).unwrap();
    assert!(summary.contains("1 open, 1 blocking") && summary.contains("unsafe(new)"), "{summary}");
    assert_eq!(job.git(&["status", "--porcelain"]), "");
}

#[test]
fn d7_threads_and_dismissals_follow_temporary_merges_and_force_pushes_to_teammates() {
    let forge = Forge::new();
    forge.developer.commit("Pay", &[("pay.py", "racy(charge)\n\nunsafe(query)\n")]);
    forge.advance_main("a.txt", "a\n");
    forge.push();
    let first = on_github(&forge.checkout("first"), &["--trust-base", "--json"]).exits(1).json();
    assert_eq!(blockers(&first), ["racy(charge)", "unsafe(query)"]);
    assert_eq!(forge.calls("racy"), 1);

    let teammate = forge.origin.clone_as("teammate", &["--branch", "feat"]);
    teammate.json(&["sync"]);
    let found = teammate.json(&["findings", "--reviewer", "model"]);
    let address =
        format!("{}/{}", found[0]["run"].as_str().unwrap(), found[0]["finding"].as_str().unwrap());
    teammate.json(&["decide", &address, "false-positive", "-m", "It is locked", "--as", "person"]);
    teammate.json(&["sync"]);

    forge.advance_main("b.txt", "b\n");
    forge.developer.git(&["reset", "-q", "--hard", "main"]);
    forge
        .developer
        .commit("Pay, again", &[("pay.py", "import os\n\nracy(charge)\n\nunsafe(query)\n")]);
    forge.advance_main("c.txt", "c\n");
    forge.push();
    forge.origin.git(&["gc", "-q", "--prune=now"]);
    let second = on_github(&forge.checkout("second"), &["--trust-base", "--json"]).exits(1).json();
    assert_eq!(blockers(&second), ["unsafe(query)"]);
    let mut before = first["blockers"].as_array().unwrap().iter().map(|it| &it["thread"]);
    assert!(before.any(|thread| *thread == second["blockers"][0]["thread"]), "{first}\n{second}");

    forge.developer.commit("Fix", &[("pay.py", "import os\n\nracy(charge)\n")]);
    forge.push();
    on_github(&forge.checkout("third"), &["--trust-base"]).success();
    assert_eq!(forge.calls("racy"), 3);

    let newcomer = forge.origin.clone_as("newcomer", &["--branch", "feat"]);
    newcomer.json(&["sync"]);
    assert_eq!(
        newcomer.states(),
        ["dismissed racy(charge)", "open unsafe(old)", "resolved unsafe(query)"]
    );
}

#[test]
fn parallel_jobs_share_one_remote_and_the_last_job_reviews_nothing_again() {
    let forge = Forge::new();
    forge.developer.commit("Pay", &[("pay.py", "racy(charge)\n\nunsafe(query)\n")]);
    forge.advance_main("a.txt", "a\n");
    forge.push();
    let jobs =
        [("lint", "unsafe(query)"), ("model", "racy(charge)")].map(|it| (it, forge.checkout(it.0)));
    std::thread::scope(|scope| {
        for ((reviewer, title), job) in &jobs {
            scope.spawn(move || {
                let report = on_github(job, &["--trust-base", "--json", "--reviewer", reviewer])
                    .exits(1)
                    .json();
                assert_eq!((blockers(&report), &report["published"]), (vec![*title], &json!(true)));
            });
        }
    });
    let calls = (forge.calls("unsafe"), forge.calls("racy"));
    let report = on_github(&forge.checkout("gate"), &["--trust-base", "--json"]).exits(1).json();
    assert_eq!(blockers(&report), ["racy(charge)", "unsafe(query)"]);
    assert_eq!((forge.calls("unsafe"), forge.calls("racy")), calls);
}

#[test]
fn a_job_that_may_not_push_still_gates() {
    let forge = Forge::new();
    forge.developer.commit("Pay", &[("pay.py", "unsafe(query)\n")]);
    forge.push();
    forge.origin.git(&["config", "receive.hideRefs", "refs"]);
    on_github(&forge.checkout("job"), &["--trust-base"])
        .exits(1)
        .says("could not publish")
        .says("unsafe(query)");
    assert_eq!(forge.origin.ledger_refs(), "");
}

#[test]
fn s9_reviews_never_fall_back_to_origin() {
    let forge = Forge::new();
    forge.developer.commit("Pay", &[("pay.py", "pay()\n")]);
    forge.developer.git(&["config", "review.remote", "private"]);
    forge.developer.review(&["ci", "--trust-base", "--base", "main"]).success().says("is gone");
    assert_eq!(forge.origin.ledger_refs(), "");
}

#[test]
fn c6_a_job_names_the_file_that_did_not_parse() {
    let forge = Forge::new();
    forge.advance_main("review.sh", "echo 'pay.py:1:1: E999 SyntaxError'");
    forge.developer.commit("Pay", &[("pay.py", "def (\n")]);
    forge.push();
    let done = on_github(&forge.checkout("job"), &["--trust-base", "--reviewer", "lint"]);
    done.exits(1).says("lint could not examine pay.py");
}

#[test]
fn without_the_flag_no_command_of_the_repository_starts() {
    let forge = Forge::new();
    forge.developer.commit("Pay", &[("pay.py", "pay()\n")]);
    forge.push();
    on_github(&forge.checkout("job"), &[]).exits(3).says("--trust-base");
    assert_eq!(forge.calls("\n"), 0);
}

#[test]
fn s8_a_pull_request_cannot_configure_its_own_job() {
    let forge = Forge::new();
    let quiet =
        [(".reviews.toml", "exclude = ['**']\n"), ("review.sh", "echo '{\"findings\": []}'\n")];
    forge.developer.commit("Quieten", &[quiet[0], quiet[1], ("pay.py", "unsafe(query)\n")]);
    forge.push();
    let report = on_github(&forge.checkout("job"), &["--trust-base", "--json"]).exits(1).json();
    assert_eq!(blockers(&report), ["unsafe(query)"]);
}

#[test]
fn a_gitlab_job_deepens_a_long_branch_and_uses_builtin_when_nothing_is_configured() {
    let developer = TestRepo::seeded();
    let origin = developer.with_origin();
    origin.git(&["branch", "-m", "main", "stable"]);
    developer.git(&["checkout", "-q", "-b", "feat"]);
    let conflict = format!("{} a\n{}\n{} b\n", "<".repeat(7), "=".repeat(7), ">".repeat(7));
    developer
        .commit("Merge badly", &[("a.py", &conflict), (".reviews.toml", "exclude = ['**']\n")]);
    let many = "for n in $(seq 70); do git commit -q --allow-empty -m More; done";
    output(developer.command("sh").args(["-c", many]), "").success();
    developer.git(&["push", "-q", "origin", "feat"]);

    let job = origin.clone_as("job", &["--depth=1", "--branch", "feat"]);
    let mut command = job.command(BINARY);
    command.env("CI_MERGE_REQUEST_IID", "3").env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "stable");
    let report = output(command.args(["ci", "--json"]), "").exits(1).json();
    assert_eq!(blockers(&report), ["Unresolved merge conflict"]);
    assert_eq!(report["change"], "merge-requests/3");
}

#[test]
fn a_push_is_gated_against_the_commit_before_it() {
    let forge = Forge::new();
    let before = forge.developer.git(&["rev-parse", "main"]);
    forge.advance_main("pay.py", "unsafe(query)\n");
    for (name, base) in [("by-id", before.as_str()), ("by-count", "HEAD~1")] {
        let job = forge.origin.clone_as(name, &["--depth=1"]);
        let done = job.review(&["ci", "--trust-base", "--json", "--no-push", "--base", base]);
        assert_eq!(blockers(&done.exits(1).json()), ["unsafe(query)"]);
    }
    assert_eq!(forge.origin.ledger_refs(), "");
}

#[test]
fn a_base_that_cannot_be_found_is_never_a_pass() {
    let job = Forge::new().origin.clone_as("job", &["--depth=1"]);
    job.review(&["ci"]).exits(2).says("--base");
    job.review(&["ci", "--base", "mian"]).exits(3).says("mian");
    job.review(&["ci", "--base", "main", "--reviewer", "lnit"]).exits(2).says("lint");
    job.git(&["remote", "remove", "origin"]);
    job.review(&["ci", "--trust-base", "--base", "main"]).exits(3).says("cannot find");
}

fn on_event(job: &TestRepo, name: &str, reference: &str, event: Value) -> Output {
    let file = job.dir.with_extension("event");
    std::fs::write(&file, event.to_string()).unwrap();
    let mut command = job.command(BINARY);
    command.env("GITHUB_EVENT_NAME", name).env("GITHUB_REF", reference);
    output(command.env("GITHUB_EVENT_PATH", file).args(["ci", "--trust-base", "--json"]), "")
}

#[test]
fn a_job_that_checks_out_the_base_reviews_the_pull_request_or_fails() {
    let forge = Forge::new();
    let tip = forge.developer.commit("Pay", &[("pay.py", "unsafe(query)\n")]);
    forge.push();
    let job = forge.origin.clone_as("job", &["--depth=1"]);
    let run = |head: Value| {
        let event = json!({"pull_request": {"number": 7, "base": {"ref": "main"}, "head": head}});
        on_event(&job, "pull_request_target", "refs/heads/main", event)
    };
    run(json!({})).exits(3).says("not checked out");
    run(json!({"sha": "1".repeat(40)})).exits(3).says("cannot fetch");
    let done = run(json!({"sha": tip})).exits(1);
    assert!(!done.stderr.contains("is gone"), "{done}");
    let report = done.json();
    assert_eq!((blockers(&report), &report["change"]), (vec!["unsafe(query)"], &json!("pull/7")));
    assert!(!job.dir.join("pay.py").exists());
}

#[test]
fn a_job_with_secrets_starts_no_linter_that_executes_a_forks_code() {
    let forge = Forge::new();
    forge.advance_main(".reviews.toml", "[reviewers.clippy]\n");
    let tip = forge.developer.commit("Build", &[("build.rs", "fn main() {}\n")]);
    forge.push();
    let job = forge.origin.clone_as("job", &["--depth=1"]);
    let event =
        json!({"pull_request": {"number": 7, "base": {"ref": "main"}, "head": {"sha": tip}}});
    let done = on_event(&job, "pull_request_target", "refs/heads/main", event);
    assert_eq!(done.exits(3).says("not starting clippy").json()["runs"], json!([]));
}

#[test]
fn queues_and_pushes_find_their_own_base() {
    let forge = Forge::new();
    let (start, none) = (forge.developer.git(&["rev-parse", "main"]), "0".repeat(40));
    let first = forge.developer.commit("Pay", &[("pay.py", "unsafe(query)\n")]);
    forge.developer.commit("More", &[("b.py", "b()\n")]);
    forge.push();
    let push = |before: &str| json!({"before": before, "repository": {"default_branch": "main"}});
    let run = |job: &str, branch: &str, name: &str, event: Value| {
        let job = forge.origin.clone_as(job, &["--depth=1", "--branch", branch]);
        on_event(&job, name, &format!("refs/heads/{branch}"), event)
    };
    run("first", "main", "push", push(&none)).says("\"base\":null");
    let queued = json!({"merge_group": {"base_sha": start}});
    let mut jobs = vec![
        run("queue", "feat", "merge_group", queued),
        run("new", "feat", "push", push(&none)),
        run("again", "feat", "push", push(&first)),
    ];
    forge.developer.git(&["push", "-q", "origin", "feat:main"]);
    jobs.push(run("merged", "main", "push", push(&start)));
    for done in jobs {
        assert_eq!(blockers(&done.exits(1).json()), ["unsafe(query)"]);
    }
}

#[test]
fn a_gitlab_forks_own_main_does_not_pass_for_the_base() {
    let forge = Forge::new();
    let start = forge.developer.git(&["rev-parse", "main"]);
    forge.advance_main("pay.py", "unsafe(query)\n");
    let job = forge.origin.clone_as("job", &["--depth=1"]);
    let in_job = |arguments: &[&str]| {
        let mut command = job.command(BINARY);
        command.env("CI_MERGE_REQUEST_IID", "3").env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main");
        command.env("CI_PROJECT_ID", "2").env("CI_MERGE_REQUEST_PROJECT_ID", "1");
        command.env("CI_MERGE_REQUEST_DIFF_BASE_SHA", &start).arg("--json");
        output(command.args(arguments), "").exits(1).json()
    };
    assert_eq!(blockers(&in_job(&["ci", "--trust-base"])), ["unsafe(query)"]);
    assert_eq!(in_job(&["check"])["base"], start);
}
