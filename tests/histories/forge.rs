//! What goes through the forge: fetches, pull requests and their jobs, and changes of the linter.

use crate::plan::Feature;
use crate::reviewers::NEWEST;
use crate::shell::Shell;
use crate::team::{Branch, Commit, Desk, Stop, Team};
use crate::truth::Imported;
use crate::work::own_commits;

impl Team {
    /// Fetches, and syncs unless that is left for later.
    pub fn fetch(&mut self, desk: &Desk) -> Result<(), Stop> {
        self.fetch_code(desk)?;
        if !self.plan.has(Feature::Late) || self.rng.u8(..3) > 0 {
            return self.sync(desk);
        }
        self.lag(desk);
        Ok(())
    }

    /// Fetches, and approves the settings that came.
    pub fn fetch_code(&mut self, desk: &Desk) -> Result<(), Stop> {
        desk.shell.git("fetch -q --prune origin");
        let setup = &mut self.machines[desk.machine.unwrap()].setup;
        let before = *setup;
        setup.ignored = self.setup.ignored;
        if self.has_script {
            setup.version = self.setup.version;
        }
        if *setup != before {
            self.review(desk, "trust --yes", &[0])?;
        }
        Ok(())
    }

    /// Goes on without the reviews of what was fetched.
    pub fn lag(&mut self, desk: &Desk) {
        let machine = &mut self.machines[desk.machine.unwrap()];
        machine.lags = true;
        self.memory.late.extend(machine.news.clone());
        self.tell(desk, "fetch, and do not sync");
    }

    pub fn sync(&mut self, desk: &Desk) -> Result<(), Stop> {
        let machine = &mut self.machines[desk.machine.unwrap()];
        (machine.news, machine.lags) = Default::default();
        self.tell(desk, "fetch, and sync");
        self.review(desk, "sync", &[0]).map(drop)
    }

    /// Pushes and syncs, and has the pull request checked.
    pub fn open_pull_request(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        let parent = desk.branch.parent.as_ref().map(|it| (it.name.clone(), it.base.id.clone()));
        // A job takes its settings from its target, and a lower branch may have old ones.
        let current = &self.releases[self.settings_since..];
        if desk.branch.is_empty()
            || parent.as_ref().is_some_and(|it| current.iter().all(|release| release.id != it.1))
        {
            return Ok(());
        }
        // Only a pushed commit's reviews go out, and the job cannot repeat an import or a lucky find.
        if self.plan.has(Feature::Flaky) || self.plan.has(Feature::Imports) {
            self.verify(desk)?;
        }
        let parent = parent.map(|it| it.0);
        let names = format!("{} {}", desk.branch.name, parent.as_deref().unwrap_or_default());
        desk.shell.git(&format!("push -q --force origin {names}"));
        self.tell(desk, "push");
        self.fetch_code(desk)?;
        self.sync(desk)?;
        self.run_job(desk.branch.clone(), parent.as_deref().unwrap_or("main"))?;
        // What only the job's model found is known here after a sync.
        if self.plan.has(Feature::Flaky) { self.sync(desk) } else { Ok(()) }
    }

    /// Runs `git review ci` in a fresh clone of depth 1.
    fn run_job(&mut self, mut branch: Branch, target: &str) -> Result<(), Stop> {
        let mut shell = Shell::new(&self.root, &self.author.name("job"));
        shell.install_linter(self.setup.version);
        let (origin, number) = (self.origin(), branch.name.rsplit('_').next().unwrap());
        let pull = format!("pull/{number}/merge");
        let base = if target == "main" { self.main() } else { branch.base.clone() };
        let is_trial = self.plan.has(Feature::TrialMerges);
        let merge = is_trial.then(|| self.trial_merge(&branch, &base, &pull)).flatten();
        let mut command = format!("ci --trust-base --base {target}");
        if merge.is_some() || target != "main" {
            shell.variables.push(("GITHUB_BASE_REF", target.into()));
            command = "ci --trust-base".into();
        }
        if let Some(merge) = merge {
            let (filter, address) = origin.split_once(' ').unwrap();
            shell.git("init -q");
            shell.git(&format!("remote add origin {address}"));
            shell.git(&format!(
                "fetch -q --depth 1 {filter} origin +refs/{pull}:refs/remotes/{pull}"
            ));
            shell.git(&format!("checkout -q refs/remotes/{pull}"));
            shell.variables.push(("GITHUB_REF", format!("refs/{pull}")));
            branch = Branch { name: pull, base, tip: merge, imported: Imported::Neither, ..branch };
        } else {
            shell.git(&format!("clone -q --depth 1 --branch {} {origin} .", branch.name));
        }
        let job = Desk { shell, machine: None, branch };
        self.tell(&job, &format!("git review {command}, at {:.8}", job.branch.tip.id));
        let known = self.memory.reported.clone();
        self.compare(&job, Some(&command))?;
        if job.branch.is_trial_merge() && self.plan.has(Feature::Flaky) {
            self.memory.seen_on_trial.extend(&self.memory.reported - &known);
        }
        Ok(())
    }

    /// Merges on the side, as a forge does for each push. `None` if there is a conflict.
    fn trial_merge(&self, branch: &Branch, base: &Commit, pull: &str) -> Option<Commit> {
        self.forge.git(&format!("switch -q --detach {}", base.id));
        let command = format!("merge --no-ff -m 'Merge {0} into {1}' {0}", branch.tip.id, base.id);
        let merge = self.forge.attempt(&command).then(|| Commit::head(&self.forge));
        if merge.is_some() {
            self.forge.git(&format!("update-ref refs/{pull} HEAD"));
        }
        self.forge.git("switch -q main");
        merge
    }

    /// Lands the branch, or the lower one of a stack, whatever the gate said.
    pub fn land(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        let Some(parent) = desk.branch.parent.take() else {
            if !desk.branch.is_empty() {
                self.merge_pull_request(desk)?;
                self.start_branch(desk)?;
            }
            return Ok(());
        };
        let child = self.switch(desk, *parent);
        if !desk.branch.is_empty() && !self.merge_pull_request(desk)? {
            return self.start_branch(desk);
        }
        let parent = self.switch(desk, child);
        desk.shell.git("branch --unset-upstream");
        desk.shell.git(&format!("branch -q -D {}", parent.name));
        desk.branch.brought.extend(parent.brought);
        self.fetch(desk)?;
        self.restack(desk, self.main())
    }

    fn merge_pull_request(&mut self, desk: &mut Desk) -> Result<bool, Stop> {
        self.open_pull_request(desk)?;
        let name = &desk.branch.name;
        let command = match self.rng.u8(..4) {
            0 => format!("merge --no-ff --no-edit {name}"),
            1 if !own_commits(desk).is_empty() => format!("cherry-pick main..{name}"),
            _ => format!("merge --squash {name}"),
        };
        if !self.forge.attempt(&command) {
            self.story.push(format!("forge: give up git {command}"));
            return Ok(false);
        }
        if command.contains("--squash") {
            self.forge.commit("", &format!("Land {name}"));
        }
        self.forge.git(&format!("branch -q -D {name}"));
        let before = self.main().code;
        self.release(&format!("git {command}"));
        let after = self.main().code;
        self.hand_on(&after);
        let news = &(&before.beyond(&after) | &after.beyond(&before)) | &desk.branch.brought;
        self.machines.iter_mut().for_each(|machine| machine.news.extend(news.clone()));
        Ok(true)
    }

    /// Gives this machine or CI a newer linter, or everybody if a script pins it.
    pub fn upgrade(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        let is_local = !self.has_script && self.rng.bool();
        let local = &mut self.machines[desk.machine.unwrap()].setup;
        let setup = if is_local { local } else { &mut self.setup };
        let Some(version) = self.rng.choice(setup.version + 1..=NEWEST) else { return Ok(()) };
        setup.version = version;
        if is_local {
            desk.shell.install_linter(version);
            self.tell(desk, &format!("install lint {version}"));
        } else if self.has_script {
            self.commit_settings(&format!("pin lint {version}"));
        } else {
            self.story.push(format!("forge: give the jobs lint {version}"));
        }
        Ok(())
    }

    pub fn change_settings(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        let others =
            ["none", "eval", "undefined"].into_iter().filter(|it| *it != self.setup.ignored);
        self.setup.ignored = self.pick(&others.collect::<Vec<_>>());
        self.commit_settings(&format!("have lint ignore {}", self.setup.ignored));
        self.fetch(desk)
    }

    fn commit_settings(&mut self, what: &str) {
        self.setup.write(&self.forge.folder, self.has_script);
        self.forge.commit("", what);
        self.settings_since = self.releases.len();
        self.release(what);
    }

    fn release(&mut self, what: &str) {
        let tip = Commit::head(&self.forge);
        self.story.push(format!("forge: {what} -> {:.8}", tip.id));
        self.tips.insert(tip.id.clone());
        self.releases.push(tip);
    }
}
