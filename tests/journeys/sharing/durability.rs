//! Quick versions of what benches/stress does at length.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{Sharing, retry, shop};
use crate::support::{BINARY, TestRepo};

/// Runs the binary with a `git` that kills it just before, or just after, its `nth` call to git.
/// Returns whether it ran to its end.
fn killed_at(repo: &TestRepo, nth: usize, after: bool, arguments: &[&str]) -> bool {
    let git = which::which("git").unwrap();
    let kill = format!(r#"[ "$(wc -l <"$CALLS")" -ne {nth} ] || kill -9 $PPID"#);
    let call = format!(r#"{} "$@""#, git.display());
    let body = match after {
        true => format!("{call}; code=$?; {kill}; exit $code"),
        false => format!("{kill}; exec {call}"),
    };
    repo.script("../bin/git", &format!("PATH=${{PATH#*:}}; echo >>\"$CALLS\"; {body}"));
    repo.write("../calls", "");
    let path = format!("{}:{}", repo.outside("bin").display(), std::env::var("PATH").unwrap());
    let mut command = repo.command(BINARY);
    command.args(arguments).env("PATH", path).env("CALLS", repo.outside("calls"));
    let status = command.stdout(Stdio::null()).stdin(Stdio::null()).output().unwrap().status;
    assert!(matches!(status.code(), None | Some(0)), "{arguments:?} at call {nth}: {status}");
    status.success()
}

#[test]
fn a_kill_around_any_call_to_git_loses_nothing() {
    let (repo, origin) = shop();
    let other = origin.clone_as("other", &[]);
    repo.write("../report.json", json!({"findings": retry()}).to_string());
    let mut acknowledged = Vec::new();
    let mut kills = 0;
    for after in [false, true] {
        for nth in 1.. {
            let name = format!("r{nth}-{after}");
            acknowledged.push(other.report_as(&format!("other-{name}"), json!([])));
            other.sync();
            let imported =
                killed_at(&repo, nth, after, &["import", "../report.json", "--reviewer", &name]);
            acknowledged.push(repo.report_as(&format!("next-{name}"), json!([])));
            if killed_at(&repo, nth, after, &["sync"]) && imported {
                break;
            }
            kills += 1;
        }
    }
    assert!(kills >= 8, "{kills}");
    repo.sync();
    for clone in [&repo, &origin] {
        let runs = clone.run_ids();
        assert!(acknowledged.iter().all(|run| runs.contains(run)));
        clone.assert_sound();
    }
}

#[test]
fn writers_beside_gc_and_pack_refs_lose_nothing() {
    let (repo, _origin) = shop();
    repo.git(&["branch", "keep"]);
    let branches = repo.git(&["for-each-ref", "refs/heads"]);
    let is_done = AtomicBool::new(false);
    let (repo, is_done) = (&repo, &is_done);
    let written = std::thread::scope(|scope| {
        for chore in [&["gc", "-q"][..], &["pack-refs", "--all"]] {
            scope.spawn(move || {
                while !is_done.load(Ordering::Relaxed) {
                    repo.try_git(chore);
                }
            });
        }
        let write = |n| move || [0, 1, 2, 3].map(|k| repo.report_as(&format!("r{n}-{k}"), retry()));
        let writers: Vec<_> = (0..6).map(|n| scope.spawn(write(n))).collect();
        let written: Vec<_> = writers.into_iter().map(|writer| writer.join()).collect();
        is_done.store(true, Ordering::Relaxed);
        written
    });
    repo.forget_index();
    let written = written.into_iter().flat_map(Result::unwrap);
    assert_eq!(repo.run_ids(), itertools::sorted(written).collect::<Vec<_>>());
    assert_eq!(repo.git(&["for-each-ref", "refs/heads"]), branches);
    repo.assert_sound();
}

#[test]
fn no_ref_is_deleted_while_gc_runs() {
    let (repo, _origin) = shop();
    repo.sampled(retry());
    repo.sync();
    let before = repo.ledger_refs();
    repo.write(".git/gc.pid", "");
    repo.report_as("during", json!([]));
    repo.sync();
    let after = repo.ledger_refs();
    assert!(before.lines().all(|line| line.contains("anchor") || after.contains(line)), "{after}");
    std::fs::remove_file(repo.dir.join(".git/gc.pid")).unwrap();
    repo.report_as("after", json!([]));
    assert_eq!((repo.heads().len(), repo.run_ids().len()), (1, 3));
}

#[test]
fn locks_left_by_a_power_cut_do_not_stop_an_append() {
    let (repo, _origin) = shop();
    repo.sampled(retry());
    repo.git(&["pack-refs", "--all"]);
    for lock in [".git/refs/review-local/anchor.lock", ".git/packed-refs.lock"] {
        repo.write(lock, "");
        let file = std::fs::File::open(repo.dir.join(lock)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    }
    repo.report_as("next", json!([]));
    assert_eq!(repo.run_ids().len(), 2);
    assert!(repo.dir.join(".git/packed-refs.lock").exists(), "that lock is not ours to remove");
}
