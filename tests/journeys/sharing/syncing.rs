//! Clones that share a ledger, by `sync` and by plain git.

use serde_json::json;

use super::{REVIEWS, Sharing, finding, output, retry, shop};
use crate::support::{BINARY, TestRepo};

#[test]
fn s1_a_push_without_a_fetch_loses_nothing() {
    let (repo, origin) = shop();
    for n in 0..60 {
        repo.report_as(&format!("r{n}"), json!([]));
    }
    repo.git(&["push", "-q", "origin", "refs/reviews/*"]);
    let fresh = origin.clone_as("fresh", &[]);
    fresh.sampled(retry());
    fresh.git(&["push", "-q", "origin", "refs/reviews/*"]);
    let third = origin.clone_as("third", &[]);
    third.git(&["fetch", "-q", "origin", REVIEWS]);
    assert_eq!(third.run_ids().len(), 61);
}

#[test]
fn s2_a_decision_survives_a_pruning_fetch_and_gc() {
    let (repo, _origin) = shop();
    let run = repo.sampled(retry());
    repo.sync();
    repo.decide(&run, "accepted-risk", "the gateway removes repeats");
    repo.git(&["fetch", "-q", "--prune", "origin", &format!("+{REVIEWS}")]);
    repo.git(&["gc", "-q", "--prune=now"]);
    repo.forget_index();
    assert_eq!(repo.states(), ["dismissed Retry can charge twice"]);
    assert_eq!(repo.sync()["published"]["decisions"], 1);
}

#[test]
fn s3_eight_clones_sync_at_once_and_agree_on_a_dispute() {
    let (repo, origin) = shop();
    let run = repo.sampled(retry());
    repo.sync();
    let clones: Vec<_> = (0..8).map(|n| origin.clone_as(&format!("clone{n}"), &[])).collect();
    for (n, clone) in clones.iter().enumerate() {
        clone.sync();
        clone.report_as(&format!("r{n}"), json!([]));
    }
    let words = [("false-positive", "2001-01-01T00:00:00Z"), ("confirmed", "2090-01-01T00:00:00Z")];
    for (clone, (decision, date)) in clones.iter().zip(words) {
        let mut decide = clone.command(BINARY);
        decide.args(["decide", &format!("{run}/F1"), decision, "-m", "so", "--as", "person"]);
        output(decide.env("GIT_COMMITTER_DATE", date), "").success();
    }
    std::thread::scope(|scope| clones.iter().for_each(|clone| drop(scope.spawn(|| clone.sync()))));
    for clone in &clones {
        clone.sync();
        assert_eq!(clone.run_ids().len(), 9);
        assert_eq!(clone.states(), ["contested Retry can charge twice"]);
    }
    assert_eq!(origin.heads().len(), 1);
}

#[test]
fn an_idle_sync_writes_nothing() {
    let (repo, origin) = shop();
    repo.sync();
    assert_eq!(repo.ledger_refs(), "");
    repo.sampled(retry());
    assert_eq!(repo.sync()["published"]["runs"], 1);
    let state = || [&repo, &origin].map(|it| (it.ledger_refs(), it.git(&["count-objects"])));
    let before = state();
    repo.review(&["sync"]).success().says("origin: up to date");
    repo.forget_index();
    repo.sync();
    assert_eq!(state(), before);
}

#[test]
fn clones_that_merge_the_same_heads_make_the_same_commit() {
    let (repo, origin) = shop();
    for name in ["a", "b"] {
        let clone = origin.clone_as(name, &[]);
        clone.report_as(name, retry());
        clone.git(&["push", "-q", "origin", "refs/reviews/*"]);
    }
    let other = origin.clone_as("other", &[]);
    other.json(&["sync", "--fetch-only"]);
    assert_eq!(origin.heads().len(), 2);
    repo.sync();
    assert_eq!(origin.heads(), other.heads());
}

#[test]
fn s4_a_server_may_demand_a_real_committer_and_message() {
    let (repo, origin) = shop();
    origin.script(
        "hooks/update",
        r#"case $3 in *[!0]*) ;; *) exit 0 ;; esac
! git log --format='%ae %ce %s' "$3" | grep -v '^test@example.invalid test@example.invalid .....'"#,
    );
    let other = origin.clone_as("other", &[]);
    other.report_as("other", retry());
    other.git(&["push", "-q", "origin", "refs/reviews/*"]);
    let third = origin.clone_as("third", &[]);
    third.report_as("third", retry());
    third.git(&["push", "-q", "origin", "refs/reviews/*"]);
    repo.sync();
    repo.sampled(retry());
    repo.sync();
    repo.git(&["push", "-q", "origin", "refs/reviews/*"]);
    assert_eq!(origin.run_ids().len(), 3);
}

#[test]
fn s4_a_server_that_takes_only_branches_fails_clearly_until_a_prefix_is_set() {
    let (repo, origin) = shop();
    origin.script(
        "hooks/update",
        r#"case $1 in refs/heads/*) ;; *) echo "only branches" >&2; exit 1 ;; esac"#,
    );
    repo.sampled(retry());
    repo.review(&["sync"]).exits(2).says("only branches").says("review.refPrefix");
    assert_eq!(repo.json(&[])["unsynced"], 1);
    repo.commit("More", &[("more.txt", "more\n")]);
    repo.git(&["push", "-q"]);

    let other = origin.clone_as("other", &[]);
    for clone in [&repo, &other] {
        clone.git(&["config", "review.refPrefix", "refs/heads/reviews"]);
        clone.sync();
    }
    assert_eq!(repo.json(&[])["unsynced"], 0);
    assert_eq!(other.states(), ["open Retry can charge twice"]);
}

#[test]
fn a_refused_push_deletes_no_head() {
    let (repo, origin) = shop();
    repo.sampled(retry());
    repo.sync();
    let before = origin.heads();
    origin.script("hooks/update", "case $3 in *[!0]*) exit 1 ;; esac");
    repo.report_as("second", json!([]));
    repo.review(&["sync"]).exits(2);
    assert_eq!(origin.heads(), before);
}

#[test]
fn a_server_may_refuse_deletions_and_atomic_pushes() {
    let (repo, origin) = shop();
    origin.git(&["config", "receive.advertiseAtomic", "false"]);
    origin.script("hooks/update", "case $3 in *[!0]*) ;; *) exit 1 ;; esac");
    for name in ["a", "b"] {
        repo.report_as(name, retry());
        repo.sync();
    }
    let heads = origin.heads();
    repo.sync();
    assert_eq!((origin.heads(), origin.run_ids().len()), (heads, 2));
}

#[test]
fn s5_a_plain_fetch_and_a_deleted_index_hide_nothing() {
    let (repo, origin) = shop();
    let other = origin.clone_as("other", &[]);
    other.report_as("own", json!([finding("No docstring", "pay.py", 1)]));
    repo.sampled(retry());
    repo.sync();
    other.git(&["fetch", "-q", "origin", REVIEWS]);
    let refs = other.ledger_refs();
    let expected = ["open No docstring", "open Retry can charge twice"];
    assert_eq!(other.states(), expected);
    other.forget_index();
    assert_eq!(other.states(), expected);
    assert_eq!(other.ledger_refs(), refs);
}

#[test]
fn s9_a_removed_remote_is_not_replaced_by_another() {
    let (repo, public) = shop();
    let private = public.clone_as("private.git", &["--bare"]);
    repo.git(&["remote", "add", "private", private.dir.to_str().unwrap()]);
    repo.sampled(retry());
    repo.json(&["sync", "private"]);
    repo.git(&["remote", "remove", "private"]);
    repo.review(&["sync"]).exits(2).says("`private`, which is gone");
    repo.review(&["sync", "private"]).exits(2).says("no remote named");
    assert_eq!((private.heads().len(), public.heads().len()), (1, 0));
}

#[test]
fn a_remote_wiped_by_a_mirror_push_is_filled_again() {
    let (repo, origin) = shop();
    repo.git(&["switch", "-q", "-c", "feature"]);
    repo.commit("Refund", &[("refund.py", "def refund(): pass\n")]);
    repo.git(&["push", "-q", "origin", "feature"]);
    let run = repo.sampled(retry());
    repo.sync();
    let careless = origin.clone_as("careless", &["--single-branch"]);
    careless.git(&["push", "-q", "--mirror", "origin"]);
    origin.git(&["gc", "-q", "--prune=now"]);
    assert_eq!(origin.heads().len(), 0);
    repo.sync();
    assert_eq!(origin.run_ids(), [run]);
}

#[test]
fn a_sync_leaves_the_users_git_alone() {
    let (repo, origin) = shop();
    repo.git(&["tag", "-a", "-m", "Private", "private"]);
    for (key, value) in [
        ("push.followTags", "true"),
        ("fetch.prune", "true"),
        ("fetch.pruneTags", "true"),
        ("remote.origin.mirror", "true"),
    ] {
        repo.git(&["config", key, value]);
    }
    for hook in ["pre-push", "reference-transaction"] {
        repo.script(&format!(".git/hooks/{hook}"), "exit 1");
    }
    let other = origin.clone_as("other", &[]);
    other.commit("Theirs", &[]);
    other.git(&["push", "-q"]);
    other.report_as("other", retry());
    other.sync();
    let own_refs = || repo.git(&["for-each-ref", "refs/heads", "refs/remotes", "refs/tags"]);
    let before = own_refs();
    repo.sampled(retry());
    let report = repo.sync();
    assert_eq!((&report["fetched"]["runs"], &report["published"]["runs"]), (&json!(1), &json!(1)));
    assert_eq!((own_refs(), origin.git(&["tag"])), (before, String::new()));
    assert!(!repo.dir.join(".git/FETCH_HEAD").exists());
}

#[test]
fn a_silent_remote_is_given_up_on() {
    let (repo, _origin) = shop();
    let fifo = repo.outside("never");
    repo.fifo(&fifo);
    repo.git(&["config", "remote.origin.uploadpack", &format!("cat {} #", fifo.display())]);
    repo.git(&["config", "review.syncTimeout", "1"]);
    repo.review(&["sync"]).exits(2).says("silent for 1 second");
}

#[test]
fn bad_settings_and_missing_remotes_name_the_next_step() {
    TestRepo::seeded().review(&["sync"]).exits(2).says("git remote add");
    let (repo, _origin) = shop();
    for prefix in ["reviews", "refs/a b", "refs"] {
        repo.git(&["config", "review.refPrefix", prefix]);
        repo.review(&["sync"]).exits(2).says("git config review.refPrefix");
    }
}

#[test]
fn commits_are_signed_only_on_request_and_never_in_the_background() {
    let (repo, origin) = shop();
    let signer = repo.outside("signer");
    let signature = r"-----BEGIN PGP SIGNATURE-----\n\nfake\n-----END PGP SIGNATURE-----\n";
    repo.script(
        "../signer",
        &format!(
            r"cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; printf -- '{signature}'"
        ),
    );
    repo.git(&["config", "gpg.program", signer.to_str().unwrap()]);
    repo.git(&["config", "commit.gpgSign", "true"]);
    let is_signed = |it: &TestRepo| it.git(&["cat-file", "-p", &it.heads()[0]]).contains("gpgsig");
    repo.sampled(retry());
    assert!(!is_signed(&repo));

    repo.git(&["config", "review.sign", "true"]);
    output(repo.command(BINARY).arg("sync").env("GIT_REVIEW_BACKGROUND", "1"), "").success();
    assert_eq!(origin.heads().len(), 0);
    repo.report_as("next", json!([]));
    repo.sync();
    assert!(is_signed(&repo) && is_signed(&origin));
}

#[test]
fn s9_fetching_from_a_remote_does_not_choose_where_to_publish() {
    let (repo, public) = shop();
    let private = public.clone_as("private.git", &["--bare"]);
    private.sampled(retry());
    repo.git(&["remote", "add", "private", private.dir.to_str().unwrap()]);
    repo.json(&["sync", "--fetch-only", "origin"]);
    repo.json(&["sync", "--fetch-only", "private"]);
    repo.git(&["remote", "remove", "private"]);
    repo.review(&["sync"]).exits(2).says("git review sync NAME");
    assert_eq!(public.heads().len(), 0);
}

#[test]
fn s9_a_sync_does_not_guess_between_two_remotes() {
    let (repo, public) = shop();
    let private = public.clone_as("private.git", &["--bare"]);
    repo.git(&["remote", "add", "private", private.dir.to_str().unwrap()]);
    let own = repo.sampled(json!([]));
    repo.git(&["remote", "add", "typo", repo.outside("nowhere.git").to_str().unwrap()]);
    repo.review(&["sync", "typo"]).exits(2);
    repo.git(&["remote", "remove", "typo"]);
    repo.review(&["sync"]).exits(2).says("several remotes").says("origin, private");
    assert_eq!(public.heads().len(), 0);
    repo.json(&["sync", "origin"]);
    assert_eq!(repo.sync()["remote"], "origin");

    private.report_as("audit", retry());
    repo.json(&["sync", "private"]);
    repo.review(&["sync"]).exits(2).says("shared with `private`");
    assert_eq!(public.run_ids(), [own]);
}

#[test]
fn after_a_change_of_address_the_background_waits_for_a_sync_by_hand() {
    let (repo, origin) = shop();
    let moved = origin.clone_as("moved.git", &["--bare"]);
    repo.sampled(retry());
    repo.sync();
    repo.git(&["remote", "set-url", "origin", moved.dir.to_str().unwrap()]);
    let background =
        || output(repo.command(BINARY).arg("sync").env("GIT_REVIEW_BACKGROUND", "1"), "");
    background().exits(2);
    assert_eq!(moved.heads().len(), 0);
    assert_eq!(repo.sync()["published"]["runs"], 1);
    background().success();
}

#[test]
fn the_only_remote_needs_no_name() {
    let (repo, _origin) = shop();
    repo.git(&["remote", "rename", "origin", "corp"]);
    assert_eq!(repo.sync()["remote"], "corp");
}

#[test]
fn s9_a_name_that_has_passed_to_another_remote_gets_nothing_unasked() {
    let (repo, private) = shop();
    let public = private.clone_as("public.git", &["--bare"]);
    repo.sync();
    repo.sampled(retry());
    repo.git(&["remote", "rename", "origin", "corp"]);
    repo.git(&["remote", "add", "origin", public.dir.to_str().unwrap()]);
    repo.review(&["sync"]).exits(2).says("no longer where");
    repo.git(&["remote", "remove", "corp"]);
    repo.review(&["sync"]).exits(2).says("no longer where");
    assert_eq!(public.heads().len(), 0);
    assert_eq!(repo.json(&["sync", "origin"])["published"]["runs"], 1);
}
