//! Two developers and a forge, and the choice of their next step.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use serde_json::Value;

use crate::author::Author;
use crate::code::{self, Code, Files, Names};
use crate::plan::{Feature, Plan};
use crate::reviewers::{self, Setup};
use crate::shell::Shell;
use crate::truth::{Fault, Imported, Memory};

/// The history has met a fault at which it was asked to end.
pub struct Stop;
pub type Step = fn(&mut Team, &mut Desk) -> Result<(), Stop>;

#[derive(Clone)]
pub struct Commit {
    pub id: String,
    pub code: Code,
}

impl Commit {
    pub fn head(shell: &Shell) -> Self {
        Self { id: shell.git("rev-parse HEAD"), code: Code::read(&shell.folder) }
    }
}

#[derive(Clone)]
pub struct Branch {
    pub name: String,
    pub base: Commit,
    pub tip: Commit,
    /// The local branch that this one is stacked on. Its tip is always `base`.
    pub parent: Option<Box<Branch>>,
    /// Every defect that any of its states has brought.
    pub brought: Names,
    pub imported: Imported,
    /// The linter with which a hook has reviewed `tip`.
    pub hooked: Option<Setup>,
}

impl Branch {
    pub fn new(name: String, base: Commit) -> Self {
        let (brought, imported) = (Names::new(), Imported::Neither);
        Self { name, tip: base.clone(), base, parent: None, brought, imported, hooked: None }
    }

    pub fn is_trial_merge(&self) -> bool {
        self.name.starts_with("pull/")
    }

    pub fn is_empty(&self) -> bool {
        self.tip.code.files == self.base.code.files
    }
}

/// One developer's clone, which all of its work trees share.
pub struct Machine {
    pub setup: Setup,
    /// The defects of the changes that have landed since its last sync.
    pub news: Names,
    /// Whether it has fetched since then.
    pub lags: bool,
}

/// A work tree.
pub struct Desk {
    pub shell: Shell,
    /// Its place in [`Team::machines`], or `None` in a CI job.
    pub machine: Option<usize>,
    pub branch: Branch,
}

pub struct Team {
    pub plan: Plan,
    pub root: PathBuf,
    /// Every choice comes from here, and none from an answer of `git review`.
    pub rng: Rng,
    pub author: Author,
    /// The repository that everybody clones, with `main` checked out.
    pub forge: Shell,
    /// Each state of `main`, oldest first.
    pub releases: Vec<Commit>,
    /// The first of `releases` with today's settings.
    pub settings_since: usize,
    /// CI's linter, with the settings on `main`.
    pub setup: Setup,
    /// Whether the linter starts through a script in the repository.
    pub has_script: bool,
    pub has_hooks: bool,
    pub machines: Vec<Machine>,
    /// Every commit that has been a branch's tip.
    pub tips: Names,
    pub memory: Memory,
    pub story: Vec<String>,
    pub faults: BTreeMap<Fault, String>,
    pub checks: usize,
}

impl Team {
    /// Plays a whole history in the empty folder `root`.
    pub fn play(plan: Plan, root: &Path) -> Self {
        let mut team = Self::new(plan, dunce::canonicalize(root).unwrap());
        let (Ok(()) | Err(Stop)) = team.take_steps();
        team
    }

    fn new(plan: Plan, root: PathBuf) -> Self {
        let mut rng = Rng::with_seed(plan.seed);
        let mut author = Author::new(&plan, rng.fork());
        let format = if plan.has(Feature::Versions) && rng.bool() { "sarif" } else { "native" };
        let temper = if plan.has(Feature::Flaky) { "flaky" } else { "sure" };
        reviewers::install(&root.join("programs"), format, temper);
        let has_script = plan.has(Feature::Settings) && rng.bool();
        let has_hooks = plan.has(Feature::Hooks);
        let (forge, setup) = (Shell::new(&root, "forge"), Setup { version: 1, ignored: "none" });
        forge.git("init -q");
        setup.write(&forge.folder, has_script);
        code::write(&forge.folder, &Files::new(), &author.project());
        forge.commit("", "Start");
        let releases = vec![Commit::head(&forge)];
        let (machines, tips, memory, story, faults) = Default::default();
        #[rustfmt::skip]
        let team = Self { plan, root, rng, author, forge, releases, settings_since: 0, setup,
            has_script, has_hooks, machines, tips, memory, story, faults, checks: 0 };
        team
    }

    fn take_steps(&mut self) -> Result<(), Stop> {
        let mut desks = vec![self.hire("ann")?, self.hire("bob")?];
        if self.plan.has(Feature::Worktrees) {
            desks[0].shell.git("worktree add -q --detach ../linked");
            let (mut shell, branch) = (desks[0].shell.clone(), desks[0].branch.clone());
            shell.folder.set_file_name("linked");
            desks.push(Desk { shell, machine: Some(0), branch });
            self.start_branch(&mut desks[2])?;
        }
        let (steps, start) = (self.repertoire(), self.forge.clock);
        for number in 1..=self.plan.steps as u64 {
            let desk = self.rng.choice(&mut desks).unwrap();
            // One clock in three is two hours off.
            let clock = start + 60 * number + 7200 * self.pick(&[0, 1, 1, 1, 1, 2]);
            (desk.shell.clock, self.forge.clock) = (clock, clock);
            self.pick(&steps)(self, desk)?;
            if self.rng.u8(..10) < 7 {
                self.verify(desk)?;
            }
        }
        Ok(())
    }

    /// The steps of this history, the likelier ones more than once.
    fn repertoire(&self) -> Vec<Step> {
        let steps: [(usize, Option<Feature>, Step); 17] = [
            (8, None, Self::commit),
            (2, None, Self::amend),
            (1, None, Self::drop_commit),
            (1, None, Self::squash),
            (1, None, Self::revert),
            (2, None, Self::catch_up),
            (2, None, Self::dismiss),
            (1, None, Self::open_pull_request),
            (2, None, Self::land),
            (1, None, Self::backport),
            (3, Some(Feature::Versions), Self::upgrade),
            (2, Some(Feature::Settings), Self::change_settings),
            (1, Some(Feature::Late), Self::hold_review),
            (1, Some(Feature::Late), Self::review_older_commit),
            (1, Some(Feature::Late), Self::review_main_before_sync),
            (3, Some(Feature::Stacks), Self::stack),
            (1, Some(Feature::Worktrees), Self::replace_work_tree),
        ];
        let played = steps.into_iter().filter(|it| it.1.is_none_or(|it| self.plan.has(it)));
        played.flat_map(|(weight, _, step)| vec![step; weight]).collect()
    }

    fn hire(&mut self, name: &str) -> Result<Desk, Stop> {
        let shell = Shell::new(&self.root, name);
        shell.git(&format!("clone -q {} .", self.origin()));
        shell.install_linter(self.setup.version);
        let branch = Branch::new("main".into(), self.main());
        let mut desk = Desk { shell, machine: Some(self.machines.len()), branch };
        self.machines.push(Machine { setup: self.setup, news: Names::new(), lags: false });
        self.review(&desk, "trust --yes", &[0])?;
        if self.has_hooks {
            self.review(&desk, "init", &[0])?;
        }
        self.start_branch(&mut desk)?;
        Ok(desk)
    }

    /// The forge's address, after the filter with which to clone it.
    pub fn origin(&mut self) -> String {
        let filter = self.pick(&["--filter=blob:none", "--filter=tree:0"]);
        let filter = if self.plan.has(Feature::Partial) { filter } else { "" };
        format!("{filter} 'file://{}'", self.forge.folder.display())
    }

    pub fn main(&self) -> Commit {
        self.releases.last().unwrap().clone()
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    pub fn tell(&mut self, desk: &Desk, what: &str) {
        let folder = desk.shell.folder.strip_prefix(&self.root).unwrap().display();
        self.story.push(format!("{folder} on {}: {what}", desk.branch.name));
    }

    /// Keeps the first fault of each kind.
    pub fn note(&mut self, fault: Fault, what: &str) -> Result<(), Stop> {
        self.faults.entry(fault).or_insert(format!("after line {}: {what}", self.story.len()));
        if self.plan.stop_at.contains(&fault) { Err(Stop) } else { Ok(()) }
    }

    /// Runs `git review`. Gives its exit code and its JSON, or notes an error.
    pub fn review(
        &mut self,
        desk: &Desk,
        arguments: &str,
        exits: &[i32],
    ) -> Result<Option<(i32, Value)>, Stop> {
        let done = desk.shell.run(&self.plan.binary, &format!("--json {arguments}"));
        let code = done.status.code().filter(|code| exits.contains(code));
        let answer = code.zip(serde_json::from_slice(&done.stdout).ok());
        if answer.is_none() {
            let said = if done.stdout.is_empty() { done.stderr } else { done.stdout };
            let said = String::from_utf8_lossy(said.trim_ascii());
            self.note(Fault::Error, &format!("`{arguments}`, {}: {said:.400}", done.status))?;
        }
        Ok(answer)
    }
}
