//! A repository with a scripted reviewer whose calls can be counted, held and released.

use std::fs::{self, File};
use std::io::Read;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;

use crate::support::TestRepo;

/// Only a test that would otherwise hang gets this far.
const HANG: Duration = Duration::from_secs(60);

pub struct Reviewed {
    repo: TestRepo,
    dir: PathBuf,
}

impl Deref for Reviewed {
    type Target = TestRepo;

    fn deref(&self) -> &TestRepo {
        &self.repo
    }
}

/// `count` numbered lines, for edits that are far apart.
pub fn numbered(count: usize) -> String {
    (1..=count).map(|line| format!("line {line}\n")).collect()
}

impl Reviewed {
    /// On the branch `feat`, with no hooks.
    pub fn on_branch() -> Self {
        let repo = Self::on_main();
        repo.git(&["checkout", "-q", "-b", "feat"]);
        repo
    }

    pub fn on_main() -> Self {
        let repo = TestRepo::seeded();
        repo.commit("Add a long file", &[("long.txt", &numbered(40))]);
        Self::of(repo)
    }

    /// Sets the sampled reviewer `model` up. All clones in one scratch folder share its calls.
    pub fn of(repo: TestRepo) -> Self {
        let dir = repo.outside("model");
        if fs::create_dir(&dir).is_ok() {
            fs::write(dir.join("model.sh"), include_str!("model.sh")).unwrap();
            fs::write(dir.join("habit"), "").unwrap();
            fs::write(dir.join("calls"), "").unwrap();
            repo.fifo(&dir.join("started"));
        }
        let reviewed = Self { repo, dir };
        reviewed.configure("");
        reviewed
    }

    pub fn with_hooks(self) -> Self {
        self.review(&["init"]).success();
        self
    }

    /// Replaces the reviewer's settings, beyond its command.
    pub fn configure(&self, settings: &str) {
        self.configure_all(&format!("{}{settings}\n", self.section("model")));
    }

    pub fn section(&self, name: &str) -> String {
        format!("[reviewers.{name}]\ncommand = [\"sh\", {:?}]\n", self.dir.join("model.sh"))
    }

    pub fn configure_all(&self, settings: &str) {
        let common = self.git(&["rev-parse", "--git-common-dir"]);
        fs::write(self.repo.dir.join(common).join("reviews.toml"), settings).unwrap();
    }

    /// Shell commands that the reviewer runs before it answers.
    pub fn habit(&self, commands: &str) {
        fs::write(self.dir.join("habit"), commands).unwrap();
    }

    pub fn requests(&self) -> Vec<Value> {
        let read = |name: String| fs::read_to_string(self.dir.join(name)).unwrap();
        let calls = read("calls".into());
        calls
            .lines()
            .map(|run| serde_json::from_str(&read(format!("{run}.request"))).unwrap())
            .collect()
    }

    /// The paths of each call so far, joined by spaces.
    pub fn calls(&self) -> Vec<String> {
        let paths = |request: &Value| {
            let paths = request["paths"].as_array().unwrap().iter();
            paths.map(|path| path.as_str().unwrap()).collect::<Vec<_>>().join(" ")
        };
        self.requests().iter().map(paths).collect()
    }

    /// `git review run`, which must succeed. Returns its one run.
    #[track_caller]
    pub fn run(&self, options: &[&str]) -> Value {
        self.json(&[&["run"], options].concat())[0].clone()
    }

    /// Commits a file and has it reviewed.
    #[track_caller]
    pub fn reviewed(&self, path: &str, content: &str) -> Value {
        self.commit(path, &[(path, content)]);
        self.run(&[])
    }

    #[track_caller]
    pub fn wait(&self) {
        self.review(&["wait"]).success();
    }

    #[track_caller]
    pub fn look(&self, run: &str) -> Value {
        let runs = self.json(&["runs"]);
        runs.as_array().unwrap().iter().find(|it| it["run"] == run).unwrap().clone()
    }

    /// Newest first.
    #[track_caller]
    pub fn statuses(&self) -> Vec<String> {
        let runs = self.json(&["runs"]);
        runs.as_array().unwrap().iter().map(|it| it["status"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    pub fn state(&self) -> String {
        self.json(&[])["reviewers"][0]["state"].as_str().unwrap().into()
    }

    /// Commits on `main`, and comes back.
    pub fn upstream(&self, path: &str, content: &str) {
        self.git(&["checkout", "-q", "main"]);
        let commit = ["-c", "core.hooksPath=/dev/null", "commit", "-q", "-m", "Upstream"];
        self.write(path, content);
        self.git(&["add", "--all"]);
        self.git(&commit);
        self.git(&["checkout", "-q", "-"]);
    }

    /// Starts a run of a change that adds a line HOLD, and returns while its reviewer waits.
    pub fn start(&self, options: &[&str]) -> Held {
        let mut command = self.command(crate::support::BINARY);
        let mut client =
            command.arg("run").args(options).stdout(std::process::Stdio::null()).spawn().unwrap();
        let held = self.held();
        client.kill().unwrap();
        client.wait().unwrap();
        held
    }

    /// Waits until a reviewer has come to a line HOLD.
    pub fn held(&self) -> Held {
        let started = self.dir.join("started");
        let line = unless_hung(move || fs::read_to_string(started).unwrap());
        let (run, worker) = line.trim().split_once(' ').unwrap();
        let alive = self.dir.join(format!("{run}.alive"));
        let alive = unless_hung(move || File::open(alive).unwrap());
        let release = self.dir.join(format!("{run}.release"));
        let release = unless_hung(move || File::options().write(true).open(release).unwrap());
        Held { run: run.into(), worker: worker.into(), alive, release }
    }
}

/// A review that goes on when this is dropped.
pub struct Held {
    pub run: String,
    /// The process id.
    pub worker: String,
    alive: File,
    release: File,
}

impl Held {
    pub fn release(self) -> String {
        self.run
    }

    /// Returns when the reviewer's grandchild has ended without being released.
    pub fn await_death(mut self) -> String {
        unless_hung(move || self.alive.read_to_end(&mut Vec::new()).unwrap());
        drop(self.release);
        self.run
    }
}

fn unless_hung<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(work()));
    receiver.recv_timeout(HANG).expect("the reviewer never got there")
}
