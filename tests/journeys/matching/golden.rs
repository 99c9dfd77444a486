//! One change through 18 rounds of review, as `golden/rounds.txt` tells it.
//!
//! Each line of that script is a verb and its parts, which ` | ` separates. A finding's label names
//! the true defect; the reviewer never sees it.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::*;

const FILE: &str = "upload.py";

#[derive(Default)]
struct Replay {
    /// The true defect of each thread.
    labels: BTreeMap<String, String>,
    /// The thread of each defect, and its latest finding.
    latest: BTreeMap<String, (String, String, usize)>,
    story: String,
}

impl Replay {
    fn round(&mut self, repo: &TestRepo, script: &str) {
        let (heading, script) = script.split_once('\n').unwrap();
        let steps: Vec<Vec<String>> = script
            .lines()
            .map(|line| line.split(" | ").map(|it| it.replace("\\n", "\n")).collect())
            .collect();
        let (mut labels, mut findings, mut verdicts) = (Vec::new(), Vec::new(), Vec::new());
        let steps =
            || steps.iter().map(|parts| parts.iter().map(String::as_str).collect::<Vec<_>>());
        for step in steps() {
            match step[..] {
                ["edit", from, to] => edit(repo, FILE, from, to),
                ["find", label, needle, title] => {
                    labels.push(label);
                    findings.push(at(repo, FILE, needle, title));
                }
                ["fixed", label, quote] => verdicts.push(json!({
                    "thread": self.latest[label].0, "verdict": "fixed", "reason": "See the quotation",
                    "path": FILE, "quote": quote,
                })),
                ["decide", _, _, _] | [""] => {}
                _ => panic!("cannot read {step:?}"),
            }
        }
        let run = repo
            .import(&["--reviewer", "model"], &json!({"findings": findings, "verdicts": verdicts}));
        writeln!(self.story, "round {heading}").unwrap();
        self.tell(repo, &run, &labels);
        for step in steps() {
            if let ["decide", label, decision, reason] = step[..] {
                decide(repo, &self.latest[label].1, self.latest[label].2, decision, reason);
            }
        }
    }

    fn tell(&mut self, repo: &TestRepo, run: &str, reported: &[&str]) {
        let mut lines = Vec::new();
        for entry in entries(repo, run) {
            let thread = entry["thread"].as_str().unwrap().to_owned();
            if let Some(finding) = entry["current"]["finding"].as_str() {
                let number: usize = finding[1..].parse().unwrap();
                let label = reported[number - 1].to_owned();
                let known = self.labels.entry(thread.clone()).or_insert(label.clone());
                assert_eq!(*known, label, "two defects were linked:\n{}", self.story);
                self.latest.insert(label, (thread.clone(), run.to_owned(), number));
            }
            let kinds =
                entry["evidence"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap());
            let kinds: Vec<_> = kinds.filter(|kind| *kind != "code-hashes").collect();
            let relation = entry["relation"].as_str().unwrap();
            if relation != "carried" {
                lines.push(format!(
                    "  {:<10} {relation:<10} {}\n",
                    self.labels[&thread],
                    kinds.join(", ")
                ));
            }
        }
        lines.sort();
        self.story.extend(lines);
    }
}

#[test]
fn one_change_through_eighteen_rounds() {
    let (repo, mut replay) = (TestRepo::seeded(), Replay::default());
    repo.git(&["switch", "-qc", "uploads"]);
    repo.commit("Accept uploads", &[(FILE, include_str!("golden/upload.txt"))]);
    let rounds: Vec<&str> = include_str!("golden/rounds.txt").split("round ").skip(1).collect();
    assert_eq!(rounds.len(), 18);
    rounds.into_iter().for_each(|script| replay.round(&repo, script));

    let listed = repo.json(&["findings", "--all"]);
    let state = |it: &Value| {
        format!(
            "  {:<10} {}\n",
            replay.labels[it["thread"].as_str().unwrap()],
            it["state"].as_str().unwrap()
        )
    };
    let mut states: Vec<String> = listed.as_array().unwrap().iter().map(state).collect();
    states.sort();
    let story = format!("{}at the end\n{}", replay.story, states.concat());
    insta::with_settings!({snapshot_path => "golden", prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!("story", story);
    });
}
