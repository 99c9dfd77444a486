//! The three reviewers. None ever reports what is not there.
//!
//! `lint` and `model` are this executable, started again through small scripts on `PATH`.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::code::{Code, Defect, Kind, Reviewer, name_in};

/// The first argument of a start as a reviewer.
pub const FLAG: &str = "--be-reviewer";
pub const NEWEST: u8 = 3;
/// The file in a machine's home where the model notes each defect that it reports.
pub const JOURNAL: &str = "reported";

/// What decides the linter's report, besides the code.
#[derive(Clone, Copy, PartialEq)]
pub struct Setup {
    pub version: u8,
    /// The rule that its settings switch off, or `none`.
    pub ignored: &'static str,
}

impl Setup {
    pub fn reports(self, kind: &Kind) -> bool {
        let is_known = match kind.rule {
            "pickle" => self.version >= 2,
            "md5" => self.version < 3,
            _ => true,
        };
        kind.reviewer == Reviewer::Lint && is_known && kind.rule != self.ignored
    }

    /// Writes the project's settings. A script in the repository also pins the version.
    pub fn write(self, repo: &Path, has_script: bool) {
        let command = if has_script {
            let script = format!("exec lint-{} \"$(cat \"${{0%/*}}/ignored\")\"\n", self.version);
            fs::create_dir_all(repo.join("tools")).unwrap();
            fs::write(repo.join("tools/lint.sh"), script).unwrap();
            fs::write(repo.join("tools/ignored"), self.ignored).unwrap();
            json!(["sh", "tools/lint.sh"])
        } else {
            json!(["lint", self.ignored])
        };
        let lint = format!("[reviewers.lint]\ncommand = {command}\nexhaustive = true\n");
        let model =
            "[reviewers.model]\ncommand = ['model']\nquiet-seconds = 0\nbudget.runs = 9999\n";
        fs::write(repo.join(".reviews.toml"), lint + model).unwrap();
    }
}

/// Writes `model`, and `lint-N` for each version. Only in SARIF does the linter tell its version.
pub fn install(folder: &Path, format: &str, temper: &str) {
    let program = std::env::current_exe().unwrap();
    let program = shlex::try_quote(program.to_str().unwrap()).unwrap();
    let linters = (1..=NEWEST).map(|it| (format!("lint-{it}"), format!("lint {it} {format}")));
    fs::create_dir_all(folder).unwrap();
    for (name, words) in linters.chain([("model".into(), format!("model {temper}"))]) {
        let script = format!("#!/bin/sh\nexec {program} {FLAG} {words} \"$@\"\n");
        fs::write(folder.join(&name), script).unwrap();
        fs::set_permissions(folder.join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
}

/// The name of the pipe, in a machine's home, that holds up one review of one commit.
pub fn pipe_name(reviewer: &str, commit: &str) -> String {
    format!("hold-{reviewer}-{commit}")
}

pub fn main(words: &[&str]) {
    let request: Value = serde_json::from_reader(io::stdin().lock()).unwrap();
    let home = std::env::home_dir().unwrap();
    if let Ok(mut pipe) = File::open(home.join(pipe_name(words[0], text(&request["head"])))) {
        io::copy(&mut pipe, &mut io::sink()).unwrap();
    }
    let code = Code::read(Path::new("."));
    let report = match *words {
        ["lint", version, format, ignored] => {
            let setup =
                Setup { version: version.parse().unwrap(), ignored: String::from(ignored).leak() };
            let found = code.defects.iter().filter(|(_, it)| setup.reports(it.kind));
            if format == "sarif" {
                json!({"version": "2.1.0", "runs": [sarif_run("lint", version, found)]})
            } else {
                json!({"findings": found.map(|(name, it)| finding(name, it, 0)).collect_vec()})
            }
        }
        ["model", temper] => model(&code, &request, temper == "flaky", &home.join(JOURNAL)),
        _ => panic!("no such reviewer: {words:?}"),
    };
    println!("{report}");
}

/// The report to import, which names every file as covered.
pub fn audit(code: &Code) -> Value {
    let found = code.defects.iter().filter(|(_, it)| it.kind.reviewer == Reviewer::Audit);
    let mut run = sarif_run("audit", "1", found);
    let target = |path| json!({"location": {"uri": path}, "roles": ["analysisTarget"]});
    run["artifacts"] = code.files.keys().map(target).collect();
    json!({"version": "2.1.0", "runs": [run]})
}

/// Reads the added lines, words each defect anew, and usually names the thread that it repeats.
fn model(code: &Code, request: &Value, is_flaky: bool, journal: &Path) -> Value {
    let (diff, mut hasher) = (text(&request["diff"]), DefaultHasher::new());
    diff.hash(&mut hasher);
    let mut rng = Rng::with_seed(hasher.finish());
    let gives_verdicts = !is_flaky || rng.bool();
    let [open, decided] = ["open", "decided"].map(|key| request[key].as_array().unwrap());
    let mut journal = File::options().create(true).append(true).open(journal).unwrap();
    let added = diff.lines().filter_map(|line| line.strip_prefix('+')).collect_vec();

    let mut findings = Vec::new();
    for (name, defect) in code.defects.iter().filter(|it| it.1.kind.reviewer == Reviewer::Model) {
        let line = code.files[&defect.path][defect.line - 1].as_str();
        if !added.contains(&line) || is_flaky && rng.u8(..5) < 2 {
            continue;
        }
        let wording = rng.usize(..defect.kind.titles.len() - usize::from(!is_flaky));
        let mut found = finding(name, defect, wording);
        let known = open.iter().chain(decided).find(|it| name_in(text(&it["title"])) == Some(name));
        let names_it = rng.u8(..10) < 7;
        found["same_as"] = json!(known.filter(|_| names_it).map(|it| &it["thread"]));
        (found["quote"], found["rule"]) = (json!(line.trim()), Value::Null);
        findings.push(found);
        journal.write_all(format!("{name}\n").as_bytes()).unwrap();
    }
    let verdicts = open.iter().filter(|_| gives_verdicts).map(|thread| {
        let name = name_in(text(&thread["title"]));
        let is_present = name.is_some_and(|name| code.defects.contains_key(name));
        let mut lines =
            code.files.iter().flat_map(|(path, it)| it.iter().map(move |it| (path, it.trim())));
        let (path, quote) = lines.find(|(_, line)| name.is_some() && name_in(line) == name).unzip();
        json!({"thread": thread["thread"], "verdict": if is_present { "present" } else { "fixed" },
            "reason": "I read it", "path": path, "quote": quote})
    });
    json!({"findings": findings, "verdicts": verdicts.collect_vec(), "complete": true})
}

fn finding(name: &str, defect: &Defect, wording: usize) -> Value {
    json!({"title": defect.kind.titles[wording].replace('@', name), "rule": defect.kind.rule,
        "severity": "high", "path": defect.path, "line": defect.line})
}

fn sarif_run<'a>(
    tool: &str,
    version: &str,
    found: impl Iterator<Item = (&'a String, &'a Defect)>,
) -> Value {
    let results = found.map(|(name, it)| {
        let place = json!({"artifactLocation": {"uri": it.path}, "region": {"startLine": it.line}});
        json!({"ruleId": it.kind.rule, "level": "error", "locations": [{"physicalLocation": place}],
            "message": {"text": it.kind.titles[0].replace('@', name)}})
    });
    json!({"tool": {"driver": {"name": tool, "version": version}}, "results": results.collect_vec()})
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
