//! Reviews that arrive out of order.

use std::fs::{self, File};
use std::{mem, panic, thread};

use crate::reviewers::pipe_name;
use crate::team::{Branch, Desk, Step, Stop, Team};
use crate::truth::{Fault, renumbered};
use crate::work::own_commits;

impl Team {
    /// Holds one commit's review on a named pipe until the next commit has been reviewed.
    pub fn hold_review(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        self.verify(desk)?;
        self.read_journal(desk);
        // A hook would race with these runs for the commits.
        let had_hooks = mem::take(&mut self.has_hooks);
        desk.shell.git("config review.hooks false");
        self.commit(desk)?;
        let reviewer = self.pick(&["lint", "model"]);
        let run = format!("run --reviewer {reviewer}");
        let pipe = desk.shell.home.join(pipe_name(reviewer, &desk.branch.tip.id));
        assert!(desk.shell.run("mkfifo", &format!("'{}'", pipe.display())).status.success());
        self.tell(desk, &format!("git review {run}, held up"));
        let held = (desk.shell.clone(), self.plan.binary.clone(), run.clone(), pipe.clone());
        let slow = thread::spawn(move || {
            let (shell, binary, run, pipe) = held;
            let done = panic::catch_unwind(|| shell.run(binary, &run));
            // If the reviewer never started, opening both ends stands in for it.
            (done, File::options().read(true).write(true).open(pipe))
        });
        // This returns once the reviewer is reading, and the reviewer goes on once it is closed.
        let hold = File::options().write(true).open(&pipe).unwrap();
        fs::remove_file(pipe).unwrap();
        if reviewer == "model" {
            self.memory.late.extend(desk.branch.tip.code.beyond(&desk.branch.base.code));
        }

        self.pick::<Step>(&[Self::commit, Self::commit, Self::amend])(self, desk)?;
        let run = format!("{run} {}", self.pick(&["HEAD", "HEAD", "--branch"]));
        self.tell(desk, &format!("git review {run}, and then let the held review end"));
        // A linter waits for its own earlier run, so only a model can be overtaken.
        let hold = (reviewer == "model").then_some(hold);
        self.review(desk, &run, &[0])?;
        self.read_journal(desk);
        drop(hold);
        // Exit code 3 is for a run that the newer one has made needless.
        let done = slow.join().unwrap().0.expect("the held run should end");
        if !matches!(done.status.code(), Some(0 | 3)) {
            self.note(Fault::Error, &format!("the held run: {done:?}"))?;
        }
        // What a later review passed over, an older one need not add.
        self.take_journal(desk);
        desk.shell.git(&format!("config review.hooks {had_hooks}"));
        self.has_hooks = had_hooks;
        self.verify(desk).map(drop)
    }

    /// Reviews an earlier commit of the branch or of main, after HEAD.
    pub fn review_older_commit(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        if desk.branch.is_empty() {
            return Ok(());
        }
        let mut commits = own_commits(desk).into_iter().skip(1).collect::<Vec<_>>();
        let base = self.releases.iter().position(|it| it.id == desk.branch.base.id).unwrap_or(0);
        commits.extend(self.releases[..=base].iter().map(|it| format!("{:.8}", it.id)));
        let before = self.verify(desk)?;
        let run = format!("run {}{}", self.pick(&["", "--force "]), self.pick(&commits));
        self.tell(desk, &format!("git review {run}"));
        self.review(desk, &run, &[0])?;
        self.take_journal(desk);
        match renumbered(&before, &self.compare(desk, Some("check"))?) {
            Some(name) => self.note(Fault::IdChanged, &format!("{name} has a new thread")),
            None => Ok(()),
        }
    }

    /// Pulls and reviews main, and only then gets the team's reviews of it.
    pub fn review_main_before_sync(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        self.fetch_code(desk)?;
        self.lag(desk);
        let former = self.switch(desk, Branch::new("main".into(), self.main()));
        self.rewrite(desk, "merge --ff-only origin/main", None)?;
        self.tell(desk, "git review run");
        self.review(desk, "run", &[0])?;
        self.compare(desk, None)?;
        self.sync(desk)?;
        self.compare(desk, None)?;
        self.switch(desk, former);
        Ok(())
    }
}
