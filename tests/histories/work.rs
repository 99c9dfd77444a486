//! What a developer does in their own clone.

use std::mem;

use itertools::Itertools;

use crate::code;
use crate::team::{Branch, Commit, Desk, Step, Stop, Team};
use crate::truth::Imported;

impl Team {
    pub fn commit(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        self.edit(desk, "")
    }

    pub fn amend(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        let options = if own_commits(desk).is_empty() { "" } else { "--amend" };
        self.edit(desk, options)
    }

    fn edit(&mut self, desk: &mut Desk, options: &str) -> Result<(), Stop> {
        let (files, what) = self.author.edit(&desk.branch.tip.code);
        code::write(&desk.shell.folder, &desk.branch.tip.code.files, &files);
        desk.shell.commit(options, &what);
        self.moved(desk, &format!("{}: {what}", format!("commit {options}").trim()))
    }

    pub fn drop_commit(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        let Some(commit) = self.rng.choice(own_commits(desk)) else { return Ok(()) };
        self.rewrite(desk, &format!("rebase --onto {commit}^ {commit}"), None).map(drop)
    }

    pub fn revert(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        let Some(commit) = self.rng.choice(own_commits(desk)) else { return Ok(()) };
        self.rewrite(desk, &format!("revert --no-edit {commit}"), None).map(drop)
    }

    pub fn squash(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        if own_commits(desk).len() < 2 {
            return Ok(());
        }
        desk.shell.git(&format!("reset -q --soft {}", desk.branch.base.id));
        desk.shell.commit("", "Squash");
        self.moved(desk, "squash the branch")
    }

    pub fn catch_up(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        if desk.branch.parent.is_some() {
            return self.on_parent(desk, Self::catch_up);
        }
        self.fetch(desk)?;
        let command = self.pick(&["rebase origin/main", "merge origin/main"]);
        self.rewrite(desk, command, Some(self.main())).map(drop)
    }

    /// Accepts the risk of one of the change's defects. Whether it is listed does not alter the story.
    pub fn dismiss(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        let rows = self.verify(desk)?;
        let mut names = desk.branch.tip.code.beyond(&desk.branch.base.code);
        let has_landed =
            |name| self.releases.iter().any(|it| it.code.defects.contains_key::<str>(name));
        names =
            names.iter().filter(|it| it.starts_with("raw") && !has_landed(it)).cloned().collect();
        let Some(name) = self.rng.choice(&names - &self.author.spared) else { return Ok(()) };
        self.author.spared.insert(name.clone());
        self.tell(desk, &format!("dismiss {name}, if it is listed"));
        for row in rows.iter().filter(|row| row.name() == name) {
            let command =
                format!("decide {}/{} accepted-risk -m Fine --as person", row.run, row.finding);
            if self.review(desk, &command, &[0])?.is_some() {
                self.memory.dismissed.insert(name.clone());
                self.memory.interrupted.remove(&name);
            }
        }
        Ok(())
    }

    /// Commits on an old state of main, and comes back.
    pub fn backport(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        self.fetch(desk)?;
        let old = self.rng.choice(&self.releases).unwrap().clone();
        let former = self.branch_off(desk, "backport", old);
        self.commit(desk)?;
        self.verify(desk)?;
        self.switch(desk, former);
        Ok(())
    }

    pub fn start_branch(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        self.fetch(desk)?;
        self.branch_off(desk, "work", self.main());
        // Some people keep their own main up to date, and some let it lag.
        if self.rng.u8(..4) > 0 {
            desk.shell.git("branch -q -f main origin/main");
        }
        Ok(())
    }

    /// Stacks a branch on this one. In a stack, works on the lower branch instead.
    pub fn stack(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        if desk.branch.parent.is_some() {
            let step = self.pick::<Step>(&[Self::commit, Self::amend, Self::dismiss]);
            return self.on_parent(desk, step);
        }
        if desk.branch.is_empty() {
            self.commit(desk)?;
        }
        self.verify(desk)?;
        self.hand_on(&desk.branch.tip.code);
        let parent = self.branch_off(desk, "stacked", desk.branch.tip.clone());
        desk.shell.git(&format!("branch -q --set-upstream-to {}", parent.name));
        desk.branch.parent = Some(Box::new(parent));
        self.commit(desk)
    }

    fn on_parent(&mut self, desk: &mut Desk, step: Step) -> Result<(), Stop> {
        let parent = desk.branch.parent.take().unwrap();
        let child = self.switch(desk, *parent);
        step(self, desk)?;
        self.verify(desk)?;
        self.hand_on(&desk.branch.tip.code);
        let parent = self.switch(desk, child);
        let onto = parent.tip.clone();
        desk.branch.parent = Some(Box::new(parent));
        self.restack(desk, onto)
    }

    /// Moves the branch's own commits onto another base, or abandons it over a conflict.
    pub fn restack(&mut self, desk: &mut Desk, onto: Commit) -> Result<(), Stop> {
        let command = format!("rebase --onto {:.8} {:.8}", onto.id, desk.branch.base.id);
        if self.rewrite(desk, &command, Some(onto))? { Ok(()) } else { self.start_branch(desk) }
    }

    /// Removes the linked work tree, and checks its branch out in a new one.
    pub fn replace_work_tree(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        if !desk.shell.folder.ends_with("repo") {
            let (old, new) = (desk.shell.folder.clone(), self.author.name("linked"));
            desk.shell.folder.set_file_name("repo");
            desk.shell.git(&format!("worktree remove '{}'", old.display()));
            desk.shell.git(&format!("worktree add -q ../{new} {}", desk.branch.name));
            desk.shell.folder.set_file_name(new);
            self.tell(desk, "move to a new work tree");
        }
        Ok(())
    }

    /// Starts a branch, and gives back the one that was left.
    fn branch_off(&mut self, desk: &mut Desk, stem: &str, base: Commit) -> Branch {
        let name = self.author.name(stem);
        desk.shell.git(&format!("switch -q -c {name} {}", base.id));
        let former = mem::replace(&mut desk.branch, Branch::new(name, base));
        self.tell(desk, &format!("start at {:.8}", desk.branch.base.id));
        former
    }

    /// Goes to a branch, and gives back the one that was left.
    pub fn switch(&mut self, desk: &mut Desk, branch: Branch) -> Branch {
        desk.shell.git(&format!("switch -q {}", branch.name));
        let former = mem::replace(&mut desk.branch, branch);
        self.tell(desk, "switch here");
        former
    }

    /// Runs a git command that may meet a conflict, and says whether it went through.
    pub fn rewrite(
        &mut self,
        desk: &mut Desk,
        command: &str,
        base: Option<Commit>,
    ) -> Result<bool, Stop> {
        if !desk.shell.attempt(command) {
            self.tell(desk, &format!("give up git {command}"));
            return Ok(false);
        }
        if let Some(base) = base.filter(|base| base.id != desk.branch.base.id) {
            (desk.branch.base, desk.branch.imported) = (base, Imported::Neither);
        }
        self.moved(desk, &format!("git {command}")).map(|()| true)
    }

    /// Takes note of a new HEAD, and lets the hooks' reviews end.
    fn moved(&mut self, desk: &mut Desk, what: &str) -> Result<(), Stop> {
        let tip = Commit::head(&desk.shell);
        self.tell(desk, &format!("{what} -> {:.8}", tip.id));
        self.memory.interrupted.extend(desk.branch.tip.code.beyond(&tip.code));
        desk.branch.brought.extend(tip.code.beyond(&desk.branch.base.code));
        // Git need not call a hook when it only goes to a commit that was there.
        let is_new = self.tips.insert(tip.id.clone());
        (desk.branch.tip, desk.branch.hooked) = (tip, None);
        if self.has_hooks {
            desk.branch.hooked = is_new.then(|| self.setup_at(desk));
            self.review(desk, "wait", &[0, 3])?;
        }
        Ok(())
    }
}

/// The commits since the base, or none if there is a merge among them.
pub fn own_commits(desk: &Desk) -> Vec<String> {
    let lines = desk.shell.git(&format!("rev-list --parents {}..HEAD", desk.branch.base.id));
    let commits = lines.lines().map(|line| line.split(' ').collect_tuple());
    let commits = commits.map(|ids| ids.map(|(id, _parent)| format!("{id:.8}")));
    commits.collect::<Option<_>>().unwrap_or_default()
}
