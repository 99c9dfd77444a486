//! The README's demonstration, the manual's `console` blocks, and its links. The guides need other
//! programs, so they are followed in `tests/external/guides.rs`.

use std::path::Path;

use super::*;
use crate::support::transcript::Transcript;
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

#[test]
fn the_readme_shows_the_real_terminal() {
    let repo = shop();
    repo.git(&["switch", "-q", "main"]);
    repo.linted(json!([injection()]));
    repo.git(&["switch", "-q", "feat"]);
    repo.linted(json!([injection(), token()]));
    repo.sampled(json!([retry(), token()]));
    assert_eq!(Transcript::of("README.md").follow(&repo, &[]), 1);
}

/// The pages in a folder, as paths from the top.
fn pages_in(folder: &str) -> Vec<String> {
    let files = std::fs::read_dir(Path::new(PROJECT).join(folder)).unwrap();
    let names = files.map(|it| it.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.ends_with(".md")).map(|name| format!("{folder}/{name}")).collect()
}

fn read(page: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(PROJECT).join(page)).unwrap()
}

/// Each page gets a repository with a remote and two runs, which it calls `RUN` and `OLDER`.
#[test]
fn every_command_in_a_console_block_runs() {
    let mut ran = 0;
    for page in pages_in("docs").iter().filter(|page| read(page).contains("```console")) {
        let repo = shop();
        repo.with_origin();
        let older = repo.sampled(json!([injection(), {"title": "The design is muddled"}]));
        let run = repo.sampled(json!([retry(), token()]));
        let shown = repo.json(&["show", &format!("{run}/F1")]);
        repo.write(".git/info/exclude", "report.*\n");
        repo.write("report.json", json!({"findings": [retry()]}).to_string());
        let log = json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": []}]});
        repo.write("report.sarif", log.to_string());
        let mut transcript = Transcript::of(page);
        transcript.replace("OLDER", &older);
        transcript.replace("RUN", &run);
        transcript.replace("THREAD", shown["thread"].as_str().unwrap());
        ran += transcript.follow(&repo, &[]);
        repo.review(&["wait"]);
    }
    assert!(ran > 10, "only {ran} commands were found");
}

fn without_code_blocks(page: &str) -> String {
    page.split("\n```").step_by(2).collect()
}

/// The anchors that a forge gives to a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let is_kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
    let anchor = |heading: &str| {
        let words: String =
            heading.trim_start_matches(['#', ' ']).chars().filter(is_kept).collect();
        words.to_lowercase().replace(' ', "-")
    };
    without_code_blocks(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let folders = [".", "docs", "docs/guides", "docs/reference", "tests/histories"];
    let folders = folders.into_iter().chain(["benches/drift", "benches/paraphrase"]);
    let mut broken = Vec::new();
    for page in folders.flat_map(pages_in) {
        let text = without_code_blocks(&read(&page));
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let here = Path::new(PROJECT).join(&page);
            let target = if file.is_empty() { here } else { here.with_file_name(file) };
            let has_anchor = || anchors(&read(&target)).iter().any(|it| it == anchor);
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{page}: {link}"));
            }
        }
    }
    assert_eq!(broken, Vec::<String>::new());
}
