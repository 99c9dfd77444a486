//! A reviewer's setup: its program's version, and the settings that it reads from outside the
//! reviewed code. Two runs of an exhaustive reviewer can be compared only if their setups are equal.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::process::Supervisor;
use super::{Watch, builtin, command, environment, linters, project};
use crate::model::{
    Budget, CancelReason, Program, RepoPath, Reviewer, ReviewerKind, RunId, ShortHash, Usage,
    script_position,
};
use crate::platform;
use crate::repo::Repo;

const PATIENCE: Duration = Duration::from_secs(30);
/// By these files a version manager chooses which release of a program starts.
const VERSION_PINS: &[&str] =
    &["rust-toolchain", "rust-toolchain.toml", ".python-version", ".tool-versions"];

/// `None` for a reviewer that is sampled, not installed here, or not approved yet.
pub fn setup(repo: &Repo, reviewer: &Reviewer) -> Result<Option<ShortHash>> {
    if reviewer.kind == ReviewerKind::Sampled || !reviewer.approved {
        return Ok(None);
    }
    match &reviewer.program {
        Program::Builtin => Ok(Some(ShortHash::of(["builtin", builtin::VERSION]))),
        Program::Linter(linter) => linters::setup(repo, reviewer, linter),
        Program::Command { words, .. } => of_command(repo, reviewer, words),
        Program::Agent(_) | Program::Acp { .. } | Program::Endpoint { .. } => Ok(None),
    }
}

fn of_command(repo: &Repo, reviewer: &Reviewer, words: &[String]) -> Result<Option<ShortHash>> {
    let Some(files) = outside_files(repo, reviewer, words) else { return Ok(None) };
    let mut parts: Vec<_> = reviewer.code.iter().map(ToString::to_string).collect();
    if let Some((_, arguments)) = reviewer.version.split_first() {
        let Some(asked) = outside_files(repo, reviewer, &reviewer.version) else { return Ok(None) };
        let program = asked.iter().take(1).map(|it| it.to_string_lossy().into_owned());
        let words: Vec<_> = program.chain(arguments.iter().cloned()).collect();
        parts.push(version(repo, reviewer, &words, &reviewer.env, &[files, asked].concat())?);
    } else {
        for file in files {
            parts.push(content(repo, &file)?);
        }
    }
    Ok(Some(ShortHash::of(parts)))
}

/// The program and the script of a command, unless a commit holds them. `None` if one is missing.
pub(super) fn outside_files(
    repo: &Repo,
    reviewer: &Reviewer,
    words: &[String],
) -> Option<Vec<PathBuf>> {
    let (mut files, folder) = (Vec::new(), reviewer.folder());
    for at in [0].into_iter().chain(script_position(words).filter(|at| *at > 0)) {
        match words.get(at)? {
            word if Path::new(word).is_absolute() => {
                files.push(Some(word.into()).filter(|it: &PathBuf| it.is_file())?)
            }
            word if at == 0 && !word.contains('/') => {
                files.push(environment::find_in(
                    &project::program_folders(repo, &folder.into(), &[]),
                    word,
                )?);
            }
            word => {
                let is_package = |it: &RepoPath| {
                    it.as_str().contains("venv/") || it.as_str().contains("node_modules/")
                };
                files.extend(
                    RepoPath::joined(folder, word)
                        .filter(is_package)
                        .and_then(|it| project::installed(repo, &it)),
                );
            }
        }
    }
    Some(files)
}

/// What `words` print. They are asked again once one of `files` changes. A program that does not
/// answer is known by the content of the first file, so that it passes for no other.
pub(super) fn version(
    repo: &Repo,
    reviewer: &Reviewer,
    words: &[String],
    variables: &[String],
    files: &[PathBuf],
) -> Result<String> {
    let mut pins = Vec::new();
    for (tree, name) in
        reviewer.trusted_tree.iter().flat_map(|it| VERSION_PINS.iter().map(move |name| (it, name)))
    {
        pins.extend(repo.entry_at(*tree, &(*name).into())?.map(|file| (*name, file)));
    }
    // A version manager's shim stays the same file, but an installation touches its folder.
    let folders = files.iter().filter_map(|it| it.parent()).filter(|it| it.ends_with("shims"));
    let stamps: Vec<_> = files.iter().map(PathBuf::as_path).chain(folders).map(stamp).collect();
    let values: Vec<_> = variables.iter().map(std::env::var_os).collect();
    let state = format!("{stamps:?} {pins:?} {values:?}");
    repo.named_memo(&format!("version {words:?}"), state).get_or(|| {
        // Not in the work tree, where the code under review could choose what starts.
        let folder = tempfile::tempdir()?;
        for (name, file) in pins {
            repo.fetch_missing(&[file.blob])?;
            repo.put_file(folder.path(), &name.into(), Some(file))?;
        }
        match (ask(words, variables, folder.path()), files.first()) {
            (Ok(answer), _) => Ok(answer),
            (Err(_), Some(program)) => content(repo, program),
            (Err(error), None) => Err(error.context(format!("no version of {}", reviewer.name))),
        }
    })
}

fn ask(words: &[String], variables: &[String], folder: &Path) -> Result<String> {
    let mut command = command::prepare(words, folder, &[], variables)?;
    command.env("RUSTUP_AUTO_INSTALL", "0");
    let deadline = Deadline(Instant::now() + PATIENCE);
    let id = RunId::of([folder.as_os_str().as_encoded_bytes()]);
    let supervisor = Supervisor::new(id, &folder.join("log"), Budget::default(), &deadline)?;
    let output = supervisor.run(command, &[])?;
    if output.code()? != 0 {
        return Err(output.failure());
    }
    let printed = if output.stdout.is_empty() { &output.stderr } else { &output.stdout };
    Ok(String::from_utf8_lossy(printed).trim().to_owned())
}

struct Deadline(Instant);

impl Watch for Deadline {
    fn active(&self) {}
    fn spent(&self, _: Usage) {}
    fn should_stop(&self) -> Option<CancelReason> {
        (Instant::now() > self.0).then_some(CancelReason::Inactive)
    }
}

fn content(repo: &Repo, file: &Path) -> Result<String> {
    repo.named_memo(&format!("content {}", file.display()), stamp(file)).get_or(|| {
        let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        Ok(ShortHash::of([package_release(file).unwrap_or(bytes)]).to_string())
    })
}

/// A package's launcher stays the same from one release to the next, and differs between machines.
/// What its package manager recorded does neither.
fn package_release(program: &Path) -> Option<Vec<u8>> {
    let real = dunce::canonicalize(program).ok()?;
    if real.iter().any(|part| part == "node_modules") {
        let name = program.file_name()?.to_str()?;
        // pnpm's launchers are scripts beside the packages, and not links into them.
        let package =
            real.parent()?.with_file_name(if name == "tsc" { "typescript" } else { name });
        let folders = [package.as_path()]
            .into_iter()
            .filter(|_| real.parent().is_some_and(|it| it.ends_with(".bin")));
        let inside = real.ancestors().take_while(|it| !it.ends_with("node_modules"));
        return folders.chain(inside).find_map(|it| fs::read(it.join("package.json")).ok());
    }
    let name = format!("{}-", real.file_name()?.to_str()?.replace('-', "_"));
    let packages = python_package_folders(real.parent()?).flat_map(entries);
    let mut names = packages.filter_map(|it| it.file_name().into_string().ok());
    names.find(|it| it.starts_with(&name) && it.ends_with(".dist-info")).map(String::into_bytes)
}

/// Where pip installs the packages of the environment that has this folder of programs.
pub(super) fn python_package_folders(programs: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(programs.with_file_name("lib")).map(|it| it.path().join("site-packages"))
}

fn entries(folder: PathBuf) -> impl Iterator<Item = fs::DirEntry> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// Changes when the file is written or replaced, even by an installer that sets old times.
pub(super) fn stamp(file: &Path) -> String {
    let Ok(found) = fs::metadata(file) else { return format!("no {}", file.display()) };
    let changed = platform::file_identity(&found);
    format!("{} {} {:?} {changed}", file.display(), found.len(), found.modified().ok())
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::config::Settings;

    struct Scratch(tempfile::TempDir);

    impl Scratch {
        fn new() -> Self {
            let clone = Self(tempfile::tempdir().unwrap());
            clone.sh("git init -q -b main; mkdir .git/review .git/bin; echo .venv > .gitignore");
            clone.commit("true");
            clone
        }

        fn sh(&self, script: &str) {
            let mut shell = std::process::Command::new("sh");
            assert!(shell.args(["-ec", script]).current_dir(&self.0).status().unwrap().success());
        }

        fn commit(&self, script: &str) {
            let git = "git -c user.name=T -c user.email=t@example.invalid -c commit.gpgSign=false";
            self.sh(&format!("{script}; git add -A; {git} commit -q --no-verify -m Change"));
        }

        /// Installs a program that prints `text`, and counts its calls.
        fn install(&self, path: &str, text: &str) -> String {
            let (path, calls) = (self.0.path().join(path), self.0.path().join(".git/calls"));
            let script = format!("#!/bin/sh\\necho >> {}\\necho {text}\\n", calls.display());
            self.sh(&format!(
                "mkdir -p {0:?}; printf '{script}' > {path:?}",
                path.parent().unwrap()
            ));
            fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
            path.display().to_string()
        }

        fn calls(&self) -> usize {
            fs::read(self.0.path().join(".git/calls")).unwrap_or_default().len()
        }

        fn setup(&self, settings: &str) -> Option<ShortHash> {
            fs::write(self.0.path().join(".git/reviews.toml"), settings).unwrap();
            let repo = Repo::discover(self.0.path()).unwrap();
            let settings = Settings::load(&repo).unwrap();
            setup(&repo, settings.all().find(|it| it.name.as_str() == "it").unwrap()).unwrap()
        }
    }

    #[test]
    fn a_linters_setup_is_its_version_and_the_default_branchs_settings() {
        let (ann, bob, ruff) = (Scratch::new(), Scratch::new(), "reviewers.it.use = 'ruff'");
        ann.install(".venv/bin/ruff", "ruff 1.0");
        bob.install(".venv/bin/ruff", "ruff 1.0 # built elsewhere");
        let first = ann.setup(ruff).unwrap();
        assert_eq!((bob.setup(ruff), ann.setup(ruff), ann.calls()), (Some(first), Some(first), 1));
        bob.install(".venv/bin/ruff", "ruff 2.0");
        assert_ne!(bob.setup(ruff), Some(first));

        ann.commit("printf '[project]\\nname = \"shop\"' > pyproject.toml");
        ann.commit("git switch -qc topic; echo 'line-length = 9' > ruff.toml");
        assert_eq!(ann.setup(ruff), Some(first));
        ann.sh("git branch -f main topic; rm -r .git/review");
        assert_ne!(ann.setup(ruff).unwrap(), first);
    }

    #[test]
    fn a_command_is_known_by_its_files_and_is_never_started() {
        let clone = Scratch::new();
        let script = clone.install(".git/bin/lint", "1");
        for command in [format!("['{script}']"), format!("['sh', '{script}']")] {
            let sampled = format!("[reviewers.it]\ncommand = {command}\n");
            let exhaustive = format!("{sampled}exhaustive = true");
            let before = clone.setup(&exhaustive).unwrap();
            clone.sh("echo true >> .git/bin/lint");
            assert_ne!(clone.setup(&exhaustive).unwrap(), before);
            assert_eq!(clone.setup(&sampled), None);
            assert_eq!(clone.setup(&exhaustive.replace("bin/lint", "bin/gone")), None);
        }
        assert_eq!(clone.calls(), 0);
    }

    #[test]
    fn a_version_command_decides_once_it_is_approved() {
        let clone = Scratch::new();
        let lint = clone.install(".git/bin/lint", "1");
        let settings = format!(
            "[reviewers.it]\ncommand = [\"{lint}\"]\nversion = [\"{lint}\"]\nexhaustive = true"
        );
        clone.commit(&format!("echo '{settings}' > .reviews.toml"));
        assert_eq!((clone.setup(""), clone.calls()), (None, 0));
        let first = clone.setup(&settings).unwrap();
        clone.install(".git/bin/lint", "1 # rebuilt");
        assert_eq!(clone.setup(&settings), Some(first));
        clone.install(".git/bin/lint", "2");
        assert_ne!(clone.setup(&settings), Some(first));
    }
}
