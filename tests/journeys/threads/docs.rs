//! The README's demonstration, and every command in the docs' `console` blocks.

use std::path::Path;

use super::*;
use crate::support::{BINARY, output};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_demonstration_runs() {
    let mut demo = TestRepo::empty();
    demo = demo.at(demo.outside("home"));
    let mut command = demo.command("sh");
    command.arg(Path::new(PROJECT).join("fixtures-repos/demo.sh")).env("GIT_REVIEW", BINARY);
    output(&mut command, "").success().says("resolved").says("Both clones list the same threads.");
}

fn pages() -> Vec<(String, String)> {
    let docs =
        std::fs::read_dir(Path::new(PROJECT).join("docs")).unwrap().map(|it| it.unwrap().path());
    let pages = docs.chain([Path::new(PROJECT).join("README.md")]);
    let pages = pages.filter(|path| path.extension().is_some_and(|it| it == "md"));
    pages.map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap())).collect()
}

fn console_commands(page: &str) -> Vec<&str> {
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|it| it.strip_prefix("console\n"));
    blocks.flat_map(str::lines).filter_map(|line| line.strip_prefix("$ ")).collect()
}

/// Each page gets a repository with a remote and two runs, which its commands call `RUN` and
/// `OLDER`.
#[test]
fn every_command_in_a_console_block_runs() {
    let mut ran = 0;
    for (name, page) in pages().iter().filter(|(_, page)| !console_commands(page).is_empty()) {
        let repo = shop();
        repo.with_origin();
        let older = repo.sampled(json!([injection(), {"title": "The design is muddled"}]));
        let run = repo.sampled(json!([retry(), token()]));
        let thread =
            repo.json(&["show", &format!("{run}/F1")])["thread"].as_str().unwrap().to_owned();
        repo.write(".git/info/exclude", "report.*\n");
        repo.write("report.json", json!({"findings": [retry()]}).to_string());
        let log = json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": []}]});
        repo.write("report.sarif", log.to_string());
        for line in console_commands(page) {
            let line =
                line.replace("OLDER", &older).replace("THREAD", &thread).replace("RUN", &run);
            let done = output(repo.command("sh").args(["-c", &line]), "");
            let may_refuse =
                ["check", "ci", "doctor"].iter().any(|it| line.contains(&format!("review {it}")));
            assert!(
                done.code == 0 || (may_refuse && [1, 3].contains(&done.code)),
                "{name}: {line}\n{done}"
            );
            ran += 1;
        }
        repo.review(&["wait"]);
    }
    assert!(ran > 20, "only {ran} commands were found");
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for (name, page) in pages() {
        let targets = page.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(Path::new(&name).with_file_name(target).exists(), "{name} links to {target}");
        }
    }
}
