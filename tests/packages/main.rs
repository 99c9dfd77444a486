//! Each package, installed away from the checkout by its real installer, does the main job.
//! `tests/external/run` installs those and runs these.

#[path = "../support/mod.rs"]
pub mod support;

mod action;
mod archive;
mod registries;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use support::{BINARY, TestRepo, output};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const TARGET: &str = "x86_64-unknown-linux-gnu";
const CONFLICT: &str = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n";

/// The folder of all packages, built once. `PACKAGE_PROFILE` names cargo's profile.
static DIST: LazyLock<PathBuf> = LazyLock::new(|| {
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dist");
    if out.exists() {
        std::fs::remove_dir_all(&out).unwrap();
    }
    let profile = std::env::var("PACKAGE_PROFILE").unwrap_or("dev".into());
    let mut build = builder(project("packaging/build.py"));
    output(build.args(["--profile", &profile, "--out"]).arg(&out), "").success();
    out
});

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn tool(path: &str) -> PathBuf {
    Path::new(&std::env::var("TOOLS").unwrap()).join(path)
}

/// A command in the checkout, without the variables that cargo gives a test. Build scripts watch
/// some of them, and would run again.
fn builder(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    let is_for_tests =
        |name: &String| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for name in std::env::vars().map(|(name, _)| name).filter(is_for_tests) {
        command.env_remove(name);
    }
    command.current_dir(project(""));
    command
}

/// The one package whose name ends so.
fn package(ending: &str) -> PathBuf {
    let all = DIST.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let found: Vec<_> = all.filter(|path| path.to_str().unwrap().ends_with(ending)).collect();
    let [found] = found.try_into().unwrap();
    found
}

/// A command whose `PATH` starts with `programs`, and lacks the binary that cargo built for tests.
fn user(repo: &TestRepo, programs: &Path, program: impl AsRef<std::ffi::OsStr>) -> Command {
    let path = std::env::var_os("PATH").unwrap();
    let others =
        std::env::split_paths(&path).filter(|it| Some(&**it) != Path::new(BINARY).parent());
    let mut command = repo.command(program);
    command.env("PATH", std::env::join_paths([programs.into()].into_iter().chain(others)).unwrap());
    command
}

/// Runs the demo with the `git-review` in this folder, which `doctor` must also accept.
#[track_caller]
fn assert_does_the_main_job(repo: &TestRepo, programs: &Path) {
    let git = |arguments: &[&str]| output(user(repo, programs, "git").args(arguments), "");
    git(&["review", "--version"]).success().says(VERSION);
    let mut demo = user(repo, programs, "sh");
    demo.arg(project("fixtures-repos/demo.sh")).env("GIT_REVIEW", programs.join("git-review"));
    output(&mut demo, "").success().says("Both clones list the same threads.");
    let scratch = repo.outside("");
    git(&["review", "doctor"])
        .success()
        .says(&format!("`git review` starts {}", scratch.display()));
}
