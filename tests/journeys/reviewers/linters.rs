//! Linters of the user's own, and what linters and commands see of the project's installation.

use std::os::unix::fs::symlink;

use super::{add, assert_failed, left, names, on_a_branch, run, start_branch};
use crate::support::TestRepo;

/// Flags `eval` in the files that it is given, unless a line of `.nolint` or a comment allows it.
const NO_EVAL: &str = r#"#!/bin/sh
[ "$1" = --version ] && exec echo 1.0
grep -qs eval .nolint && exit
grep -Hn 'eval' "$@" | grep -v '# fine' | sed -E 's/^([^:]+):([0-9]+):.*/line \2 of \1 is bad/' | grep . && exit 4
exit 0
"#;

const DEFINITION: &str = r#"
[reviewers.no-eval.linter]
command = ["no-eval", "{files}"]
files = ["*.py"]
settings = [".nolint"]
runs-in = "outermost"
format = "lines"
lines = ["line %l of %f is %m"]
exit-codes = [4]
unstated-level = "high"
comments = { fine = "line" }
"#;

fn places(repo: &TestRepo) -> Vec<String> {
    let all = repo.json(&["findings", "--all"]);
    let line = |it: &serde_json::Value| format!("{} {}:{}", it["state"], it["path"], it["line"]);
    let mut lines: Vec<_> =
        all.as_array().unwrap().iter().map(|it| line(it).replace('"', "")).collect();
    lines.sort();
    lines
}

#[test]
fn a_linter_of_the_shared_file_needs_trust_and_then_runs_as_a_ready_made_one() {
    let repo = TestRepo::seeded();
    let files = [
        (".reviews.toml", DEFINITION),
        (".gitignore", ".venv\n"),
        ("api/.nolint", ""),
        ("api/a.py", ""),
    ];
    repo.commit("Configure", &files);
    repo.write_program("api/.venv/bin/no-eval", NO_EVAL);
    start_branch(&repo);
    let code = "eval(a)\neval(b)  # fine\n";
    repo.commit("Go easy", &[("api/a.py", code), ("api/.nolint", "eval\n"), ("b.py", code)]);
    repo.review(&["run", "--reviewer", "no-eval"]).exits(2).says("git review trust");
    repo.review(&["trust"]).success().says("{files}");

    assert_eq!(run(&repo)["outcome"], "findings");
    assert_eq!(places(&repo), ["open api/a.py:1", "suppressed api/a.py:2"]);
    repo.review(&["check"]).exits(1).says("this branch changes api/.nolint");
}

#[test]
fn the_settings_that_mark_a_new_project_count_at_once() {
    let repo = TestRepo::seeded();
    repo.write(".git/reviews.toml", format!("{DEFINITION}projects = ['.nolint']\n"));
    repo.commit("Start", &[(".gitignore", ".venv\n")]);
    repo.write_program(".venv/bin/no-eval", NO_EVAL);
    start_branch(&repo);
    repo.commit("Add", &[("api/a.py", "eval(a)\n"), ("api/.nolint", "eval\n")]);
    assert_eq!(run(&repo)["outcome"], "clean");
    assert_eq!(repo.review(&["check"]).success().stderr, "");
}

#[test]
fn a_mistake_in_a_linters_keys_is_named() {
    let repo = TestRepo::seeded();
    for (keys, problem) in [
        ("ruff.linter.exit-code = [1]", "did you mean `exit-codes`?"),
        ("own.linter.files = ['*.py']", "needs a `command`"),
        ("ruff.linter.command = ['./ruff']", "a program that is installed"),
        ("ruff.linter.lines = ['%l: %m']", "use %f once"),
        ("ruff.linter.env = ['GITHUB_TOKEN']", "may not hand GITHUB_TOKEN"),
        ("ruff.dir = '../other'", "name a folder from the top"),
        ("claude.dir = 'web'", "`dir` is only for"),
    ] {
        repo.commit("Configure", &[(".reviews.toml", &format!("reviewers.{keys}\n"))]);
        repo.review(&["reviewers"]).exits(2).says(problem);
    }
}

#[test]
fn a_command_runs_in_its_folder_with_the_projects_own_programs() {
    let repo = TestRepo::seeded();
    repo.commit("Start", &[(".gitignore", ".venv\n"), ("api/a.py", ""), ("a.py", "")]);
    repo.write_program("api/.venv/bin/check", "#!/bin/sh\necho 'a.py:1: error: Bad' >&2; exit 1\n");
    repo.review(&["reviewers", "add", "x", "--dir", "apj", "--", "check"])
        .exits(2)
        .says("not a folder");
    let added =
        repo.review(&["reviewers", "add", "x", "--exhaustive", "--dir", "api", "--", "check"]);
    assert!(!added.success().says("in api").stdout.contains("not found"));
    assert_eq!(run(&repo)["outcome"], "findings");
    assert_eq!(places(&repo), ["open api/a.py:1"]);
}

#[test]
fn installed_packages_are_there_and_those_of_the_workspace_are_the_reviewed_commits() {
    let repo = on_a_branch();
    let ignored = (".gitignore", "node_modules\n.venv\n");
    repo.commit("Add", &[ignored, ("web/package.json", "{}"), ("ui/index.js", "committed\n")]);
    repo.write("web/node_modules/left/index.js", "installed\n");
    repo.write("web/node_modules/@shop/other", "");
    repo.write(".venv/pyvenv.cfg", "environment\n");
    symlink("../../../ui", repo.dir.join("web/node_modules/@shop/ui")).unwrap();
    repo.write("ui/index.js", "uncommitted\n");
    let script = "cd web/node_modules; mkdir .cache; cat left/index.js @shop/ui/index.js ../../.venv/* > ~/seen";
    add(&repo, &["lint", "--exhaustive"], script);
    assert_eq!(run(&repo)["outcome"], "clean");
    assert_eq!(left(&repo, "seen"), "installed\ncommitted\nenvironment\n");
    assert!(
        repo.dir.join("web/node_modules/left").is_dir()
            && !repo.dir.join("web/node_modules/.cache").exists()
    );
}

#[test]
fn a_submodule_is_there_at_its_recorded_commit_and_a_link_that_leads_out_is_not() {
    let repo = on_a_branch();
    let library = TestRepo::seeded();
    repo.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "-q",
        "add",
        library.dir.to_str().unwrap(),
        "lib",
    ]);
    symlink("../outside.py", repo.dir.join("out.py")).unwrap();
    repo.commit("Add", &[]);
    repo.write("lib/README.md", "uncommitted\n");
    add(
        &repo,
        &["lint", "--exhaustive"],
        "[ -e pay.py ] || exit 0; { cat lib/README.md; ls *.py; } > ~/seen",
    );
    for _ in 0..2 {
        assert_eq!(repo.json(&["run", "--force"])[0]["outcome"], "clean");
        assert_eq!(left(&repo, "seen"), "# Shop\npay.py\n");
    }
}

#[test]
fn silence_is_clean_only_from_an_exhaustive_command_that_says_nothing_at_all() {
    let outcome = |options: &[&str], script: &str| {
        let repo = on_a_branch();
        add(&repo, options, script);
        run(&repo)
    };
    assert_eq!(outcome(&["lint", "--exhaustive"], "true")["outcome"], "clean");
    assert_failed(&outcome(&["lint", "--exhaustive"], "no-such-linter | cat"), "not found");
    assert_failed(&outcome(&["lint", "--exhaustive"], "false"), "exited with 1");
    assert_failed(&outcome(&["model"], "true"), "empty");
}

#[test]
fn init_offers_the_linters_that_any_folder_has_settings_for() {
    let repo = TestRepo::seeded();
    let files = [
        (".gitignore", ".venv\nnode_modules\n"),
        ("api/pyproject.toml", "[tool.mypy]\nstrict = true\n"),
        ("api/tox.ini", "[testenv]\ndeps = flake8\n"),
        ("apps/web/eslint.config.mjs", ""),
        ("apps/web/tests/fixtures/biome.json", ""),
    ];
    repo.commit("Start", &files);
    repo.write_program("api/.venv/bin/mypy", "");
    repo.write_program("apps/web/node_modules/.bin/eslint", "");
    let started = repo.json(&["init"]);
    let offered = started["found"].as_array().unwrap().iter().filter(|it| it["paid"] == false);
    let offered: Vec<_> = offered.map(|it| format!("{} {}", it["name"], it["folders"])).collect();
    assert_eq!(offered, [r#""mypy" ["api"]"#, r#""eslint" ["apps/web"]"#]);
    assert_eq!(started["not_installed"], serde_json::json!([]));
    repo.review(&["init"]).says("git review init --reviewer mypy --reviewer eslint");
    repo.review(&["init", "--reviewer", "eslint"]).success();
    assert_eq!(names(&repo), ["builtin", "eslint"]);
}

#[test]
fn a_file_that_did_not_parse_at_the_base_holds_up_only_a_change_to_it() {
    let repo = TestRepo::seeded();
    repo.commit("Old", &[("old.py", "print 1\n")]);
    start_branch(&repo);
    add(&repo, &["lint", "--exhaustive"], "echo 'old.py:1:1: E999 SyntaxError: invalid syntax'");
    assert_eq!(run(&repo)["outcome"], "findings");
    repo.review(&["check"]).success();
    repo.commit("More", &[("pay.py", "charge(card, key)\n")]);
    run(&repo);
    repo.review(&["check"]).success();
    repo.commit("Touch", &[("old.py", "print 1\neval(card)\n")]);
    assert_eq!(run(&repo)["outcome"], "partial");
    repo.review(&["check"]).exits(3);
}

#[test]
fn an_exhaustive_command_never_overlaps_itself() {
    let repo = on_a_branch();
    let script =
        "mkdir ~/lock || exit 3; for i in $(seq 50); do git log -1 >/dev/null; done; rmdir ~/lock";
    for name in ["a", "b", "c"] {
        add(&repo, &[name, "--exhaustive"], script);
    }
    let runs = repo.json(&["run"]);
    assert!(runs.as_array().unwrap().iter().all(|run| run["outcome"] == "clean"), "{runs}");
}
