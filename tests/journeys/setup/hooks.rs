//! Our hooks beside whatever is there already.

use super::hooked::{commit_is_reviewed, head_was_reviewed, remedy};
use crate::support::{BINARY, TestRepo, output};

const HOOK: &str = ".git/hooks/post-commit";

fn linked_work_tree(repo: &TestRepo) -> TestRepo {
    let linked = repo.at(repo.outside("linked"));
    repo.git(&["worktree", "add", "-q", "-b", "side", linked.dir.to_str().unwrap()]);
    linked
}

#[test]
fn commits_are_reviewed_silently_from_init_until_uninstall() {
    let repo = TestRepo::seeded();
    let hooks = || std::fs::read_dir(repo.dir.join(".git/hooks")).unwrap().count();
    let (hooks_before, config_before) = (hooks(), repo.read(".git/config"));
    repo.review(&["init"]).success();
    let installed = repo.read(HOOK);
    repo.review(&["init"]).success();
    assert_eq!(repo.read(HOOK), installed);

    repo.write("a.txt", "a\n");
    repo.git(&["add", "a.txt"]);
    let commit = repo.try_git(&["commit", "-qm", "Add a"]).success();
    assert_eq!(commit.stdout + &commit.stderr, "");
    assert!(head_was_reviewed(&repo));
    assert!(commit_is_reviewed(&linked_work_tree(&repo), "b.txt"));

    let ledger = repo.ledger_refs();
    repo.review(&["uninstall"]).success();
    assert!(!commit_is_reviewed(&repo, "c.txt"));
    assert_eq!((hooks(), repo.read(".git/config")), (hooks_before, config_before));
    assert_eq!(repo.ledger_refs(), ledger);
}

#[test]
fn merges_applied_patches_and_rebases_each_start_a_review() {
    let repo = TestRepo::seeded();
    for name in ["merged", "mailed", "rebased", "applied"] {
        repo.git(&["switch", "-qc", name, "main"]);
        repo.commit(name, &[(name, name)]);
    }
    repo.git(&["switch", "-q", "main"]);
    repo.review(&["init"]).success();

    repo.git(&["merge", "-q", "--no-ff", "merged"]);
    assert!(head_was_reviewed(&repo));
    let patch = repo.git(&["format-patch", "--stdout", "-1", "mailed"]);
    output(repo.command("git").arg("am"), &patch).success();
    assert!(head_was_reviewed(&repo));
    for (backend, branch) in [("--merge", "rebased"), ("--apply", "applied")] {
        repo.git(&["rebase", "-q", backend, "main", branch]);
        assert!(head_was_reviewed(&repo), "{backend}");
    }
}

#[test]
fn h2_a_relative_hooks_path_is_served_in_each_work_tree_and_stays_out_of_commits() {
    let repo = TestRepo::seeded();
    repo.git(&["config", "core.hooksPath", ".git[hooks]"]);
    repo.review(&["init"]).success().says("a new work tree has no hooks");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    assert!(commit_is_reviewed(&repo, "a"));

    let linked = linked_work_tree(&repo);
    assert!(!commit_is_reviewed(&linked, "b"));
    let report = repo.review(&["doctor", "--json"]).exits(1).json();
    assert_eq!(remedy(&report, linked.dir.to_str().unwrap()), "git review init");
    repo.review(&["init"]).success();
    assert!(commit_is_reviewed(&linked, "c"));

    repo.review(&["uninstall"]).success();
    assert!(!repo.dir.join(".git[hooks]").exists() && !linked.dir.join(".git[hooks]").exists());
    assert!(!repo.read(".git/info/exclude").contains("git-review"));
}

#[test]
fn h2_hooks_for_all_repositories_are_left_alone_and_the_line_acts_only_after_init() {
    let repo = TestRepo::seeded();
    let shared = repo.outside("home/hooks");
    repo.git(&["config", "--global", "core.hooksPath", shared.to_str().unwrap()]);
    let advice = remedy(&repo.json(&["init"]), "post-commit will not fire");
    assert!(!shared.exists());

    let script = format!("#!/bin/sh\n{}\n", advice.lines().last().unwrap());
    repo.write_program("../home/hooks/post-commit", &script);
    assert!(commit_is_reviewed(&repo, "a"));
    let other = repo.clone_as("other", &[]);
    other.commit("b", &[("b", "b")]);
    assert!(!other.dir.join(".git/review").exists());
}

#[test]
fn h2_a_folder_outside_is_used_and_kept_and_hooks_that_are_switched_off_are_reported() {
    let repo = TestRepo::seeded();
    let folder = repo.outside("hooks");
    std::fs::create_dir(&folder).unwrap();
    repo.git(&["config", "core.hooksPath", folder.to_str().unwrap()]);
    repo.review(&["init"]).success();
    assert!(commit_is_reviewed(&repo, "a"));
    repo.review(&["uninstall"]).success();
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), 0);

    repo.git(&["config", "core.hooksPath", "/dev/null"]);
    repo.review(&["init"]).success().says("Once the problems").says("--unset core.hooksPath");
}

#[test]
fn h3_a_shell_hook_keeps_its_input_and_gets_its_bytes_back() {
    let repo = TestRepo::seeded();
    let commit = "#!/bin/sh -eu\necho ran >> ../log\nexit 0";
    let rewrite = "#!/usr/bin/env sh\necho \"$1\" >> ../log\nexec cat >> ../log\n";
    repo.write_program(HOOK, commit);
    repo.write_program(".git/hooks/post-rewrite", rewrite);
    repo.review(&["init"]).success();

    assert!(commit_is_reviewed(&repo, "a"));
    let old = repo.git(&["rev-parse", "HEAD"]);
    repo.git(&["commit", "-q", "--amend", "-m", "Reword"]);
    let new = repo.git(&["rev-parse", "HEAD"]);
    assert_eq!(repo.read("../log"), format!("ran\nran\namend\n{old} {new}\n"));
    assert!(head_was_reviewed(&repo));

    repo.review(&["uninstall"]).success();
    assert_eq!(
        (repo.read(HOOK), repo.read(".git/hooks/post-rewrite")),
        (commit.into(), rewrite.into())
    );
}

#[test]
fn h3_a_tracked_hook_is_not_edited_and_the_printed_line_works() {
    let repo = TestRepo::seeded();
    repo.write_program(".githooks/post-commit", "#!/bin/sh\n");
    repo.commit("Share a hook", &[]);
    repo.git(&["config", "core.hooksPath", ".githooks"]);
    let advice = remedy(&repo.json(&["init"]), "post-commit is tracked");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    repo.review(&["doctor"]).exits(1).says("post-commit is tracked");

    repo.write(".githooks/post-commit", format!("#!/bin/sh\n{}\n", advice.lines().last().unwrap()));
    assert!(commit_is_reviewed(&repo, "a"));
    repo.review(&["doctor"]).success();
    repo.review(&["uninstall"]).success().says("still calls git review");
    assert!(!commit_is_reviewed(&repo, "b"));
}

#[test]
fn h3_hooks_that_we_do_not_understand_keep_their_bytes() {
    let repo = TestRepo::seeded();
    let python = "#!/usr/bin/env python3\nprint('mine')\n";
    repo.write_program(HOOK, python);
    repo.write(".git/hooks/post-merge", "#!/bin/sh\necho switched off\n");
    repo.write_program("../linked.sh", "#!/bin/sh\n");
    let link = repo.dir.join(".git/hooks/post-rewrite");
    std::os::unix::fs::symlink(repo.outside("linked.sh"), &link).unwrap();

    let init = repo.review(&["init"]).success().says("hook post-commit");
    init.says("is not a shell script").says("is not executable").says("is a symbolic link");
    assert_eq!(repo.read(HOOK), python);
    repo.review(&["uninstall"]).success();
    assert_eq!(repo.read(HOOK), python);
    assert_eq!(repo.read(".git/hooks/post-merge"), "#!/bin/sh\necho switched off\n");
    assert!(link.is_symlink() && repo.read("../linked.sh") == "#!/bin/sh\n");
}

#[test]
fn h3_a_lost_end_marker_never_costs_the_user_a_line() {
    let repo = TestRepo::seeded();
    let original = "#!/bin/sh\necho mine\n";
    repo.write_program(HOOK, original);
    repo.review(&["init"]).success();
    let cut = repo.read(HOOK).replace("# <<< git-review <<<\n", "");
    repo.write(HOOK, &cut);
    repo.review(&["uninstall"]).success();
    assert_eq!(repo.read(HOOK), original);

    let edited = cut.replace("|| :", "|| echo failed");
    repo.write(HOOK, &edited);
    repo.review(&["init"]).success().says("do not pair up");
    repo.review(&["uninstall"]).success().says("by hand");
    assert_eq!(repo.read(HOOK), edited);
}

#[test]
fn h4_a_moved_binary_fails_no_commit_and_gerrits_is_never_started() {
    let repo = TestRepo::seeded();
    repo.write_program("../gerrit/git-review", "#!/bin/sh\n: > ../submitted\n");
    let git = which::which("git").unwrap();
    std::os::unix::fs::symlink(git, repo.outside("gerrit/git")).unwrap();
    let commit = |name: &str| {
        repo.write(name, name);
        repo.git(&["add", name]);
        let mut git = repo.command("git");
        output(git.env("PATH", repo.outside("gerrit")).args(["commit", "-qm", name]), "").success()
    };
    let copy = repo.outside("it's here/git-review");
    std::fs::create_dir(copy.parent().unwrap()).unwrap();
    output(repo.command("cp").arg(BINARY).arg(&copy), "").success();
    output(repo.command(&copy).arg("init"), "").success();
    commit("a");
    assert!(head_was_reviewed(&repo));

    std::fs::remove_file(&copy).unwrap();
    assert_eq!(commit("b").stderr, "");
    assert!(!head_was_reviewed(&repo) && !repo.outside("submitted").exists());
    repo.review(&[]).says("unreviewed");
    let doctor = output(repo.command(BINARY).env("PATH", repo.outside("gerrit")).arg("doctor"), "");
    doctor.exits(1).says("the binary has moved").says("Gerrit");
    repo.review(&["init"]).success();
    assert!(commit_is_reviewed(&repo, "c"));
}

#[test]
fn a_hook_that_cannot_queue_does_not_fail_git() {
    let repo = TestRepo::seeded();
    repo.write_program(HOOK, "#!/bin/sh -e\necho ran > ../log\n");
    repo.review(&["init"]).success();
    let state = repo.dir.join(".git/review");
    std::fs::create_dir_all(&state).unwrap();
    std::fs::remove_dir_all(&state).unwrap();
    repo.write(".git/review", "not a folder");
    repo.try_git(&["commit", "--allow-empty", "-qm", "Go on"]).success().says("git review doctor");
    assert_eq!(repo.read("../log"), "ran\n");
}

#[test]
fn uninstall_finds_the_hooks_that_a_later_hooks_path_has_hidden() {
    let repo = TestRepo::seeded();
    repo.review(&["init"]).success();
    repo.git(&["config", "core.hooksPath", "elsewhere"]);
    repo.review(&["uninstall"]).success();
    assert!(!repo.dir.join(HOOK).exists());
}
