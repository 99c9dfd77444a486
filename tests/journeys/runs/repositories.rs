//! Unusual repositories, and the diffs that are made from them.

use super::model::{Reviewed, numbered};
use crate::support::{TestRepo, output};

#[test]
fn s6_reftable_and_sha256_behave_the_same() {
    for option in ["--ref-format=reftable", "--object-format=sha256"] {
        let repo = Reviewed::of(TestRepo::init_with(&[option]));
        repo.commit("Start", &[("README.md", "# Shop\n")]);
        repo.git(&["checkout", "-q", "-b", "feat"]);
        repo.reviewed("a.txt", "BUG one\n");
        repo.upstream("other.txt", "other\n");
        repo.git(&["rebase", "-q", "main"]);
        assert_eq!(repo.run(&[])["status"], "skipped", "{option}");
        assert_eq!(repo.states(), ["open BUG one"], "{option}");
    }
}

#[test]
fn s6_partial_and_bare_clones_are_reviewed() {
    let repo = Reviewed::on_branch();
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    repo.commit("Edit", &[("long.txt", &numbered(40).replace("line 5\n", "BUG five\n"))]);
    repo.git(&["checkout", "-q", "main"]);
    for (name, option) in
        [("blobless", "--filter=blob:none"), ("treeless", "--filter=tree:0"), ("bare", "--bare")]
    {
        let clone = Reviewed::of(repo.clone_as(name, &["--no-checkout", option]));
        let range = if name == "bare" { "main..feat" } else { "main..origin/feat" };
        assert_eq!(clone.run(&[range])["finding_count"], 1, "{name}");
        assert!(
            repo.requests().pop().unwrap()["diff"].as_str().unwrap().contains("-line 5\n+BUG five")
        );
    }
}

#[test]
fn the_diff_is_the_one_that_git_prints() {
    let repo = Reviewed::on_branch();
    let edited = numbered(40)
        .replace("line 1\n", "")
        .replace("line 8\n", "x\ny\n")
        .replace("line 16\n", "z\n");
    repo.write("long.txt", edited.trim_end());
    repo.write("dir/new.txt", "one\r\n");
    repo.write("image.png", b"\x89PNG\0\x01");
    repo.git(&["rm", "-q", "README.md"]);
    repo.git(&["add", "--all"]);
    repo.git(&["update-index", "--chmod=+x", "long.txt"]);
    let elsewhere = format!("160000,{},sub", "1".repeat(40));
    repo.git(&["update-index", "--add", "--cacheinfo", &elsewhere]);
    repo.git(&["commit", "-q", "-m", "All kinds"]);
    repo.run(&[]);
    let comparable = |diff: &str| -> Vec<String> {
        let lines = diff.split_inclusive('\n').filter(|line| !line.starts_with("index "));
        lines.map(|line| line.split_once(" @@").map_or(line, |it| it.0).to_owned()).collect()
    };
    let expected = repo.try_git(&["diff", "--no-renames", "main", "feat"]).stdout;
    assert_eq!(comparable(repo.requests()[0]["diff"].as_str().unwrap()), comparable(&expected));
}

#[test]
#[cfg(target_os = "linux")]
fn a_path_that_is_not_utf8_is_reviewed() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let repo = Reviewed::on_branch();
    std::fs::write(repo.dir.join(OsStr::from_bytes(b"caf\xe9.txt")), "soup\n").unwrap();
    repo.commit("Menu", &[]);
    assert_eq!(repo.run(&[])["paths"][0], "\"caf\\351.txt\"");
    assert!(repo.requests()[0]["diff"].as_str().unwrap().contains("+soup"));
}

#[test]
fn trees_differ_in_the_files_that_git_says() {
    // Names that sort differently as files and as folders, and that turn from one into the other.
    const NAMES: [&str; 5] = ["a", "a.b", "a-", "a0", "b"];
    let (repo, mut random) = (TestRepo::empty(), fastrand::Rng::with_seed(1));
    let blobs = ["1", "2"].map(|text| {
        output(repo.command("git").args(["hash-object", "-w", "--stdin"]), text).stdout
    });
    let mut tree = || {
        repo.git(&["read-tree", "--empty"]);
        let entry = |_| {
            let path: Vec<_> = (0..random.usize(1..3)).map(|_| NAMES[random.usize(..5)]).collect();
            format!("100644 {}\t{}\n", blobs[random.usize(..2)].trim(), path.join("/"))
        };
        let entries: String = (0..20).map(entry).collect();
        output(repo.command("git").args(["update-index", "--index-info"]), &entries).success();
        repo.git(&["write-tree"])
    };
    let ours = git_review::repo::Repo::discover(&repo.dir).unwrap();
    for _ in 0..20 {
        let (from, to) = (tree(), tree());
        let changes = ours.changes(Some(from.parse().unwrap()), to.parse().unwrap()).unwrap();
        let expected = repo.git(&["diff-tree", "-r", "--name-only", &from, &to]);
        let paths: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
        assert_eq!(paths, itertools::sorted(expected.lines()).collect::<Vec<_>>());
    }
}

#[test]
fn the_branch_of_a_single_branch_clone_does_not_pass_for_the_default() {
    let repo = Reviewed::on_branch();
    repo.commit("Unseen", &[("a.txt", "BUG one\n")]);
    repo.commit("Seen", &[("b.txt", "b\n")]);
    repo.git(&["checkout", "-q", "main"]);
    let clone = repo.clone_as("single", &["--single-branch", "-b", "feat"]);
    clone.json(&["run"]);
    clone.review(&["check"]).exits(3);
}

#[test]
fn settings_in_a_tree_that_the_clone_lacks_are_fetched_or_an_error_and_never_absent() {
    let repo = TestRepo::seeded();
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    repo.git(&["config", "uploadpack.allowAnySHA1InWant", "true"]);
    let clone = repo.clone_as("treeless", &["--filter=tree:0"]);
    repo.commit("Share a reviewer", &[(".reviews.toml", "[reviewers.lint]\ncommand = ['true']\n")]);
    clone.git(&["fetch", "-q"]);

    std::fs::rename(&repo.dir, repo.outside("away")).unwrap();
    clone.review(&["reviewers"]).exits(2).says("cannot fetch what it lacks");
    std::fs::rename(repo.outside("away"), &repo.dir).unwrap();
    clone.review(&["reviewers"]).success().says("lint");
}

#[test]
fn a_tree_that_has_been_lost_is_an_error() {
    let repo = TestRepo::seeded();
    repo.commit("Share a reviewer", &[(".reviews.toml", "[reviewers.lint]\ncommand = ['true']\n")]);
    let tree = repo.git(&["rev-parse", "HEAD^{tree}"]);
    std::fs::remove_file(repo.dir.join(".git/objects").join(&tree[..2]).join(&tree[2..])).unwrap();
    repo.review(&["reviewers"]).exits(2).says(&format!("tree {tree} is not in this clone"));
}
