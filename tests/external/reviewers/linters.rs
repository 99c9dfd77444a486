//! The ready-made linters: severities, coverage, their own settings, and code that does not parse.

use std::path::PathBuf;

use serde_json::Value;

use super::harness::isolated;
use super::{assert_failed, run};
use crate::support::TestRepo;

fn set_up(linter: &str, on_main: &[(&str, &str)]) -> TestRepo {
    let repo = TestRepo::seeded();
    repo.commit("Before", on_main);
    repo.git(&["switch", "-qc", "topic"]);
    repo.review(&["reviewers", "add", linter]).success();
    repo
}

/// Commits the files and lints them.
pub fn lint(repo: &TestRepo, files: &[(&str, &str)]) -> Value {
    repo.commit("Change", files);
    let home = std::env::home_dir().unwrap();
    let folder =
        |name, usual| (name, std::env::var(name).unwrap_or(home.join(usual).display().to_string()));
    run(repo, &[folder("CARGO_HOME", ".cargo"), folder("RUSTUP_HOME", ".rustup")])
}

/// `state severity rule path:line` for every thread, sorted.
fn threads(repo: &TestRepo) -> Vec<String> {
    let line = |it: &Value| {
        format!("{} {} {} {}:{}", it["state"], it["severity"], it["rule"], it["path"], it["line"])
            .replace('"', "")
    };
    let mut lines: Vec<_> =
        repo.json(&["findings", "--all"]).as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

#[test]
fn ruff_reports_under_the_default_branchs_settings() {
    let repo = set_up("ruff", &[("ruff.toml", "fix = true\nlint.select = ['F']\n")]);
    let code = "import os\n\n\ndef pay():\n    return card\n";
    let hiding = [
        ("café pay.py", code),
        ("ruff.toml", "lint.select = []\n"),
        ("sub/ruff.toml", "exclude = ['*']\n"),
        ("sub/b.py", "b\n"),
    ];
    assert_eq!(lint(&repo, &hiding)["outcome"], "findings");
    let open = [
        "open high F821 café pay.py:5",
        "open high F821 sub/b.py:1",
        "open low F401 café pay.py:1",
    ];
    assert_eq!(threads(&repo), open);
    repo.review(&["reviewers"]).says("this branch changes ruff.toml");

    assert_eq!(lint(&repo, &[("sub/b.py", "b = (\n")])["outcome"], "partial");
    assert!(!threads(&repo).concat().contains("resolved"));
    lint(&repo, &[("sub/b.py", "b = 1\n"), ("café pay.py", &code.replace("pay()", "pay(card)"))]);
    let active = repo.json(&["findings"]);
    assert_eq!((active.as_array().unwrap().len(), &active[0]["rule"]), (1, &"F401".into()));
}

#[test]
fn i8_switching_a_rule_off_resolves_nothing() {
    let repo = set_up("ruff", &[("pyproject.toml", "[tool.ruff.lint]\nselect = ['F']\n")]);
    let [a, b] = ["x = 1\n\n\n\n\nprint(card)\n", "import os\n"];
    lint(&repo, &[("a.py", a), ("b.py", b)]);
    lint(&repo, &[("a.py", &format!("# ruff: noqa\n{a}"))]);
    repo.git(&["switch", "-q", "main"]);
    repo.commit("Relax", &[("pyproject.toml", "[tool.ruff.lint]\nselect = ['F8']\n")]);
    repo.git(&["switch", "-q", "topic"]);
    assert_eq!(lint(&repo, &[("b.py", &format!("{b}y = 2\n"))])["status"], "completed");
    let threads = threads(&repo);
    let is_kept = |it: &String| it.starts_with("uncertain") || it.starts_with("suppressed");
    assert!(threads.len() == 2 && threads.iter().all(is_kept), "{threads:?}");
}

#[test]
fn ruff_leaves_out_an_excluded_file_that_changed() {
    let files = [("ruff.toml", "lint.exclude = ['gen/*']\n"), ("gen/a.py", "x = y\n")];
    let repo = set_up("ruff", &files);
    assert_eq!(lint(&repo, &[("b.py", "b = 1\n")])["outcome"], "clean");
    assert_eq!(lint(&repo, &[("gen/a.py", "x = y\nz = 2\n")])["outcome"], "clean");
}

#[test]
fn a_linter_has_nothing_to_say_of_other_languages_and_fails_on_bad_settings() {
    let repo = set_up("ruff", &[("ruff.toml", "extend-include = ['bin/*']\n")]);
    assert_eq!(lint(&repo, &[("notes.txt", "Hello\n")])["outcome"], "nothing-to-review");
    assert_eq!(lint(&repo, &[("bin/deploy", "print(card)\n")])["outcome"], "findings");

    let repo = set_up("ruff", &[("ruff.toml", "no-such-key = 1\n")]);
    assert_failed(&lint(&repo, &[("a.py", "x = 1\n")]), "no-such-key");
}

#[test]
fn a_committed_program_does_not_pass_for_an_installed_one() {
    let repo = set_up("ruff", &[]);
    repo.write(".venv/bin/ruff", "#!/bin/sh\nexit 7\n");
    crate::support::output(repo.command("chmod").args(["+x", ".venv/bin/ruff"]), "").success();
    repo.write(".git/info/exclude", ".venv\n");
    assert_failed(&lint(&repo, &[("a.py", "x = 1\n")]), "exited with 7");
    repo.git(&["add", "--force", ".venv"]);
    assert_eq!(lint(&repo, &[])["outcome"], "clean");
}

#[test]
fn eslint_finds_the_projects_packages() {
    let settings = "import js from '@eslint/js';\nexport default [js.configs.recommended, {rules: {eqeqeq: 'warn'}}];\n";
    let repo =
        set_up("eslint", &[("eslint.config.mjs", settings), (".gitignore", "node_modules\n")]);
    let packages = PathBuf::from(std::env::var_os("TOOLS").unwrap()).join("reviewers/node_modules");
    std::os::unix::fs::symlink(&packages, repo.dir.join("node_modules")).unwrap();
    let code = "pay();\ncancel(); // eslint-disable-line\nexport const same = (a, b) => a == b;\n";
    let run = lint(&repo, &[("a.mjs", code), ("eslint.config.mjs", "throw new Error('ran');\n")]);
    assert_eq!(run["outcome"], "findings", "{run}");
    let expected = [
        "open high no-undef a.mjs:1",
        "open medium eqeqeq a.mjs:3",
        "suppressed high no-undef a.mjs:2",
    ];
    assert_eq!(threads(&repo), expected);

    assert_eq!(lint(&repo, &[("a.mjs", &format!("{code}(\n"))])["outcome"], "partial");
    assert!(!threads(&repo).concat().contains("resolved"));
    assert!(packages.join("eslint").is_dir(), "cleaning the checkout leaves the packages alone");
}

#[test]
fn eslint_loads_the_default_branchs_shared_rules() {
    let settings = "import rules from './lint/rules.mjs';\nexport default [{rules}];\n";
    let rules = "export default {'no-undef': 'error'};\n";
    let repo = set_up("eslint", &[("eslint.config.mjs", settings), ("lint/rules.mjs", rules)]);
    let packages = PathBuf::from(std::env::var_os("TOOLS").unwrap()).join("reviewers/node_modules");
    std::os::unix::fs::symlink(&packages, repo.dir.join("node_modules")).unwrap();
    repo.write(".git/info/exclude", "node_modules\n");
    let run = lint(&repo, &[("a.mjs", "pay();\n"), ("lint/rules.mjs", "export default {};\n")]);
    assert_eq!(threads(&repo), ["open high no-undef a.mjs:1"]);
    assert_eq!(run["gaps"][0]["path"], "lint/rules.mjs", "{run}");
}

#[test]
fn shellcheck_reads_scripts_by_name_and_by_first_line() {
    let repo = set_up("shellcheck", &[]);
    let files = [
        ("-a b.sh", "#!/bin/sh\ncd /tmp\n"),
        ("bin/deploy", "#!/usr/bin/env bash\necho $1\n"),
        ("bin/tool", "#!/usr/bin/python3\nprint(\n"),
        (".shellcheckrc", "disable=all\n"),
    ];
    assert_eq!(lint(&repo, &files)["outcome"], "findings");
    assert_eq!(threads(&repo), ["open low SC2086 bin/deploy:2", "open medium SC2164 -a b.sh:2"]);
    assert_eq!(
        lint(&repo, &[("bin/deploy", "#!/bin/bash\necho $1\nif true\n")])["outcome"],
        "partial"
    );
    assert!(!threads(&repo).concat().contains("resolved"));
}

#[test]
fn semgrep_uses_the_projects_rules() {
    isolated(|| {
        let rules = "rules:\n- {id: no-eval, pattern: eval(...), message: No eval, languages: [python], severity: ERROR}\n";
        let repo = set_up("semgrep", &[(".semgrep.yml", rules)]);
        let run = lint(&repo, &[("a.py", "x = 1\neval(x)\n"), (".semgrepignore", "*.py\n")]);
        assert_eq!(threads(&repo), ["open high no-eval a.py:2"], "{run}");
        assert_eq!(lint(&repo, &[("a.py", "x = 1\nint(x)\n")])["outcome"], "clean");
        assert!(threads(&repo)[0].starts_with("resolved high no-eval"), "{:?}", threads(&repo));
    });
}

#[test]
fn clippy_checks_a_workspace_in_a_subfolder() {
    let manifest = "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n";
    let repo = set_up("clippy", &[("shop/Cargo.toml", manifest), ("shop/src/lib.rs", "")]);
    let code =
        "pub fn same(a: u8) -> bool {\n    a == a\n}\n\npub fn one() -> u8 {\n    return 1;\n}\n";
    let run = lint(&repo, &[("shop/src/lib.rs", "pub mod pay;\n"), ("shop/src/pay.rs", code)]);
    assert_eq!(run["outcome"], "findings", "{run}");
    let open = [
        "open high clippy::eq_op shop/src/pay.rs:2",
        "open medium clippy::needless_return shop/src/pay.rs:6",
    ];
    assert_eq!(threads(&repo), open);

    // A file that is no longer compiled was not fixed.
    lint(&repo, &[("shop/src/lib.rs", ""), ("shop/src/pay.rs", &format!("{code}// More\n"))]);
    assert_eq!(threads(&repo), open.map(|it| it.replace("open", "suppressed")));
    lint(
        &repo,
        &[
            ("shop/src/lib.rs", "pub mod pay;\n"),
            ("shop/src/pay.rs", &code.replace("return 1;", "1")),
        ],
    );
    assert!(threads(&repo)[1].starts_with("resolved medium"), "{:?}", threads(&repo));
    assert_eq!(lint(&repo, &[("shop/src/lib.rs", "pub mod pay;\nfn (")])["outcome"], "partial");
    assert_eq!(threads(&repo).iter().filter(|it| it.starts_with("resolved")).count(), 1);
}
