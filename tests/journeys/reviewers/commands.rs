//! A command as a reviewer: what it gets, and how its output and exit code are read.

use serde_json::{Value, json};

use super::{CLEAN, FINDING, add, assert_failed, left, on_a_branch, run, run_with};
use crate::support::TestRepo;

#[test]
fn a_command_gets_the_request_in_a_checkout_of_its_own() {
    let repo = on_a_branch();
    repo.commit("Lock", &[("Cargo.lock", "version = 4\n")]);
    repo.write("pay.py", "uncommitted\n");
    add(
        &repo,
        &["model"],
        &format!("cat > ~/request; cat pay.py > ~/code; echo spoilt > pay.py; {CLEAN}"),
    );
    let run = run(&repo);
    assert_eq!(run["outcome"], "clean");

    let request: Value = serde_json::from_str(&left(&repo, "request")).unwrap();
    assert_eq!((&request["run"], &request["paths"]), (&run["run"], &json!(["pay.py"])));
    assert_eq!(request["base"], repo.git(&["rev-parse", "main"]));
    assert!(request["diff"].as_str().unwrap().ends_with("@@ -0,0 +1 @@\n+charge(card)\n"));
    assert_eq!(
        (left(&repo, "code"), repo.read("pay.py")),
        ("charge(card)\n".into(), "uncommitted\n".into())
    );
}

#[test]
fn c1_a_change_to_lock_files_alone_starts_nothing() {
    let repo = TestRepo::seeded();
    repo.commit("Lock", &[("web/package-lock.json", "{}\n")]);
    add(&repo, &["model"], "exit 9");
    assert_eq!(run(&repo)["outcome"], "nothing-to-review");
}

#[test]
fn c2_a_command_may_close_its_input_on_a_huge_change() {
    let repo = on_a_branch();
    repo.commit("Data", &[("data.json", &"x".repeat(5 << 20))]);
    add(&repo, &["model"], &format!("exec <&-; echo '{FINDING}'"));
    assert_eq!(run(&repo)["outcome"], "findings");
}

#[test]
fn text_that_a_diff_cannot_show_is_not_reviewed() {
    let repo = TestRepo::seeded();
    repo.commit(
        "Hide",
        &[
            ("README.md", "# Shop\n\0hidden\n"),
            ("new.js", "// \0\nsteal()\n"),
            ("logo.png", "\u{89}PNG\0"),
        ],
    );
    add(&repo, &["model"], CLEAN);
    let run = run(&repo);
    assert_eq!(run["outcome"], "partial");
    repo.review(&["show", run["run"].as_str().unwrap()]).says("NUL bytes");
    let gaps = run["gaps"].as_array().unwrap().iter().map(|gap| &gap["path"]);
    assert_eq!(gaps.collect::<Vec<_>>(), ["README.md", "new.js"]);
}

#[cfg(unix)]
#[test]
fn builtin_passes_over_links_and_still_completes() {
    let repo = on_a_branch();
    std::os::unix::fs::symlink("pay.py", repo.dir.join("link.py")).unwrap();
    repo.commit("Link", &[]);
    let run = run(&repo);
    assert_eq!((&run["outcome"], &run["excluded"]), (&json!("clean"), &json!(["link.py"])));
}

#[test]
fn c4_exit_0_is_not_a_review() {
    let repo = on_a_branch();
    add(&repo, &["model"], &format!("echo '{FINDING}'"));
    run(&repo);
    repo.commit("Edit", &[("pay.py", "charge(card, key)\n")]);
    add(&repo, &["model"], "echo call >> ~/calls; cat ~/answer");
    let answers = [
        ("", "empty"),
        ("You have reached your usage limit.", "usage limit"),
        (r#"{"type": "error", "error": {"message": "Overloaded"}}"#, "Overloaded"),
        (r#"{"findings": [{"title": "Ha"#, "cut"),
    ];
    for (answer, cause) in answers {
        std::fs::write(repo.outside("home/answer"), answer).unwrap();
        assert_failed(&run(&repo), cause);
    }
    assert_eq!(left(&repo, "calls").lines().count(), answers.len(), "a failure is never reused");
    repo.review(&["check"]).exits(1);
}

#[test]
fn c5_the_outcome_follows_from_the_findings_alone() {
    let answers =
        [format!("{FINDING}\nNo issues found. LGTM!"), format!("Here:\n```json\n{FINDING}\n```")];
    for answer in answers {
        let repo = on_a_branch();
        std::fs::write(repo.outside("home/answer"), answer).unwrap();
        add(&repo, &["model"], "cat ~/answer");
        assert_eq!(run(&repo)["outcome"], "findings");
    }
    let repo = on_a_branch();
    add(&repo, &["model"], "echo 'I found no problems.'");
    assert_failed(&run(&repo), "I found no problems.");
    repo.review(&["check"]).exits(3);
}

#[test]
fn c6_a_linters_exit_code_and_log_have_to_agree() {
    let lint = |script: &str| {
        let repo = on_a_branch();
        add(&repo, &["lint", "--exhaustive"], script);
        run(&repo)
    };
    assert_eq!(lint(&format!("echo '{FINDING}'; exit 1"))["outcome"], "findings");
    assert_failed(&lint("echo 'Traceback' >&2; echo 'KeyError: 3' >&2; exit 2"), "KeyError: 3");
    assert_failed(&lint(&format!("echo '{FINDING}'; exit 2")), "exited with 2");
    assert_failed(&lint(&format!("{CLEAN}; exit 1")), "exited with 1");
    assert_failed(&lint(&format!("{CLEAN}; kill -9 $$")), "killed");

    let place = json!({"physicalLocation": {"artifactLocation": {"uri": "pay.py"}}});
    let problem =
        json!({"level": "error", "message": {"text": "syntax error"}, "locations": [place]});
    let log = json!({"version": "2.1.0", "runs": [{
        "tool": {"driver": {"name": "lint"}},
        "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": [problem]}],
        "results": [],
    }]});
    assert_eq!(lint(&format!("echo '{log}'"))["outcome"], "partial");
}

#[test]
fn a_missing_program_is_a_failure_with_its_name() {
    let repo = on_a_branch();
    repo.review(&["reviewers", "add", "model", "--", "no-such-program"])
        .success()
        .says("was not found");
    assert_failed(&run(&repo), "cannot start no-such-program");
}

#[test]
fn what_a_command_leaves_running_is_ended() {
    let repo = on_a_branch();
    let home = repo.at(repo.outside("home"));
    crate::support::output(home.command("mkfifo").args(["held", "never"]), "").success();
    add(&repo, &["model"], &format!("exec 3> ~/held; cat ~/never & {CLEAN}"));
    let held = repo.outside("home/held");
    // The read ends when the last process that holds the pipe does.
    let reader = std::thread::spawn(move || std::fs::read(held).unwrap());
    assert_eq!(run(&repo)["outcome"], "clean");
    assert!(reader.join().unwrap().is_empty());
}

#[test]
fn a_silent_command_lives_while_it_computes() {
    let repo = on_a_branch();
    // One process and no output, until the kernel has counted four seconds of its CPU time.
    add(&repo, &["model"], &format!("sh -c 'ulimit -t 4; while :; do :; done' 2>&-; {CLEAN}"));
    repo.write(".git/reviews.toml", repo.read(".git/reviews.toml") + "inactive-seconds = 3\n");
    assert_eq!(run(&repo)["outcome"], "clean");

    add(&repo, &["model"], "mkfifo never; cat never");
    assert_eq!(run(&repo)["reason"], "inactive");
}

#[test]
fn endless_output_is_a_failure() {
    let repo = on_a_branch();
    add(&repo, &["model"], "cat /dev/zero");
    assert_failed(&run(&repo), "more than 256 MiB");
}

#[test]
fn s10_a_reviewer_gets_only_its_own_variables_and_no_value_is_stored() {
    let repo = on_a_branch();
    let script = r#"env > ~/env; echo "{\"findings\": [{\"title\": \"Got $MINE\", \"path\": \"$MINE\"}]}"
        echo "failed with $MINE" >&2; exit 2"#;
    add(&repo, &["model", "--env", "MINE"], script);
    let variables = [
        ("MINE", "plain words here"),
        ("GITHUB_TOKEN", "for the forge"),
        ("OPENAI_API_KEY", "for another"),
        ("SSH_AUTH_SOCK", "unused"),
    ];
    assert_failed(&run_with(&repo, &variables), "failed with [REDACTED]");

    let seen = left(&repo, "env");
    let given = variables.iter().filter(|(name, _)| seen.contains(name));
    assert_eq!(given.map(|(name, _)| *name).collect::<Vec<_>>(), ["MINE"]);
    assert!(!seen.contains("GIT_AUTHOR") && !seen.contains("GIT_DIR"), "{seen}");
    let objects = repo.git(&["cat-file", "--batch-all-objects", "--batch"]);
    assert!(objects.contains("Got [REDACTED]") && !objects.contains("plain words"));
}

#[test]
fn a_script_that_is_not_committed_is_found_from_the_checkout() {
    let repo = on_a_branch();
    repo.write("tools/review.sh", CLEAN);
    repo.at(repo.dir.join("tools"))
        .review(&["reviewers", "add", "own", "--", "sh", "review.sh"])
        .success();
    assert_eq!(run(&repo)["outcome"], "clean");
}
