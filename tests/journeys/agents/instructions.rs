//! `init --agent`, and undoing it.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{BINARY, TestRepo};

const ALL: [&str; 7] = ["init", "--agent", "claude", "--agent", "codex", "--agent", "gemini"];

fn changes(repo: &TestRepo) -> String {
    repo.git(&["status", "--porcelain", "--ignored"])
}

fn settings(repo: &TestRepo, path: &str) -> Value {
    serde_json::from_str(&repo.read(path)).unwrap()
}

#[test]
fn generic_writes_only_the_instructions_and_they_carry_the_run_id() {
    let repo = TestRepo::seeded();
    repo.review(&["init", "--agent", "generic"]).success();
    assert_eq!(changes(&repo), "?? AGENTS.md");
    let text = repo.read("AGENTS.md");
    assert!(text.contains("**run id**") && text.contains("final report") && text.len() < 1200);
}

#[test]
fn files_that_name_this_machine_stay_out_of_commits_and_all_go_with_uninstall() {
    let repo = TestRepo::seeded();
    repo.review(&ALL).success();
    assert_eq!(repo.git(&["status", "--porcelain"]), "?? AGENTS.md\n?? CLAUDE.md\n?? GEMINI.md");
    let server = json!({"command": BINARY, "args": ["mcp"]});
    assert_eq!(settings(&repo, ".mcp.json")["mcpServers"]["git-review"], server);
    repo.review(&["uninstall"]).success();
    assert_eq!(changes(&repo), "");
    assert!(!repo.dir.join(".claude").exists());
}

#[test]
fn existing_files_keep_every_byte_through_two_inits_and_uninstall() {
    let repo = TestRepo::seeded();
    let files = [
        ("AGENTS.md", "\u{feff}# Rules\r\n\r\nBe kind."),
        ("GEMINI.md", ""),
        (".mcp.json", r#"{"mcpServers":{"db":{"command":"db"}}}"#),
        (".gemini/settings.json", "{\n\t// dark\n\t\"theme\": 1\n}"),
        (".codex/config.toml", "model = 'm'\n[tools]\nweb = true"),
    ];
    repo.commit("Configure agents", &files);
    repo.review(&ALL).success();
    let once = repo.git(&["diff"]);
    assert!(!once.contains(BINARY), "{once}");
    assert!(repo.read("AGENTS.md").starts_with("\u{feff}# Rules\r\n\r\nBe kind.\r\n<!--"));
    assert_eq!(settings(&repo, ".mcp.json")["mcpServers"]["db"]["command"], "db");
    repo.review(&ALL).success();
    assert_eq!(repo.git(&["diff"]), once);
    repo.review(&["uninstall"]).success();
    assert_eq!(changes(&repo), "");
}

#[test]
fn an_old_block_is_refreshed_and_later_edits_outlive_uninstall() {
    let repo = TestRepo::seeded();
    repo.review(&["init", "--agent", "claude"]).success();
    let fresh = repo.read("CLAUDE.md");
    repo.write("CLAUDE.md", format!("Above\n{}Below\n", fresh.replace("run id", "old words")));
    repo.review(&["doctor"]).says("git review init --agent claude");
    repo.review(&["init", "--agent", "claude"]).success();
    assert_eq!(repo.read("CLAUDE.md"), format!("Above\n{fresh}Below\n"));

    let mut local = settings(&repo, ".claude/settings.local.json");
    local["model"] = "mine".into();
    repo.write(".claude/settings.local.json", local.to_string());
    repo.review(&["uninstall"]).success();
    assert_eq!(repo.read("CLAUDE.md"), "Above\nBelow\n");
    assert_eq!(settings(&repo, ".claude/settings.local.json"), json!({"model": "mine"}));
}

#[test]
fn broken_markers_or_settings_are_refused_before_anything_is_written() {
    let broken =
        [("GEMINI.md", "<!-- git-review:begin -->\nMine\n"), (".gemini/settings.json", "{")];
    for (path, text) in broken {
        let repo = TestRepo::seeded();
        repo.commit("Break it", &[(path, text)]);
        repo.review(&ALL).exits(2).says(&format!("cannot edit {path}"));
        assert_eq!(changes(&repo), "");
        assert!(!repo.dir.join(".git/hooks/post-commit").exists());
    }
}

#[test]
fn a_link_is_followed_only_inside_the_work_tree() {
    let repo = TestRepo::seeded();
    symlink("AGENTS.md", repo.dir.join("CLAUDE.md")).unwrap();
    repo.commit("Share the rules", &[("AGENTS.md", "Be kind.\n")]);
    repo.review(&ALL).success();
    assert_eq!(repo.read("CLAUDE.md").matches("git-review:begin").count(), 1);
    assert!(repo.dir.join("CLAUDE.md").is_symlink());
    repo.review(&["uninstall"]).success();
    assert_eq!(changes(&repo), "");

    repo.write("../home/notes", "Mine\n");
    symlink("../home/notes", repo.dir.join("GEMINI.md")).unwrap();
    repo.review(&ALL).exits(2).says("leaves the work tree");
    assert_eq!(repo.read("../home/notes"), "Mine\n");
}
