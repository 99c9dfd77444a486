//! Scratch repositories with a home of their own, driven as a user would drive them.

pub mod transcript;

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_git-review");

#[derive(Clone)]
pub struct TestRepo {
    root: Arc<TempDir>,
    pub dir: PathBuf,
}

impl TestRepo {
    /// A repository on an unborn `main`.
    pub fn empty() -> Self {
        Self::init_with(&[])
    }

    pub fn init_with(options: &[&str]) -> Self {
        let root = Arc::new(tempfile::tempdir().unwrap());
        let dir = dunce::canonicalize(root.path()).unwrap().join("repo");
        std::fs::create_dir(&dir).unwrap();

        // Otherwise each commit leaves a process behind that may still be writing.
        std::fs::create_dir_all(dir.with_file_name("home/.config/git")).unwrap();
        std::fs::write(
            dir.with_file_name("home/.config/git/config"),
            "[maintenance]\nauto = false\n",
        )
        .unwrap();
        let repo = Self { root, dir };
        repo.git(&[&["init", "-q", "-b", "main"], options].concat());
        repo
    }

    /// A repository with one commit on `main`.
    pub fn seeded() -> Self {
        let repo = Self::empty();
        repo.commit("Start", &[("README.md", "# Shop\n")]);
        repo
    }

    /// The repository that a script in `fixtures-repos/` builds.
    pub fn from_script(name: &str) -> Self {
        let repo = Self::empty();
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures-repos").join(name);
        output(repo.command("sh").arg(script), "").success();
        repo
    }

    /// A path beside the repository, in the same scratch folder.
    pub fn outside(&self, name: &str) -> PathBuf {
        dunce::canonicalize(self.root.path()).unwrap().join(name)
    }

    /// Another folder, driven with the same home.
    pub fn at(&self, dir: PathBuf) -> Self {
        Self { root: self.root.clone(), dir }
    }

    /// Makes a bare repository, adds it as `origin` and pushes `main` there.
    pub fn with_origin(&self) -> Self {
        let origin = self.at(self.outside("origin.git"));
        self.git(&["clone", "-q", "--bare", "--no-local", ".", origin.dir.to_str().unwrap()]);
        self.git(&["remote", "add", "origin", origin.dir.to_str().unwrap()]);
        self.git(&["push", "-q", "-u", "origin", "main"]);
        origin
    }

    /// Clones over git's own transport, so that only reachable objects travel.
    pub fn clone_as(&self, name: &str, options: &[&str]) -> Self {
        let clone = self.at(self.outside(name));
        let from = format!("file://{}", self.dir.display());
        self.git(&[&["clone", "-q"], options, &[&from, clone.dir.to_str().unwrap()]].concat());
        clone
    }

    /// A command in this folder, with a cleared environment and our binary first on `PATH`.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut path =
            vec![Path::new(BINARY).parent().unwrap().to_owned(), self.outside("installed")];
        path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
        let mut command = Command::new(program);
        command.current_dir(&self.dir).env_clear();
        command.env("PATH", std::env::join_paths(path).unwrap());
        command.env("HOME", self.outside("home")).env("GIT_CONFIG_NOSYSTEM", "1");
        if cfg!(windows) {
            let needed = ["SYSTEMROOT", "PATHEXT", "TEMP", "TMP"];
            command.envs(needed.into_iter().filter_map(|it| Some((it, std::env::var_os(it)?))));
            let homes = ["USERPROFILE", "APPDATA", "LOCALAPPDATA"];
            command.envs(homes.map(|it| (it, self.outside("home"))));
        }
        command.env("GIT_EDITOR", "true");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Test");
            command.env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
        }
        command
    }

    /// Puts a program on the `PATH` of this scratch folder, before the machine's own.
    pub fn install(&self, program: &Path) {
        let folder = self.outside("installed");
        std::fs::create_dir_all(&folder).unwrap();
        git_review::platform::link(program, &folder.join(program.file_name().unwrap())).unwrap();
    }

    /// Runs git, which must succeed, and returns its trimmed output.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        self.try_git(arguments).success().stdout.trim().to_owned()
    }

    pub fn try_git(&self, arguments: &[&str]) -> Output {
        output(self.command("git").args(arguments), "")
    }

    pub fn review(&self, arguments: &[&str]) -> Output {
        output(self.command(BINARY).args(arguments), "")
    }

    /// Runs `git review` with `--json`. It must succeed.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.review(&[&["--json"], arguments].concat()).success().json()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn write_program(&self, path: &str, text: &str) {
        self.write(path, text);
        #[cfg(unix)]
        std::fs::set_permissions(
            self.dir.join(path),
            std::os::unix::fs::PermissionsExt::from_mode(0o755),
        )
        .unwrap();
    }

    /// Makes a named pipe, on which a test can wait without sleeping.
    pub fn fifo(&self, path: &Path) {
        output(self.command("mkfifo").arg(path), "").success();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.dir.join(path)).unwrap()
    }

    /// Writes the files, commits everything and returns the commit's id.
    #[track_caller]
    pub fn commit(&self, message: &str, files: &[(&str, &str)]) -> String {
        for (path, content) in files {
            self.write(path, content);
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Imports a report at HEAD and returns the run's id.
    #[track_caller]
    pub fn import(&self, options: &[&str], report: &Value) -> String {
        let mut command = self.command(BINARY);
        command.args(["import", "-", "--json"]).args(options);
        let run = output(&mut command, &report.to_string()).success().json();
        run["run"].as_str().unwrap().to_owned()
    }

    /// Imports findings from the sampled reviewer `model`.
    #[track_caller]
    pub fn sampled(&self, findings: Value) -> String {
        self.import(&["--reviewer", "model"], &json!({ "findings": findings }))
    }

    /// Imports findings from the exhaustive reviewer `lint`.
    #[track_caller]
    pub fn linted(&self, findings: Value) -> String {
        self.import(&["--reviewer", "lint", "--exhaustive"], &json!({ "findings": findings }))
    }

    /// `state title` for every thread at HEAD, sorted.
    #[track_caller]
    pub fn states(&self) -> Vec<String> {
        self.lines(&self.json(&["findings", "--all"]), &["state", "title"])
    }

    /// The sorted relations of a run's judgment.
    #[track_caller]
    pub fn relations(&self, run: &str) -> Vec<String> {
        self.lines(&self.json(&["reconcile", run])["entries"], &["relation"])
    }

    fn lines(&self, rows: &Value, fields: &[&str]) -> Vec<String> {
        let line = |row: &Value| {
            let cells = fields.iter().map(|field| row[field].as_str().unwrap());
            cells.collect::<Vec<_>>().join(" ")
        };
        let mut lines: Vec<_> = rows.as_array().unwrap().iter().map(line).collect();
        lines.sort();
        lines
    }

    /// Every ref of the ledger with its target, to show that nothing was written.
    pub fn ledger_refs(&self) -> String {
        self.git(&["for-each-ref", "refs/reviews", "refs/review-local"])
    }
}

pub fn output(command: &mut Command, stdin: &str) -> Output {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // A program may rightly end without reading its input.
    let _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
    let done = child.wait_with_output().unwrap();
    Output {
        code: done.status.code().unwrap_or(-1),
        stdout: String::from_utf8_lossy(&done.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&done.stderr).into_owned(),
    }
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{self}");
        self
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.to_string().contains(text), "no {text:?} in:\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{self}"))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[stderr]\n{}[exit {}]", self.stdout, self.stderr, self.code)
    }
}
