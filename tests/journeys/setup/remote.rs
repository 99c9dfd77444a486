//! Pushes and pulls: background sync, and the gate.

use super::hooked::{CONFLICT, head_was_reviewed, remedy};
use crate::support::{BINARY, TestRepo, output};

/// Has a repository's reference-transaction hook tell a FIFO when a head of the ledger arrives.
/// The result blocks until it does.
fn arrival(repo: &TestRepo, hooks: &str) -> impl FnOnce() + use<> {
    let fifo = repo.dir.join(hooks).join("arrived");
    repo.fifo(&fifo);
    let script = format!(
        "#!/bin/sh\nif grep -q refs/reviews/ && [ \"$1\" = committed ]; then rm \"$0\"; echo > '{}'; fi\n",
        fifo.display()
    );
    repo.write_program(&format!("{hooks}/reference-transaction"), &script);
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(std::fs::read(fifo).unwrap()));
    move || drop(receiver.recv_timeout(std::time::Duration::from_secs(120)).expect("no sync came"))
}

#[test]
fn reviews_follow_a_push_once_it_has_arrived() {
    let repo = TestRepo::seeded();
    let origin = repo.with_origin();
    repo.review(&["init", "--remote", "origin"]).success();
    repo.commit("Leave a conflict", &[("a.txt", CONFLICT)]);
    assert!(head_was_reviewed(&repo));
    // The review of the base is public already.
    repo.review(&["sync"]).success();

    let arrived = arrival(&origin, "hooks");
    assert_eq!(repo.try_git(&["push", "-q"]).success().stderr, "");
    arrived();
    let clone = origin.clone_as("clone", &[]);
    clone.review(&["sync", "--fetch-only"]).success();
    assert_eq!(clone.json(&["findings"])[0]["path"], "a.txt");
}

#[test]
fn a_pull_starts_a_sync_whether_it_merges_or_rebases() {
    for pull in ["--no-rebase", "--rebase"] {
        let repo = TestRepo::seeded();
        let origin = repo.with_origin();
        repo.sampled(serde_json::json!([{"title": "No licence"}]));
        repo.commit("Mine", &[("mine", "mine")]);
        repo.review(&["reviewers", "add", "broken", "--", "false"]).success();
        repo.review(&["init", "--remote", "origin"]).success();
        let clone = origin.clone_as("clone", &[]);
        clone.commit("Theirs", &[("theirs", "theirs")]);
        clone.git(&["push", "-q"]);

        let arrived = arrival(&origin, "hooks");
        repo.git(&["pull", "-q", pull]);
        arrived();
        clone.review(&["sync", "--fetch-only"]).success();
        assert_eq!(clone.states(), ["open No licence"]);
    }
}

#[test]
fn the_gate_judges_what_is_pushed_and_not_what_is_checked_out() {
    let repo = TestRepo::seeded();
    repo.with_origin();
    repo.review(&["init", "--gate"]).success();
    repo.git(&["switch", "-qc", "bad"]);
    repo.commit("Leave a conflict", &[("a.txt", CONFLICT)]);
    repo.git(&["switch", "-qc", "good", "main"]);
    repo.commit("Add b", &[("b.txt", "b\n")]);

    repo.try_git(&["push", "origin", "bad"]).exits(1).says("a.txt:1").says("--no-verify");
    repo.git(&["push", "-q", "origin", "HEAD"]);
    repo.git(&["push", "-q", "origin", ":good", "refs/reviews/*"]);

    repo.git(&["-c", "core.hooksPath=/dev/null", "rm", "-q", "README.md"]);
    repo.git(&["-c", "core.hooksPath=/dev/null", "commit", "-qm", "Unseen"]);
    repo.try_git(&["push", "origin", "good"]).exits(1).says("Not reviewed");
    repo.review(&["init", "--no-gate"]).success();
    assert!(!repo.dir.join(".git/hooks/pre-push").exists());
    repo.git(&["push", "-q", "origin", "bad"]);
}

#[test]
fn a_binary_that_has_gone_stops_a_push_only_where_the_gate_is_on() {
    let repo = TestRepo::seeded();
    repo.with_origin();
    let copy = repo.outside("git-review");
    output(repo.command("cp").arg(BINARY).arg(&copy), "").success();
    output(repo.command(&copy).args(["init", "--gate"]), "").success();
    std::fs::remove_file(&copy).unwrap();
    repo.commit("Leave a conflict", &[("a.txt", CONFLICT)]);
    repo.try_git(&["push", "-q"]).exits(1).says(copy.to_str().unwrap());
    repo.git(&["config", "review.gate", "false"]);
    repo.git(&["push", "-q"]);
}

#[test]
fn the_printed_line_gates_a_push_wherever_it_stands_in_the_script() {
    let repo = TestRepo::seeded();
    repo.with_origin();
    repo.write_program("../pre-push", "#!/bin/sh\n");
    let hook = repo.dir.join(".git/hooks/pre-push");
    std::os::unix::fs::symlink(repo.outside("pre-push"), hook).unwrap();
    let advice = remedy(&repo.json(&["init", "--gate"]), "pre-push");
    let line = advice.lines().last().unwrap();
    repo.write_program("../pre-push", &format!("#!/bin/sh\n{line}\necho more\n"));
    repo.commit("Leave a conflict", &[("a.txt", CONFLICT)]);
    repo.try_git(&["push", "-q"]).exits(1).says("a.txt:1");
}

#[test]
fn s9_the_name_given_to_init_does_not_pass_to_another_remote() {
    let repo = TestRepo::seeded();
    let private = repo.with_origin();
    let public = private.clone_as("public.git", &["--bare"]);
    repo.review(&["init", "--remote", "origin"]).success();
    repo.git(&["remote", "rename", "origin", "private"]);
    repo.git(&["remote", "add", "origin", public.dir.to_str().unwrap()]);
    repo.sampled(serde_json::json!([{"title": "Not for the public"}]));
    repo.review(&["sync"]).exits(2);
    assert_eq!(public.ledger_refs(), "");
}
