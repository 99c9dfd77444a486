//! The settings files: their order, their mistakes, and what they do to a review.

use serde_json::json;

use super::{CLEAN, add, left, names, on_a_branch, run, start_branch};
use crate::support::TestRepo;

fn append(repo: &TestRepo, text: &str) {
    repo.write(".git/reviews.toml", repo.read(".git/reviews.toml") + text);
}

#[test]
fn a_mistake_is_named_with_its_line_and_the_nearest_key() {
    let repo = TestRepo::seeded();
    for (text, problem, hint) in [
        (
            "\n[reviewers.ruff]\nexlude = []\n",
            "line 3: unknown key `exlude`",
            "did you mean `exclude`?",
        ),
        ("fail_on = 'low'\n", "line 1: unknown key `fail_on`", "did you mean `fail-on`?"),
        ("fail-on = 'hihg'\n", "line 1: \"hihg\" is not a severity", "medium, high"),
        ("jobs = 2\nexclude = 'docs'\n", "line 2: invalid type", "exclude = 'docs'"),
        ("[reviewers.ruff]\nmodel = 'big'\n", "reviewer ruff", "`model` is only for"),
        ("[reviewers.cluade]\n", "no ready-made reviewer `cluade`", "did you mean `claude`?"),
        (
            "[reviewers.a]\nendpoint = 'http://localhost'\n",
            "reviewer a in .reviews.toml",
            "needs a `model`",
        ),
    ] {
        repo.commit("Configure", &[(".reviews.toml", text)]);
        repo.review(&["reviewers"]).exits(2).says(".reviews.toml on main").says(problem).says(hint);
    }
}

#[test]
fn a_file_may_be_saved_as_windows_saves_it() {
    let repo = TestRepo::seeded();
    let text = "\u{feff}# Caf\u{e9}\r\n[reviewers.Builtin]\r\n\r\noptional = true\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        repo.write(".reviews.toml", bytes);
        repo.commit("Configure", &[]);
        assert_eq!(repo.json(&["reviewers"])[0]["optional"], true);
    }
}

#[test]
fn the_clone_wins_over_the_user_and_the_user_over_the_project() {
    let repo = TestRepo::seeded();
    repo.commit(
        "Configure",
        &[(
            ".reviews.toml",
            "[reviewers.m]\ncommand = ['true']\nbudget = { runs = 1, tokens = 1, usd = 1 }\n",
        )],
    );
    let home = repo.at(repo.outside("home"));
    home.write(".config/git-review/config.toml", "[reviewers.m.budget]\nruns = 2\ntokens = 2\n");
    repo.write(".git/reviews.toml", "reviewers.m.budget.runs = 3\n");
    let budget = json!({"runs": 3, "tokens": 2, "cost_micros": 1_000_000});
    assert_eq!(repo.json(&["reviewers"])[0]["budget"], budget);
}

#[test]
fn adding_keeps_comments_and_a_mistake_changes_nothing() {
    let repo = TestRepo::seeded();
    let text = "# Mine\n[reviewers.Model]\ncommand = ['old']\nbudget.runs = 7 # enough\n";
    repo.write(".git/reviews.toml", text);
    repo.review(&["reviewers", "add", "rufff"]).exits(2).says("did you mean `ruff`?");
    repo.review(&["reviewers", "add", "claude", "--exhaustive"]).exits(2);
    repo.review(&["reviewers", "remove", "nobody"]).exits(2);
    assert_eq!(repo.read(".git/reviews.toml"), text);

    add(&repo, &["model"], "true");
    let text = repo.read(".git/reviews.toml");
    assert!(
        text.contains("# Mine") && text.contains("7 # enough") && !text.contains("old"),
        "{text}"
    );
    repo.review(&["reviewers", "add", "model", "--optional"])
        .success()
        .says("sh -c true")
        .says("optional");
    assert_eq!(names(&repo), ["model"]);
}

#[test]
fn the_repository_cannot_replace_a_ready_made_reviewer_that_the_user_chose() {
    let repo = TestRepo::seeded();
    repo.review(&["reviewers", "add", "ruff"]).success();
    repo.commit("Configure", &[(".reviews.toml", "[reviewers.ruff]\ncommand = ['true']\n")]);
    assert_eq!(repo.json(&["reviewers"])[0]["program"], "ruff");
}

#[test]
fn reviewers_added_at_once_are_all_kept() {
    let repo = TestRepo::seeded();
    std::thread::scope(|scope| {
        for name in ["a", "b", "c", "d"] {
            scope.spawn(|| add(&repo, &[name], "true"));
        }
    });
    assert_eq!(names(&repo), ["a", "b", "c", "d"]);
}

#[test]
fn severities_and_exclusions_apply_to_what_is_reported() {
    let repo = on_a_branch();
    let at = |path: &str, rule: &str| json!({"title": rule, "rule": rule, "path": path, "severity": "high"});
    let report =
        json!({"findings": [at("pay.py", "S101"), at("pay.py", "S602"), at("README.md", "D1")]});
    add(&repo, &["lint", "--exhaustive"], &format!("echo '{report}'"));
    append(&repo, "exclude = ['*.md']\nseverity = { 'S*' = 'low', S602 = 'Critical' }\n");
    run(&repo);
    assert_eq!(repo.states(), ["open S101", "open S602", "suppressed D1"]);
    let listed = repo.json(&["findings"]);
    let severity = |rule| {
        &listed.as_array().unwrap().iter().find(|it| it["title"] == rule).unwrap()["severity"]
    };
    assert_eq!([severity("S101"), severity("S602")], ["low", "critical"]);
}

#[test]
fn exclusions_are_written_as_in_gitignore() {
    let repo = TestRepo::seeded();
    let settings = "exclude = ['vendor/', '!vendor/ours.py', './top.py', '!uv.lock']\n";
    let attributes = "api/*.py linguist-generated\n\"a b.py\" linguist-generated=true\n\
        *.py text\npay.py linguist-generated=false\n";
    repo.commit("Configure", &[(".reviews.toml", settings), (".gitattributes", attributes)]);
    start_branch(&repo);
    let paths = [
        "a/vendor/x.py",
        "vendor/ours.py",
        "top.py",
        "a/top.py",
        "uv.lock",
        "yarn.lock",
        "api/x.py",
        "a b.py",
    ];
    repo.commit("Add", &paths.map(|path| (path, path)));
    add(&repo, &["model"], &format!("cat > ~/request; {CLEAN}"));
    run(&repo);
    let expected = r#""paths":["a/top.py","pay.py","uv.lock","vendor/ours.py"]"#;
    assert!(left(&repo, "request").contains(expected), "{}", left(&repo, "request"));
}

#[test]
fn l3_new_guidelines_buy_a_new_review_and_a_new_budget_does_not() {
    let repo = on_a_branch();
    add(&repo, &["model"], &format!("echo call >> ~/calls; {CLEAN}"));
    for (setting, calls) in [
        ("", 1),
        ("budget.runs = 9\nquiet-seconds = 1\n", 1),
        ("guidelines = 'Mind the money.'\n", 2),
    ] {
        append(&repo, setting);
        run(&repo);
        assert_eq!(left(&repo, "calls").lines().count(), calls, "{setting}");
    }
}

#[test]
fn a_personal_key_keeps_the_approved_budget_of_the_project() {
    let repo = TestRepo::seeded();
    repo.commit("Configure", &[(".reviews.toml", "[reviewers.claude]\nbudget = { runs = 40 }\n")]);
    repo.review(&["trust", "--yes"]).success();
    append(&repo, "[reviewers.claude]\nquiet-seconds = 3\n");
    let claude = repo.json(&["reviewers"])[0].clone();
    assert_eq!((&claude["budget"]["runs"], &claude["trusted"]), (&40.into(), &true.into()));
}

#[test]
fn the_policy_of_unchanged_settings_is_that_of_the_first_release() {
    let repo = TestRepo::empty();
    repo.commit("Start", &[("review.sh", &format!("{CLEAN}\n"))]);
    let settings = "[reviewers.model]\ncommand = ['sh', 'review.sh']\nexclude = ['docs']\n\
        guidelines = 'Mind the money.'\nseverity = { b = 'low', a = 'high' }\n";
    repo.write(".git/reviews.toml", settings);
    let released = "21085867363f755aa96159423cdc650e698798649f53596684cfa583a0d285be";
    assert_eq!(run(&repo)["policy_key"], released);
}
