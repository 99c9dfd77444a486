//! The ledger: what it stores, what it survives, and what a sync lets out.

mod convergence;
mod damage;
mod durability;
mod frozen;
mod frozen_additions;
mod http;
mod privacy;
mod purging;
mod repositories;
mod size;
mod storage;
mod syncing;

use std::path::PathBuf;

use git_review::model::RecordId;
use git_review::service::sharing::{self, Flaw};
use git_review::workspace::Workspace;
use serde_json::{Value, json};

use crate::support::{BINARY, Output, TestRepo, output};

const REVIEWS: &str = "refs/reviews/*:refs/reviews/*";
const PAY: &str = "def charge(card, amount):\n    for attempt in range(3):\n        gateway.charge(card, amount)\n    return True\n";

/// A clone with `pay.py` on `main`, and its remote.
fn shop() -> (TestRepo, TestRepo) {
    shop_with(&[])
}

fn shop_with(options: &[&str]) -> (TestRepo, TestRepo) {
    let repo = TestRepo::init_with(options);
    repo.commit("Start", &[("README.md", "# Shop\n")]);
    repo.commit("Take payments", &[("pay.py", PAY)]);
    let origin = repo.with_origin();
    (repo, origin)
}

fn finding(title: &str, path: &str, line: u32) -> Value {
    json!({"title": title, "severity": "high", "path": path, "line": line})
}

fn retry() -> Value {
    json!([finding("Retry can charge twice", "pay.py", 3)])
}

/// What these tests do to a repository, beyond what all journeys do.
trait Sharing {
    fn sync(&self) -> Value;
    fn decide(&self, run: &str, decision: &str, reason: &str);
    fn report_as(&self, reviewer: &str, findings: Value) -> String;
    fn heads(&self) -> Vec<String>;
    fn run_ids(&self) -> Vec<String>;
    fn holds(&self, text: &str) -> bool;
    fn reaches(&self, text: &str) -> bool;
    fn records(&self, kind: &str) -> Vec<(String, String)>;
    fn forge(&self, files: &[(String, Vec<u8>)]) -> String;
    fn loose(&self, object: &str) -> PathBuf;
    fn truncate(&self, object: &str);
    fn forget_index(&self);
    fn script(&self, path: &str, body: &str);
    fn piped(&self, arguments: &[&str], input: &str) -> Output;
    fn assert_sound(&self);
}

impl Sharing for TestRepo {
    #[track_caller]
    fn sync(&self) -> Value {
        self.json(&["sync"])
    }

    /// Decides the run's first finding, as a person.
    #[track_caller]
    fn decide(&self, run: &str, decision: &str, reason: &str) {
        self.json(&["decide", &format!("{run}/F1"), decision, "-m", reason, "--as", "person"]);
    }

    #[track_caller]
    fn report_as(&self, reviewer: &str, findings: Value) -> String {
        self.import(&["--reviewer", reviewer], &json!({ "findings": findings }))
    }

    fn heads(&self) -> Vec<String> {
        let listed = self.git(&["for-each-ref", "--format=%(objectname)", "refs/reviews"]);
        listed.lines().map(str::to_owned).collect()
    }

    #[track_caller]
    fn run_ids(&self) -> Vec<String> {
        let runs = self.json(&["runs", "--limit", "1000"]);
        let ids =
            runs.as_array().unwrap().iter().map(|run| run["run"].as_str().unwrap().to_owned());
        itertools::sorted(ids).collect()
    }

    /// Whether any object, reachable or not, holds `text`.
    fn holds(&self, text: &str) -> bool {
        self.git(&["cat-file", "--batch-all-objects", "--batch"]).contains(text)
    }

    /// Whether an object that some ref reaches holds `text`.
    fn reaches(&self, text: &str) -> bool {
        let objects = self.git(&["rev-list", "--objects", "--no-object-names", "--all"]);
        output(self.command("git").args(["cat-file", "--batch"]), &objects).stdout.contains(text)
    }

    /// The file names and blobs of the records of one kind, oldest first.
    fn records(&self, kind: &str) -> Vec<(String, String)> {
        let listed = self.git(&["rev-list", "--objects", "--reverse", "--glob=refs/reviews/*"]);
        let named = listed.lines().filter_map(|line| line.split_once(' '));
        let wanted = named.filter(|(_, name)| name.contains(&format!(".{kind}.")));
        wanted.map(|(blob, name)| (name.to_owned(), blob.to_owned())).collect()
    }

    /// Adds a head with these files above the others, as a faulty program might.
    fn forge(&self, files: &[(String, Vec<u8>)]) -> String {
        let scratch = self.outside("forged");
        let mut tree = String::new();
        for (name, bytes) in files {
            std::fs::write(&scratch, bytes).unwrap();
            let blob = self.git(&["hash-object", "-w", scratch.to_str().unwrap()]);
            tree += &format!("100644 blob {blob}\t{name}\n");
        }
        let tree = output(self.command("git").arg("mktree"), &tree).success().stdout;
        let heads = self.heads();
        let mut arguments = vec!["commit-tree", "-m", "Forged", tree.trim()];
        arguments.extend(heads.iter().flat_map(|head| ["-p", head]));
        let commit = self.git(&arguments);
        self.git(&["update-ref", &format!("refs/reviews/heads/{commit}"), &commit]);
        commit
    }

    fn loose(&self, object: &str) -> PathBuf {
        let path = format!("objects/{}/{}", &object[..2], &object[2..]);
        self.dir.join(self.git(&["rev-parse", "--git-path", &path]))
    }

    fn truncate(&self, object: &str) {
        let path = self.loose(object);
        let bytes = std::fs::read(&path).unwrap();
        std::fs::remove_file(&path).unwrap();
        std::fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
    }

    fn forget_index(&self) {
        std::fs::remove_file(self.dir.join(".git/review/index-3.sqlite")).unwrap();
    }

    fn script(&self, path: &str, body: &str) {
        self.write_program(path, &format!("#!/bin/sh\n{body}\n"));
    }

    fn piped(&self, arguments: &[&str], input: &str) -> Output {
        output(self.command(BINARY).args(arguments), input)
    }

    #[track_caller]
    fn assert_sound(&self) {
        self.git(&["fsck", "--strict", "--no-dangling"]);
        assert_eq!(damage(self), [] as [String; 0]);
    }
}

/// A file that is named after its content, as a record of this kind is.
fn record(kind: &str, bytes: impl Into<Vec<u8>>) -> (String, Vec<u8>) {
    let bytes = bytes.into();
    (format!("{}.{kind}.0", RecordId::of_record(&bytes)), bytes)
}

/// What is wrong with the ledger. Nothing is mended.
fn damage(repo: &TestRepo) -> Vec<String> {
    let found = Workspace::at(&repo.dir).unwrap().ledger().unwrap().verify().unwrap();
    found.iter().map(|damage| damage.problem.to_string()).collect()
}

/// What `doctor` cannot mend, each with its remedy.
fn flaws(repo: &TestRepo) -> Vec<String> {
    let flaws = sharing::repair(&Workspace::at(&repo.dir).unwrap()).unwrap().into_iter();
    let left = flaws.filter_map(|flaw| match flaw {
        Flaw::Left { what, remedy } => Some(format!("{what}; {remedy}")),
        Flaw::Repaired(_) => None,
    });
    left.collect()
}
