//! What a reviewer finds in its checkout, whatever the one before it did there.

use std::fs::File;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use git_review::repo::{Repo, clear_way};

use super::model::Reviewed;
use crate::support::{TestRepo, output};

#[test]
fn a_checkout_is_reused_cleaned_and_written_only_where_it_differs() {
    let repo = Reviewed::on_branch();
    let spoil =
        "git update-index --skip-worktree README.md; echo spoilt >README.md; echo junk >junk";
    repo.habit(&format!(": >\"$here/then\"; {spoil}"));
    repo.reviewed("a.txt", "a\n");
    let checks =
        "[ ! -e junk ] && grep -q Shop README.md && [ ! long.txt -nt \"$here/then\" ] || exit 7";
    repo.habit(&format!("{checks}; rm -r .git; echo nonsense >.git"));
    repo.reviewed("b.txt", "b\n");
    repo.habit("[ -e c.txt ] || exit 7");
    repo.reviewed("c.txt", "c\n");
}

#[test]
fn a_link_out_of_the_checkout_shows_the_reviewer_nothing() {
    let repo = Reviewed::on_branch();
    std::fs::write(repo.outside("diary"), "private").unwrap();
    symlink(repo.outside("diary"), repo.dir.join("liën")).unwrap();
    symlink("README.md", repo.dir.join("inside")).unwrap();
    repo.habit("cat inside li*n >\"$here/read\"; git status --porcelain >>\"$here/read\"");
    for name in ["a", "b"] {
        repo.reviewed(name, name);
        assert_eq!(
            repo.read("../model/read"),
            format!("# Shop\n{}", repo.outside("diary").display())
        );
    }
}

/// Large enough for its checkout to be swept after each review.
fn large() -> Reviewed {
    let repo = Reviewed::on_main();
    for number in 0..1200 {
        repo.write(&format!("many/file-{number}.txt"), "x\n");
    }
    repo.commit(
        "Many files",
        &[("turns", "file\n"), ("gone/deep/file", "x\n"), ("was/dir", "x\n")],
    );
    repo.git(&["checkout", "-q", "-b", "feat"]);
    repo
}

#[test]
fn a_large_checkout_is_exactly_the_snapshot_whatever_the_last_reviewer_did() {
    let repo = large();
    let list = "find . -name .git -prune -o -type l -print -o -type d -print \
                -o -perm -100 -print -o -exec cksum {} + | sort";
    let look = format!("{list}; git ls-files --stage; git status --porcelain; git rev-parse HEAD");
    let spoil = "echo y >many/file-1.txt; git rm -q many/file-2.txt; chmod +x long.txt; mkdir junk; \
                 echo y >a.txt; echo junk >junk/file; [ ! -d sub ] || echo junk >sub/junk; \
                 git update-index --skip-worktree README.md; echo spoilt >README.md";
    repo.habit(&format!("({look}) >\"$here/seen\"; {spoil}"));
    let steps = [
        "echo a >a.txt; ln -s later link".to_owned(),
        "git rm -rq gone was turns; mkdir turns; echo 1 >turns/dir; echo 2 >was; echo 3 >later"
            .into(),
        format!("mkdir sub; git update-index --add --cacheinfo 160000,{},sub", "1".repeat(40)),
        "chmod +x a.txt; ln -s a.txt inside".into(),
        "git rm -q sub inside; echo 4 >inside".into(),
    ];
    let shell =
        |script: &str| output(repo.command("sh").args(["-ec", script]), "").success().stdout;
    for (number, step) in steps.iter().enumerate() {
        shell(step);
        repo.commit(step, &[]);
        repo.run(&[]);
        // At first the link leads nowhere, and so is a plain file.
        if number > 0 {
            assert_eq!(repo.read("../model/seen"), shell(&look), "{step}");
        }
    }
}

#[test]
fn the_next_review_of_a_large_tree_waits_for_no_look_at_every_file() {
    let repo = large();
    repo.reviewed("a.txt", "a\n");
    // This index lists the files as git last went through them all.
    repo.habit("GIT_INDEX_FILE=.git/index-as-restored git ls-files '?.txt' >\"$here/restored\"");
    repo.reviewed("b.txt", "b\n");
    assert_eq!(repo.read("../model/restored"), "a.txt\n");
}

/// The folder that the last reviewer worked in, once it has been swept.
fn idle_checkout(repo: &Reviewed) -> PathBuf {
    let checkout = PathBuf::from(repo.read("../model/where").trim());
    File::open(checkout.with_extension("in-use")).unwrap().lock().unwrap();
    checkout
}

#[test]
fn files_that_a_cleaner_takes_from_an_idle_checkout_are_put_back() {
    let repo = large();
    repo.habit("pwd >\"$here/where\"; git status --porcelain >\"$here/status\"");
    repo.reviewed("a.txt", "a\n");
    repo.reviewed("b.txt", "b\n");
    // The first puts the folder's time back, as systemd-tmpfiles does.
    let cleaners = ["rm many/file-7.txt; touch -t 200101010000 many", "rm -r gone", "rm turns"];
    for (number, cleaner) in cleaners.into_iter().enumerate() {
        let checkout = repo.at(idle_checkout(&repo));
        output(checkout.command("sh").args(["-ec", cleaner]), "").success();
        assert_eq!(repo.reviewed("b.txt", &number.to_string())["outcome"], "clean");
        assert_eq!(repo.read("../model/status"), "", "{cleaner}");
    }
}

#[test]
fn a_review_whose_checkout_loses_files_meanwhile_is_partial() {
    let losses = [
        ("rm README.md", "lost 1 file during the review, such as README.md"),
        ("rm -r .git long.txt", "such as long.txt"),
        ("rm -r \"$HOME/.cache/git-review\"", "its folder was cleaned"),
        ("echo another >\"$PWD.handover\"", "another review took it over"),
    ];
    for (loss, why) in losses {
        let repo = Reviewed::on_branch();
        repo.habit(loss);
        repo.commit("Add", &[("a.txt", "a\n")]);
        repo.review(&["run"]).says("partial");
        repo.review(&["check"]).exits(3);
        repo.review(&["runs", "--json"]).says(why);
        repo.habit("[ -e README.md ] && [ -e long.txt ] || exit 7");
        repo.run(&[]);
        repo.review(&["check"]).success();
    }
}

#[test]
fn what_a_reviewer_removes_through_git_is_no_loss() {
    let repo = Reviewed::on_branch();
    repo.habit("git reset -q --hard HEAD~1; git rm -q README.md; echo edited >long.txt");
    assert_eq!(repo.reviewed("a.txt", "a\n")["outcome"], "clean");
}

/// As agents' own settings are, and a `node_modules` that makes way for a link.
#[test]
fn what_we_take_out_of_a_checkout_ourselves_is_no_loss() {
    let repo = TestRepo::seeded();
    repo.commit("Add", &[("AGENTS.md", "x"), ("vendor/a/b", "x"), ("vendored", "x")]);
    let (ours, top) = (Repo::discover(&repo.dir).unwrap(), repo.outside("checkout"));
    let head = ours.snapshot(ours.resolve("HEAD").unwrap()).unwrap();
    let checked_out = ours.check_out(&head, &top).unwrap();
    ours.put_file(&top, &"AGENTS.md".into(), None).unwrap();
    clear_way(&top, &"vendor".into()).unwrap();
    assert_eq!(checked_out.gap(), None);
    std::fs::remove_file(top.join("vendored")).unwrap();
    assert!(checked_out.gap().unwrap().why.ends_with("1 file during the review, such as vendored"));
}
