//! The wheel, the npm package, the crate and the hook for pre-commit.

use super::*;

/// Installs the wheel with pipx, and returns the folder of its programs.
fn pipx_install(repo: &TestRepo) -> PathBuf {
    let mut pipx = user(repo, &tool("installers/bin"), "pipx");
    output(
        pipx.env("UV_OFFLINE", "1").args(["install", "--backend", "uv"]).arg(package(".whl")),
        "",
    )
    .success();
    repo.outside("home/.local/bin")
}

/// The repository as it is committed, at an address.
fn published(repo: &TestRepo) -> String {
    let copy = repo.outside("published.git");
    repo.git(&["init", "-q", "--bare", "-b", "main", copy.to_str().unwrap()]);
    let from = project("");
    repo.at(copy.clone()).git(&[
        "fetch",
        "-q",
        "--update-shallow",
        from.to_str().unwrap(),
        "HEAD:main",
    ]);
    format!("file://{}", copy.display())
}

fn cargo_install(repo: &TestRepo, source: &[&str]) {
    let mut cargo = builder("cargo");
    cargo
        .args(["install", "--locked", "--debug"])
        .args(source)
        .arg("--root")
        .arg(repo.outside("cargo"));
    output(cargo.arg("--target-dir").arg(project("target")), "").success();
    assert_does_the_main_job(repo, &repo.outside("cargo/bin"));
}

#[test]
fn pipx_installs_the_wheel() {
    let repo = TestRepo::seeded();
    assert_does_the_main_job(&repo, &pipx_install(&repo));
}

#[test]
fn uvx_runs_the_wheel() {
    let repo = TestRepo::seeded();
    let wheel = package(".whl");
    let uvx = tool("installers/bin/uvx");
    let script = format!(
        "#!/bin/sh\nHOME={:?} exec {uvx:?} --quiet --offline --from {wheel:?} git-review \"$@\"\n",
        repo.outside("home")
    );
    repo.write_program("../through-uvx/git-review", &script);
    repo.git(&["switch", "-qc", "feat"]);
    repo.commit("Merge", &[("a.txt", CONFLICT)]);
    let review = |arguments: &[&str]| {
        output(user(&repo, &repo.outside("through-uvx"), "git").arg("review").args(arguments), "")
    };
    review(&["reviewers", "add", "builtin"]).success();
    review(&["run"]).says("a.txt:1");
    review(&["check"]).exits(1);
}

#[test]
fn npm_installs_its_package() {
    let repo = TestRepo::seeded();
    let mut npm = repo.command("npm");
    npm.args([
        "install",
        "--global",
        "--offline",
        "--ignore-scripts",
        "--no-update-notifier",
        "--prefix",
    ]);
    output(npm.arg(repo.outside("npm")).arg(package(".tgz")), "").success();
    let programs = repo.outside("npm/bin");
    assert_does_the_main_job(&repo, &programs);

    std::fs::remove_dir_all(repo.outside("npm/lib/node_modules/git-review-ledger/bin")).unwrap();
    output(&mut repo.command(programs.join("git-review")), "").exits(2).says("no binary");
}

#[test]
fn cargo_installs_the_crate() {
    let repo = TestRepo::seeded();
    let mut cargo = builder("cargo");
    cargo.args(["package", "--locked", "--allow-dirty", "--no-verify", "--target-dir"]);
    output(cargo.arg(repo.outside("")), "").success();
    let name = format!("git-review-ledger-{VERSION}");
    let mut tar = repo.command("tar");
    output(tar.current_dir(repo.outside("")).args(["-xzf", &format!("package/{name}.crate")]), "")
        .success();
    cargo_install(&repo, &["--path", repo.outside(&name).to_str().unwrap()]);
}

#[test]
fn cargo_installs_from_a_git_url() {
    let repo = TestRepo::seeded();
    cargo_install(&repo, &["--git", &published(&repo), "git-review-ledger"]);
}

#[test]
fn pre_commit_stops_a_blocker_and_lets_a_merge_through() {
    let repo = TestRepo::seeded();
    let (programs, address) = (pipx_install(&repo), published(&repo));
    let commit = repo.at(repo.outside("published.git")).git(&["rev-parse", "main"]);
    let settings =
        format!("repos:\n- repo: {address}\n  rev: '{commit}'\n  hooks: [{{id: git-review}}]\n");
    repo.commit("Add the hook", &[(".pre-commit-config.yaml", &settings)]);
    repo.git(&["switch", "-qc", "theirs"]);
    repo.commit("Leave a conflict", &[("theirs.txt", CONFLICT)]);
    repo.git(&["switch", "-qc", "feat", "main"]);
    let git = |arguments: &[&str]| output(user(&repo, &programs, "git").args(arguments), "");
    git(&["review", "reviewers", "add", "builtin"]).success();
    output(user(&repo, &programs, "pre-commit").arg("install"), "").success();

    let commit = |content: &str| {
        repo.write("a.txt", content);
        repo.git(&["add", "a.txt"]);
        git(&["commit", "-m", "Add a file"])
    };
    commit(CONFLICT).exits(1).says("a.txt:1");
    commit("a\n").success().says("Passed");
    repo.git(&["merge", "-q", "--no-commit", "theirs"]);
    git(&["commit", "--no-edit"]).success().says("Passed");
}
