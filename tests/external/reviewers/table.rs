//! Every ready-made linter, with the real program, through the story that `table.toml` describes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use git_review::model::Linter;
use serde::Deserialize;
use serde_json::Value;

use super::harness::isolated;
use crate::support::{BINARY, TestRepo, output};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Story {
    #[serde(default)]
    others: BTreeMap<String, String>,
    settings: Option<String>,
    strict: Option<String>,
    lax: Option<String>,
    path: String,
    clean: String,
    faulty: String,
    /// `severity rule line`
    finding: String,
    silenced: Option<String>,
    broken: Option<String>,
}

fn stories() -> BTreeMap<String, Story> {
    toml::from_str(include_str!("table.toml")).unwrap()
}

/// Runs `git review` with the caches that outlive a test's home.
fn review(repo: &TestRepo, arguments: &[&str]) -> crate::support::Output {
    let (home, tools) =
        (std::env::home_dir().unwrap(), PathBuf::from(std::env::var("TOOLS").unwrap()));
    let mut command = repo.command(BINARY);
    for (name, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        command.env(name, std::env::var_os(name).map_or(home.join(usual), PathBuf::from));
    }
    output(command.env("GOCACHE", tools.join("go-cache")).args(arguments), "")
}

#[track_caller]
fn lint(repo: &TestRepo, files: &[(&str, &str)], outcome: &str) {
    repo.commit("Change", files);
    let run = review(repo, &["run", "--json"]).json()[0].clone();
    assert_eq!(run["outcome"], outcome, "{files:?}: {run}\n{:?}", threads(repo));
}

/// `state severity rule line` for each thread.
fn threads(repo: &TestRepo) -> Vec<String> {
    let line =
        |it: &Value| format!("{} {} {} {}", it["state"], it["severity"], it["rule"], it["line"]);
    let all = review(repo, &["findings", "--all", "--json"]).json();
    all.as_array().unwrap().iter().map(|it| line(it).replace('"', "")).collect()
}

fn play(name: &str) {
    let story = &stories()[name];
    let (repo, path) = (TestRepo::empty(), story.path.as_str());
    let settings = |text: &'_ Option<String>| story.settings.clone().zip(text.clone());
    let mut files = story.others.clone();
    files.extend(settings(&story.strict).into_iter().chain([(path.into(), story.clean.clone())]));
    files.iter().for_each(|(path, text)| repo.write(path, text));
    repo.commit("Start", &[]);
    let offered = review(&repo, &["init", "--json"]).success().json();
    assert!(offered["found"].as_array().unwrap().iter().any(|it| it["name"] == name), "{offered}");
    repo.review(&["uninstall"]).success();
    repo.write(".git/reviews.toml", format!("[reviewers.{name}]\n"));
    assert_eq!(
        review(&repo, &["run", "--tree", "--json"]).json()[0]["outcome"],
        "clean",
        "{}",
        repo.review(&["runs"])
    );

    // A branch cannot relax its own settings, and is told so.
    repo.git(&["switch", "-qc", "topic"]);
    settings(&story.lax).iter().for_each(|(path, text)| repo.write(path, text));
    lint(&repo, &[(path, &story.faulty)], "findings");
    assert_eq!(threads(&repo), [format!("open {}", story.finding)]);
    let checked = review(&repo, &["check", "--fail-on", "medium"]).exits(1);
    checked.says(story.settings.as_deref().unwrap_or(path));

    let rule = story.finding.rsplit_once(' ').unwrap().0;
    let has =
        |state: &str| threads(&repo).iter().any(|it| it.starts_with(&format!("{state} {rule}")));
    if let Some(broken) = &story.broken {
        lint(&repo, &[(path, broken)], "partial");
        assert!(!has("resolved"), "{:?}", threads(&repo));
    }
    lint(&repo, &[(path, &story.clean), ("NOTES", "Fixed\n")], "clean");
    assert!(has("resolved") && !has("open"), "{:?}", threads(&repo));
    review(&repo, &["check"]).success();

    if let Some(silenced) = &story.silenced {
        repo.git(&["switch", "-qc", "silenced", "main"]);
        repo.commit("Silence", &[(path, silenced)]);
        review(&repo, &["run"]).success();
        assert!(has("suppressed") && !has("open"), "{:?}", threads(&repo));
    }

    // Once the settings are merged they hold, and what they hide was not fixed.
    if let Some((file, lax)) = settings(&story.lax) {
        repo.git(&["switch", "-qc", "relaxed", "main"]);
        lint(&repo, &[(path, &story.faulty)], "findings");
        repo.commit("Relax", &[(&file, &lax)]);
        repo.git(&["switch", "-qC", "main"]);
        review(&repo, &["run"]).success();
        assert!(!has("open") && !has("resolved"), "{:?}", threads(&repo));
    }
}

macro_rules! linters {
    ($($name:ident),+) => {
        $(#[test]
        fn $name() {
            isolated(|| play(&stringify!($name).replace('_', "-")));
        })+

        #[test]
        fn no_ready_made_linter_is_left_out() {
            let played = [$(stringify!($name).replace('_', "-")),+];
            assert_eq!(Linter::ready_made_names().collect::<Vec<_>>(), played);
        }
    };
}

#[rustfmt::skip]
linters!(
    ruff, flake8, pylint, bandit, mypy, pyright, basedpyright, ty, pyrefly, eslint, tsc, biome,
    oxlint, prettier, go_vet, golangci_lint, clippy, rubocop, cppcheck, clang_tidy, checkstyle, phpcs,
    shellcheck, stylelint, markdownlint, yamllint, typos, sqlfluff, actionlint, zizmor, tflint,
    checkov, semgrep
);
