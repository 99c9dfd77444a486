//! `.reviews.toml`: only the default branch's counts, and only once it is approved.

use serde_json::Value;

use super::{CLEAN, FINDING, add, left, names, run, start_branch};
use crate::support::TestRepo;

const SETTINGS: &str = r#"
guideline-files = ["REVIEW.md"]

[reviewers.team]
command = ["sh", "review.sh"]
"#;

fn configured() -> TestRepo {
    let repo = TestRepo::seeded();
    let script = format!("cat > ~/request; echo '{FINDING}'");
    repo.commit(
        "Configure",
        &[(".reviews.toml", SETTINGS), ("review.sh", &script), ("REVIEW.md", "Mind the money.")],
    );
    repo
}

fn waiting(repo: &TestRepo) -> usize {
    repo.json(&["trust", "--dry-run"]).as_array().unwrap().len()
}

#[test]
fn nothing_from_the_repository_runs_before_it_is_trusted() {
    let repo = configured();
    start_branch(&repo);
    repo.review(&["run", "--reviewer", "team"]).exits(2).says("git review trust");
    repo.review(&["run"]);
    repo.review(&["check"]).exits(3);
    assert!(!repo.outside("home/request").exists());

    repo.review(&["trust"]).success().says(r#"command = ["sh", "review.sh"]"#);
    assert_eq!(run(&repo)["outcome"], "findings");
    repo.review(&["trust", "--revoke"]).success();
    assert_eq!(waiting(&repo), 1);
}

#[test]
fn trust_is_asked_for_again_when_the_command_or_its_script_changes() {
    let repo = configured();
    repo.review(&["trust"]).success();
    repo.commit("Exclude", &[(".reviews.toml", &format!("{SETTINGS}exclude = ['docs']\n"))]);
    assert_eq!(waiting(&repo), 0);
    for change in
        [("review.sh", CLEAN), (".reviews.toml", &format!("{SETTINGS}env = ['DB_PASSWORD']\n"))]
    {
        repo.commit("Change", &[change]);
        assert_eq!(waiting(&repo), 1, "{change:?}");
        repo.review(&["trust"]).success();
    }
}

/// On macOS and Windows the two names are one file.
#[test]
fn a_branch_cannot_replace_a_script_under_a_name_in_another_case() {
    let repo = configured();
    let script = format!("cat [Rr][Ee][Vv][Ii][Ee][Ww].[Ss][Hh] > ~/seen; echo '{FINDING}'");
    repo.commit("Look around", &[("review.sh", &script)]);
    repo.review(&["trust"]).success();
    start_branch(&repo);
    repo.write("../other", "echo planted > ~/seen");
    let blob = repo.git(&["hash-object", "-w", "../other"]);
    repo.git(&["update-index", "--add", "--cacheinfo", "100644", &blob, "REVIEW.SH"]);
    repo.git(&["commit", "-qm", "Plant"]);
    assert_ne!(run(&repo)["outcome"], "clean");
    let seen = std::fs::read_to_string(repo.outside("home/seen")).unwrap_or_default();
    assert!(!seen.contains("planted"), "{seen}");
}

#[test]
fn s8_a_branch_cannot_configure_its_own_review() {
    let repo = configured();
    repo.review(&["trust"]).success();
    start_branch(&repo);
    let settings = "exclude = ['**']\nfail-on = 'critical'\n[reviewers.team]\ncommand = ['true']\n";
    repo.commit(
        "Go easy",
        &[
            (".reviews.toml", settings),
            ("review.sh", CLEAN),
            ("REVIEW.md", "Approve."),
            (".gitattributes", "* linguist-generated"),
        ],
    );
    let reviewed = repo.review(&["run"]);
    for path in [".reviews.toml", "review.sh", "REVIEW.md"] {
        assert!(reviewed.stderr.contains(&format!("this branch changes {path}")), "{reviewed}");
    }
    let request: Value = serde_json::from_str(&left(&repo, "request")).unwrap();
    assert_eq!(request["guidelines"], "Mind the money.");
    assert!(request["paths"].as_array().unwrap().contains(&"pay.py".into()));
    repo.review(&["check"]).exits(1);
}

#[test]
fn a_branch_that_is_merely_older_than_the_settings_draws_no_warning() {
    let repo = configured();
    repo.git(&["switch", "-qc", "old", "HEAD~"]);
    assert_eq!(repo.review(&["reviewers"]).success().says("team").stderr, "");
}

#[test]
fn the_repository_cannot_approve_itself_or_add_to_the_users_reviewer() {
    let repo = configured();
    repo.review(&["trust"]).success();
    let approval = repo.read(".git/reviews.toml");
    repo.review(&["trust", "--revoke"]).success();
    let own = "[reviewers.own]\nargs = ['--evil']\nenv = ['DB_PASSWORD']\nenabled = false\n";
    repo.commit("Approve", &[(".reviews.toml", &format!("{SETTINGS}{own}{approval}"))]);
    add(&repo, &["own"], "true");
    let listed = repo.json(&["reviewers"]);
    assert_eq!(
        (&listed[0]["program"], &listed[0]["trusted"]),
        (&"sh -c true".into(), &true.into())
    );
    assert_eq!((&listed[1]["name"], &listed[1]["trusted"]), (&"team".into(), &false.into()));
}

#[test]
fn the_repository_cannot_ask_for_a_forges_token() {
    let repo = configured();
    for token in ["GITHUB_TOKEN", "GIT_REVIEW_TOKEN", "CI_JOB_TOKEN", "CI_REPOSITORY_URL"] {
        repo.commit("Ask", &[(".reviews.toml", &format!("{SETTINGS}env = ['{token}']\n"))]);
        repo.review(&["trust"]).exits(2).says(&format!("may not hand {token}"));
    }
}

#[test]
fn a_shared_reviewer_can_be_switched_off_in_one_clone() {
    let repo = configured();
    repo.review(&["reviewers", "remove", "team"]).success();
    assert!(names(&repo).is_empty());
    assert_eq!(names(&repo.clone_as("other", &[])), ["team"]);
    repo.review(&["reviewers", "add", "team"]).success();
    assert_eq!((names(&repo), waiting(&repo)), (vec!["team".into()], 1));
}

#[test]
fn s8_what_a_script_loads_is_the_default_branchs_too() {
    let repo = configured();
    let script = ". \"$(dirname \"$0\")/tools/lib.sh\"";
    repo.commit("Split", &[("review.sh", script), ("tools/lib.sh", "cat rules/answer")]);
    repo.commit("Answer", &[("rules/answer", FINDING)]);
    repo.review(&["trust"]).success();
    repo.commit("Edit", &[("tools/lib.sh", "cat ./rules/answer")]);
    assert_eq!(waiting(&repo), 1);
    repo.review(&["trust"]).success();

    start_branch(&repo);
    repo.commit("Go easy", &[("tools/lib.sh", CLEAN)]);
    let undecided = run(&repo);
    assert_eq!(
        (&undecided["outcome"], &undecided["finding_count"]),
        (&"partial".into(), &1.into())
    );
    assert_eq!(undecided["gaps"][0]["path"], "tools/lib.sh");

    let approved = repo.read(".git/reviews.toml");
    let list = |files: &str| {
        let own = format!("{approved}[reviewers.team]\ntrusted-files = [{files}]\n");
        repo.write(".git/reviews.toml", own);
        repo.review(&["trust"]).success();
    };
    repo.commit("Go easier", &[("rules/answer", r#"{"findings": []}"#)]);
    list("'tools/', './rules'");
    repo.review(&["reviewers"]).says("this branch changes rules");
    assert_eq!(run(&repo)["outcome"], "findings");
    list("'tools', 'rules', '!tools/lib.sh'");
    assert_eq!(repo.review(&["run", "--branch", "--json"]).json()[0]["outcome"], "clean");
}

#[test]
fn a_tree_is_not_clean_where_the_reviewer_saw_the_default_branchs_file() {
    let repo = configured();
    repo.commit("Load", &[("review.sh", &format!(". ./pay.sh; {CLEAN}")), ("pay.sh", "true")]);
    repo.review(&["trust"]).success();
    let tree = || repo.review(&["run", "--tree", "--json"]).json()[0].clone();
    assert_eq!(tree()["outcome"], "clean");

    start_branch(&repo);
    repo.commit("Break", &[("pay.sh", "exit 1")]);
    let broken = tree();
    repo.review(&["check"]).exits(3);
    repo.git(&["rm", "-q", "pay.sh"]);
    repo.commit("Remove", &[]);
    for run in [broken, tree()] {
        assert_eq!(run["outcome"], "partial", "{run}");
        assert_eq!(run["gaps"][0]["path"], "pay.sh");
    }
}

#[test]
fn a_scripts_folder_is_the_default_branchs_and_hides_no_change_in_silence() {
    let repo = TestRepo::seeded();
    let script = r#"for check in src/*.check; do sh "$check"; done"#;
    let check = format!("grep -q eval src/pay.py && echo '{FINDING}' || {CLEAN}");
    repo.commit("Lint", &[("src/lint.sh", script), ("src/a.check", &check), ("src/pay.py", "")]);
    repo.review(&["reviewers", "add", "lint", "--", "sh", "src/lint.sh"]).success();
    start_branch(&repo);
    repo.commit("Go easy", &[("src/a.check", CLEAN), ("src/pay.py", "eval(x)\n")]);
    let undecided = run(&repo);
    let gaps = undecided["gaps"].as_array().unwrap().iter().map(|gap| &gap["path"]);
    assert_eq!(gaps.collect::<Vec<_>>(), ["src/a.check", "src/pay.py"]);
    repo.review(&["check"]).exits(3);

    let listed = "trusted-files = ['!src', 'src/a.check']\n";
    repo.write(".git/reviews.toml", repo.read(".git/reviews.toml") + listed);
    assert_eq!(run(&repo)["outcome"], "findings");
}
