//! The same behaviour in every kind of repository.

use serde_json::json;

use super::{REVIEWS, Sharing, output, retry, shop, shop_with};
use crate::support::{BINARY, TestRepo};

const DISMISSED: [&str; 1] = ["dismissed Retry can charge twice"];

/// `first` reviews, `second` decides, and both end up knowing both.
fn round_trip(first: &TestRepo, second: &TestRepo) {
    let run = first.sampled(retry());
    assert_eq!(first.sync()["published"]["runs"], 1);
    second.sync();
    second.decide(&run, "accepted-risk", "rare");
    second.git(&["gc", "-q"]);
    second.sync();
    first.sync();
    for clone in [first, second] {
        assert_eq!(clone.states(), DISMISSED);
        clone.assert_sound();
    }
}

fn with_options(init: &[&str], clone: &[&str]) {
    let (_, origin) = shop_with(init);
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    round_trip(&origin.clone_as("first", clone), &origin.clone_as("second", clone));
}

#[test]
fn s6_reftable() {
    with_options(&["--ref-format=reftable"], &["--ref-format=reftable"]);
}

#[test]
fn s6_sha256() {
    with_options(&["--object-format=sha256"], &[]);
}

#[test]
fn s6_blobless() {
    with_options(&[], &["--filter=blob:none"]);
}

#[test]
fn s6_shallow() {
    with_options(&[], &["--depth=1"]);
}

#[test]
fn bare() {
    with_options(&[], &["--bare"]);
}

#[test]
fn s6_no_identity() {
    let (repo, origin) = shop();
    repo.git(&["config", "user.useConfigOnly", "true"]);
    let report = json!({"findings": retry()}).to_string();
    for (arguments, input) in [(&["import", "-"][..], report.as_str()), (&["sync"], "")] {
        let mut command = repo.command(BINARY);
        for name in ["AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"] {
            command.env_remove(format!("GIT_{name}"));
        }
        output(command.args(arguments), input).success();
    }
    assert_eq!(origin.states(), ["open Retry can charge twice"]);
    origin.assert_sound();
}

#[test]
fn a_plain_fetch_into_a_blobless_clone_can_be_read() {
    let (repo, origin) = shop();
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    repo.sampled(retry());
    repo.sync();
    let clone = origin.clone_as("blobless", &["--filter=blob:none"]);
    clone.git(&["fetch", "-q", "origin", REVIEWS]);
    std::fs::rename(&origin.dir, origin.outside("away")).unwrap();
    clone.review(&["check"]).exits(3);
    std::fs::rename(origin.outside("away"), &origin.dir).unwrap();
    assert_eq!(clone.states(), repo.states());
}

#[test]
fn a_ledger_that_was_fetched_shallow_fails_the_gate_until_a_sync_deepens_it() {
    let (repo, origin) = shop();
    for findings in [retry(), json!([])] {
        repo.report_as(&format!("r{}", findings.as_array().unwrap().len()), findings);
        repo.sync();
    }
    let clone = origin.clone_as("shallow", &["--depth=1"]);
    clone.git(&["fetch", "-q", "--depth=1", "origin", REVIEWS]);
    clone.review(&["check", "--base", "HEAD"]).exits(3);
    assert_eq!(clone.sync()["problems"], json!([]));
    assert_eq!(clone.run_ids(), repo.run_ids());
    assert_eq!(clone.git(&["rev-list", "--count", "HEAD"]), "1");
}

#[test]
fn a_linked_work_tree_with_a_detached_head_shares_the_ledger() {
    let (repo, origin) = shop();
    let linked = repo.at(repo.outside("linked"));
    repo.git(&["worktree", "add", "-q", "--detach", linked.dir.to_str().unwrap()]);
    round_trip(&linked, &origin.clone_as("second", &[]));
    assert_eq!(repo.states(), DISMISSED);
}

#[test]
fn a_submodule_has_a_ledger_of_its_own() {
    let (_, origin) = shop();
    let outer = TestRepo::seeded();
    let url = origin.dir.to_str().unwrap();
    outer.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", url, "shop"]);
    round_trip(&outer.at(outer.dir.join("shop")), &origin.clone_as("second", &[]));
    assert_eq!(outer.ledger_refs(), "");
}

#[test]
fn an_unborn_head_can_fetch() {
    let (repo, origin) = shop();
    repo.sampled(retry());
    repo.sync();
    let empty = TestRepo::empty();
    empty.git(&["remote", "add", "origin", origin.dir.to_str().unwrap()]);
    assert_eq!(empty.sync()["fetched"]["runs"], 1);
    empty.git(&["pull", "-q", "origin", "main"]);
    assert_eq!(empty.states(), repo.states());
}

#[test]
#[cfg(target_os = "linux")]
fn paths_need_not_be_utf8() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use super::{PAY, finding};

    let (repo, origin) = shop();
    std::fs::write(repo.dir.join(OsStr::from_bytes(b"caf\xe9.py")), PAY).unwrap();
    repo.commit("Add a café", &[]);
    repo.git(&["push", "-q"]);
    repo.sampled(json!([finding("Retry can charge twice", r#""caf\351.py""#, 3)]));
    repo.sync();
    let other = origin.clone_as("other", &[]);
    other.sync();
    assert_eq!(other.json(&["findings"])[0]["path"], r#""caf\351.py""#);
    other
        .review(&["show", other.json(&["findings"])[0]["thread"].as_str().unwrap()])
        .says("gateway.charge");
}

#[test]
fn a_mirrors_pruning_fetch_loses_nothing() {
    let (_, origin) = shop();
    let mirror = origin.clone_as("mirror.git", &["--mirror"]);
    let run = mirror.sampled(retry());
    mirror.decide(&run, "accepted-risk", "rare");
    mirror.git(&["remote", "update", "--prune"]);
    mirror.git(&["gc", "-q", "--prune=now"]);
    assert_eq!(mirror.states(), DISMISSED);
}

#[test]
fn a_shared_repository_has_shared_locks_and_a_shared_index() {
    let (repo, _origin) = shop_with(&["--shared=0666"]);
    repo.sampled(retry());
    repo.sync();
    for name in [".", "append.lock", "sync.lock", "index-3.sqlite", "index-3.sqlite-journal"] {
        let metadata = repo.dir.join(".git/review").join(name).metadata().unwrap();
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&metadata) & 0o666, 0o666, "{name}");
    }
}
