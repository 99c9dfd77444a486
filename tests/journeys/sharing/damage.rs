//! Records that arrive damaged, and a disk that lets us down.

use git_review::ledger::By;
use git_review::workspace::Workspace;
use serde_json::{Value, json};

use super::{REVIEWS, Sharing, damage, flaws, record, retry, shop};
use crate::support::TestRepo;

const OPEN: [&str; 1] = ["open Retry can charge twice"];
const LATER: &str = r#"{"body":{"mood":"new"},"kind":"judgment","version":2}"#;

fn gate(repo: &TestRepo) -> i32 {
    repo.review(&["check", "--base", "HEAD~1"]).code
}

#[test]
fn bad_records_from_a_remote_are_named_and_skipped_and_fail_the_gate() {
    let huge = format!(r#"{{"body":"{}","kind":"run","version":1}}"#, "a".repeat(33 << 20));
    let cases = [
        (record("judgment", LATER), "newer git review"),
        (record("omen", r#"{"body":{},"kind":"omen","version":1}"#), "does not know"),
        (record("run", r#"{"body":{"id":7},"kind":"run","version":1}"#), "not a well-formed run"),
        (record("decision", b"\xff\x1b[2J".as_slice()), "canonical"),
        (
            record("judgment", format!(r#"{{"body":{},"version":1}}"#, "[".repeat(100_000))),
            "well-formed",
        ),
        ((record("run", "other").0, b"{}".to_vec()), "does not match its id"),
        (record("run", huge), "the limit is"),
    ];
    for (file, why) in cases {
        let (repo, origin) = shop();
        let run = repo.sampled(json!([]));
        repo.sync();
        assert_eq!(gate(&repo), 0);
        let id = file.0[..64].to_owned();
        origin.forge(&[file]);
        repo.review(&["sync"]).success().says(&id).says(why);
        assert_eq!((gate(&repo), repo.run_ids()), (3, vec![run]), "{why}");
        repo.report_as("next", retry());
        assert_eq!(repo.states(), OPEN);
    }
}

#[test]
fn a_record_of_a_later_version_is_passed_on_unless_its_snapshot_is_private() {
    let (repo, origin) = shop();
    let private = repo.commit("Private", &[]);
    let snapshot = json!({"commit": private, "tree": repo.git(&["rev-parse", "HEAD^{tree}"])});
    let hidden = json!({"body": "hush", "kind": "text", "snapshot": snapshot, "version": 2});
    repo.forge(&[record("judgment", LATER), record("text", hidden.to_string())]);
    repo.sync();
    assert!(origin.reaches(LATER) && !origin.holds("hush"));
    repo.review(&["purge", "--damaged", "--yes"]).exits(2).says("nothing");
}

#[test]
fn an_optional_record_of_a_later_kind_is_passed_on_and_fails_no_gate() {
    let (repo, origin) = shop();
    repo.sampled(json!([]));
    let omen = r#"{"body":{},"kind":"omen","optional":true,"version":1}"#;
    repo.forge(&[record("omen", omen)]);
    assert_eq!(repo.sync()["problems"], json!([]));
    assert!(origin.reaches(omen));
    assert_eq!(gate(&repo), 0);
    repo.assert_sound();
}

#[test]
fn a_false_listing_does_not_hide_the_record_whose_name_it_takes() {
    let (repo, origin) = shop();
    repo.sampled(retry());
    repo.sync();
    let names = ["leaf", "text", "judgment"].map(|kind| repo.records(kind).remove(0).0);
    origin.forge(&names.map(|name| (name, b"{}".to_vec())));
    let other = origin.clone_as("other", &[]);
    other.sync();
    assert_eq!(other.states(), OPEN);
    other.json(&["purge", "--damaged", "--yes"]);
    repo.sync();
    assert_eq!(repo.states(), OPEN);
    origin.assert_sound();
}

#[test]
fn a_judgment_that_lacks_a_part_is_never_read_as_clean() {
    for missing in ["leaf", "judgment"] {
        let (repo, origin) = shop();
        repo.sampled(retry());
        let kinds =
            ["run", "judgment", "account", "leaf", "text"].into_iter().filter(|it| *it != missing);
        let read = |(name, blob): (String, String)| {
            (name, repo.git(&["cat-file", "blob", &blob]).into_bytes())
        };
        origin.forge(&kinds.flat_map(|kind| repo.records(kind)).map(read).collect::<Vec<_>>());
        let other = origin.clone_as("other", &[]);
        other.sync();
        other.review(&["reconcile"]);
        assert_eq!(gate(&other), 3, "without its {missing}");
        assert!(flaws(&other)[0].contains("purge --damaged"));
        other.json(&["purge", "--damaged", "--yes"]);
        other.assert_sound();
        assert_eq!(gate(&other), 3);
        other.sampled(retry());
        assert_eq!(gate(&other), 1);
    }
}

#[test]
fn well_hashed_records_with_wrong_numbers_cause_no_panic() {
    let (repo, _origin) = shop();
    repo.sampled(retry());
    for kind in ["leaf", "account"] {
        let good = repo.git(&["cat-file", "blob", &repo.records(kind)[0].1]);
        assert!(
            git_review::ledger::check_record(good.replace("\"shelf\"", "\"first\"").as_bytes())
                .is_ok()
        );
        let numbers = good.match_indices(['[', ',', ':']).map(|(at, _)| at + 1);
        let mut refused = 0;
        for at in numbers.filter(|&at| good.as_bytes()[at].is_ascii_digit()) {
            for number in ["4294967295", "9223372036854775807", "-9223372036854775808"] {
                let bad = format!("{}{number}{}", &good[..at], &good[at + 1..])
                    .replace("\"shelf\"", "\"first\"");
                refused += usize::from(git_review::ledger::check_record(bad.as_bytes()).is_err());
            }
        }
        assert!(refused > 0, "{kind}");
    }
}

#[test]
fn a_ref_to_code_among_the_heads_is_not_followed() {
    let (repo, origin) = shop();
    repo.git(&["update-ref", "refs/reviews/heads/main", "HEAD"]);
    origin.git(&["update-ref", "refs/reviews/heads/other", "HEAD"]);
    repo.sampled(json!([]));
    repo.review(&["sync"]).success().says("refs/reviews/heads/other");
    let reached = repo.git(&["rev-list", "--glob=refs/review-local/*"]);
    assert!(!reached.contains(&repo.git(&["rev-parse", "HEAD"])));
    assert_eq!(gate(&repo), 0);
}

#[test]
fn a_ruined_index_loses_nothing() {
    let (repo, _origin) = shop();
    repo.sampled(retry());
    let path = repo.dir.join(".git/review/index-3.sqlite");
    let whole = std::fs::read(&path).unwrap();
    let ruin_page = |page: usize| {
        let mut bytes = whole.clone();
        bytes[page * 4096..][..4096].fill(0x5a);
        bytes
    };
    let cut = [0, 100, whole.len() / 2].map(|length| whole[..length].to_vec());
    for ruined in (0..whole.len() / 4096).map(ruin_page).chain(cut) {
        std::fs::write(&path, ruined).unwrap();
        assert_eq!(repo.states(), OPEN);
    }
}

#[test]
fn an_index_that_has_quietly_lost_rows_is_found_out() {
    let (repo, _origin) = shop();
    repo.sampled(retry());
    let index = rusqlite::Connection::open(repo.dir.join(".git/review/index-3.sqlite")).unwrap();
    index.execute("DELETE FROM link WHERE list = 10", []).unwrap();
    assert!(damage(&repo)[0].contains("the index"));
    assert_eq!(flaws(&repo).len(), 0);
    assert_eq!(repo.states(), OPEN);
}

/// Permissions do not bind root, so a file takes the place of the folder that would be written to.
#[test]
fn reads_work_where_nothing_can_be_written_and_writes_say_so() {
    let (repo, _origin) = shop();
    let run = repo.sampled(retry());
    std::fs::remove_dir_all(repo.dir.join(".git/review")).unwrap();
    repo.write(".git/review", "");
    assert_eq!(repo.states(), OPEN);
    let refs = repo.ledger_refs();
    let decide = ["decide", &format!("{run}/F1"), "confirmed", "-m", "so"];
    repo.review(&decide).exits(2).says("nothing was recorded").says("writable");
    assert_eq!(repo.ledger_refs(), refs);
}

#[test]
fn a_full_disk_records_nothing_and_harms_nothing() {
    let (repo, _origin) = shop();
    let run = repo.sampled(retry());
    let script =
        format!("trap '' XFSZ; ulimit -f 0; git-review decide {run}/F1 deferred -m so --as person");
    super::output(repo.command("sh").args(["-c", &script]), "").exits(2).says("disk is not full");
    assert_eq!(repo.states(), OPEN);
    repo.assert_sound();
    repo.decide(&run, "deferred", "so");
}

fn objects_of_last_commit(repo: &TestRepo) -> Vec<String> {
    let listed = repo.git(&["rev-list", "--objects", "--no-object-names", "-1", &repo.heads()[0]]);
    listed.lines().map(str::to_owned).collect()
}

#[test]
fn any_truncated_object_is_fetched_again_from_the_remote() {
    let (repo, origin) = shop();
    repo.sampled(retry());
    repo.sync();
    for (n, object) in objects_of_last_commit(&origin).iter().enumerate() {
        let clone = origin.clone_as(&format!("clone{n}"), &[]);
        clone.sync();
        clone.truncate(object);
        assert_ne!(gate(&clone), 0);
        assert!(damage(&clone)[0].contains("cannot be read"));
        assert_eq!(flaws(&clone), [] as [String; 0]);
        assert_eq!(clone.states(), OPEN);
        clone.assert_sound();
    }
}

#[test]
fn the_records_behind_a_truncated_commit_or_tree_are_recovered_without_a_remote() {
    for position in [0, 1] {
        let (repo, _origin) = shop();
        let run = repo.sampled(retry());
        repo.decide(&run, "deferred", "later");
        repo.truncate(&objects_of_last_commit(&repo)[position]);
        repo.forget_index();
        assert_ne!(gate(&repo), 0);
        assert_eq!(flaws(&repo), [] as [String; 0]);
        assert_eq!(repo.states(), ["deferred Retry can charge twice"]);
        repo.assert_sound();
    }
}

#[test]
fn nothing_is_appended_over_an_anchor_that_cannot_be_read() {
    let (repo, _origin) = shop();
    repo.sampled(retry());
    let anchor = repo.heads().remove(0);
    repo.truncate(&anchor);
    repo.forget_index();
    repo.piped(&["import", "-"], &json!({"findings": []}).to_string()).exits(2).says("doctor");
    assert_eq!(repo.read(".git/refs/review-local/anchor").trim(), anchor);
}

#[test]
fn a_record_that_is_lost_for_good_is_dropped_only_on_request() {
    let (repo, _origin) = shop();
    let run = repo.sampled(retry());
    repo.decide(&run, "accepted-risk", "rare");
    repo.truncate(&repo.records("decision")[0].1);
    assert_eq!(repo.states(), OPEN);
    assert!(flaws(&repo)[0].contains("purge --damaged"));
    let report: Value = repo.json(&["purge", "--damaged", "--yes"]);
    assert_eq!(report["dropped"], 1);
    repo.assert_sound();
    repo.git(&["gc", "-q"]);
    repo.git(&["fetch", "-q", "origin", REVIEWS]);
}

#[test]
fn a_damaged_text_costs_only_its_words() {
    let (repo, _origin) = shop();
    repo.sampled(retry());
    repo.truncate(&repo.records("text")[0].1);
    assert_eq!(repo.states(), ["open (the text is not in this clone)"]);
    assert_eq!(gate(&repo), 1);
}

#[test]
fn a_text_reads_itself_even_after_its_workspace_has_gone() {
    let (repo, _origin) = shop();
    let run = repo.sampled(retry()).parse().unwrap();
    let ws = Workspace::at(&repo.dir).unwrap();
    let judgment = ws.ledger().unwrap().judgments(By::Run(run)).unwrap()[0].id;
    let text = ws.ledger().unwrap().live(judgment).unwrap().remove(0).text;
    drop(ws);
    assert_eq!((text.is_unread(), text.claim().title.as_str()), (false, "Retry can charge twice"));
}

#[test]
fn a_part_that_a_read_fails_on_is_among_the_problems_from_then_on() {
    for (kind, blocks) in [("leaf", true), ("text", false)] {
        let (repo, _origin) = shop();
        let run = repo.sampled(retry()).parse().unwrap();
        repo.truncate(&repo.records(kind)[0].1);
        let ws = Workspace::at(&repo.dir).unwrap();
        let ledger = ws.ledger().unwrap();
        let judgment = ledger.judgments(By::Run(run)).unwrap()[0].id;
        assert_eq!(ledger.problems().unwrap(), []);
        assert!(ledger.live(judgment).map_or(blocks, |live| live[0].text.is_unread()));
        ledger.refresh().unwrap();
        let problems = ledger.problems().unwrap();
        assert_eq!(problems.iter().map(|it| it.blocks).collect::<Vec<_>>(), [blocks], "{kind}");
    }
}

#[test]
fn refs_that_a_crash_has_emptied_are_an_error_and_not_an_empty_ledger() {
    let (repo, _origin) = shop();
    repo.sampled(retry());
    let head = repo.heads().remove(0);
    let files = [format!(".git/refs/reviews/heads/{head}"), ".git/refs/review-local/anchor".into()];
    files.iter().for_each(|file| repo.write(file, ""));
    repo.review(&["findings"]).exits(2).says("is damaged").says(&head);
    files.iter().for_each(|file| repo.write(file, format!("{head}\n")));
    assert_eq!(repo.states(), OPEN);
}

#[test]
fn a_purge_names_the_record_that_it_could_not_search() {
    let (repo, _origin) = shop();
    let run = repo.sampled(retry());
    repo.truncate(&repo.records("text")[0].1);
    let purge = || repo.piped(&["purge", "--containing"], "charge twice");
    purge().exits(2).says("no readable record").says("git review doctor");
    repo.decide(&run, "accepted-risk", "we may charge twice");
    purge().success().says("may hold the text");
}
