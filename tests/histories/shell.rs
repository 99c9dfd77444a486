//! Runs programs as one person would: in their folder, with their home and their linter.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, thread};

/// Only a command that hangs takes this long.
const PATIENCE: Duration = Duration::from_secs(180);
const GIT_CONFIG: &str = "[user]\nname = Dev\nemail = dev@example.invalid\n\
    [init]\ndefaultBranch = main\n[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n\
    [maintenance]\nauto = false\n[receive]\nautogc = false\n";

#[derive(Clone)]
pub struct Shell {
    pub home: PathBuf,
    pub folder: PathBuf,
    pub variables: Vec<(&'static str, String)>,
    /// The date of commits, in seconds since 1970.
    pub clock: u64,
}

impl Shell {
    /// Makes a home under `root`, with an empty folder for a repository.
    pub fn new(root: &Path, name: &str) -> Self {
        let (home, folder) = (root.join(name), root.join(name).join("repo"));
        fs::create_dir_all(&folder).unwrap();
        fs::create_dir(home.join("bin")).unwrap();
        fs::write(home.join(".gitconfig"), GIT_CONFIG).unwrap();
        let (own, shared) = (home.join("bin"), root.join("programs"));
        let path = format!("{}:{}:{}", own.display(), shared.display(), env::var("PATH").unwrap());
        Self { home, folder, variables: vec![("PATH", path)], clock: 1_700_000_000 }
    }

    pub fn install_linter(&self, version: u8) {
        let (new, link) = (self.home.join("bin/new"), self.home.join("bin/lint"));
        std::os::unix::fs::symlink(format!("../../programs/lint-{version}"), &new).unwrap();
        fs::rename(new, link).unwrap();
    }

    /// `arguments` are split as a shell would split them.
    pub fn run(&self, program: impl AsRef<Path>, arguments: &str) -> Output {
        let date = format!("{} +0000", self.clock);
        let mut command = Command::new(program.as_ref());
        command.args(shlex::split(arguments).unwrap()).current_dir(&self.folder);
        command.env_clear().envs(self.variables.clone()).env("HOME", &self.home);
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_EDITOR", "true");
        command.env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let (id, (sender, receiver)) = (child.id(), mpsc::channel());
        thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        receiver.recv_timeout(PATIENCE).unwrap_or_else(|_| {
            self.run("sh", &format!("-c 'kill {id}'"));
            panic!("`{arguments}` hangs in {}", self.folder.display())
        })
    }

    /// Runs git, which must succeed.
    pub fn git(&self, arguments: &str) -> String {
        let done = self.run("git", arguments);
        assert!(
            done.status.success(),
            "git {arguments}: {}",
            String::from_utf8_lossy(&done.stderr)
        );
        String::from_utf8(done.stdout).unwrap().trim().into()
    }

    /// Runs a merge, rebase, revert or cherry-pick, and undoes it if it meets a conflict.
    pub fn attempt(&self, arguments: &str) -> bool {
        let succeeded = self.run("git", arguments).status.success();
        if !succeeded {
            // A squash leaves nothing to abort, so this may fail.
            self.run("git", &format!("{} --abort", arguments.split(' ').next().unwrap()));
            self.git("reset -q --hard");
        }
        succeeded
    }

    pub fn commit(&self, options: &str, message: &str) {
        self.git("add --all");
        self.git(&format!("commit -q --allow-empty {options} -m '{message}'"));
    }
}
