//! Has a branch reviewed, asks for the list and the gate, and holds them to the truth.

use std::fs;

use itertools::Itertools;

use crate::code::{Code, Names, Reviewer};
use crate::plan::Feature;
use crate::reviewers::{self, JOURNAL, Setup};
use crate::team::{Commit, Desk, Stop, Team};
use crate::truth::{Answer, Fault, Imported, Row, Truth};

impl Team {
    /// Reviews the branch unless a hook has, checks it, and gives its list.
    pub fn verify(&mut self, desk: &mut Desk) -> Result<Vec<Row>, Stop> {
        if desk.branch.is_empty() {
            return Ok(Vec::new());
        }
        if self.plan.has(Feature::Imports) {
            self.import(desk)?;
        }
        // After a sync the list may be that of the job's linter, and `check` then asks for a run.
        let setup = self.setup_at(desk);
        if desk.branch.hooked == Some(setup) && setup.version == self.setup.version {
            self.tell(desk, "git review check");
        } else {
            self.tell(desk, "git review run, and check");
            self.review(desk, "run", &[0])?;
        }
        self.compare(desk, Some("check"))
    }

    /// Imports the audit of HEAD, and now and then the base's, before or after it.
    fn import(&mut self, desk: &mut Desk) -> Result<(), Stop> {
        let mut commits = vec![&desk.branch.tip];
        let mut imported = desk.branch.imported;
        if imported != Imported::HeadAndBase {
            imported = self.pick(&[Imported::Head, Imported::Head, Imported::HeadAndBase]);
            if imported == Imported::HeadAndBase {
                commits.insert(self.rng.usize(..2), &desk.branch.base);
            }
        }
        for Commit { id, code } in commits {
            fs::write(desk.shell.home.join("audit.sarif"), reviewers::audit(code).to_string())
                .unwrap();
            self.tell(desk, &format!("import the audit of {id:.8}"));
            self.review(desk, &format!("import ../audit.sarif --commit {id}"), &[0])?;
        }
        desk.branch.imported = imported;
        Ok(())
    }

    /// Notes the faults of the list and of `gate`, which is `None` on main. Gives the list.
    pub fn compare(&mut self, desk: &Desk, gate: Option<&str>) -> Result<Vec<Row>, Stop> {
        self.checks += 1;
        let verdict = gate.map(|gate| self.review(desk, gate, &[0, 1])).transpose()?.flatten();
        self.read_journal(desk);
        let (head, base) = (&desk.branch.tip.code, &desk.branch.base.code);
        if !self.plan.has(Feature::Flaky) {
            // This model misses nothing, so what is not in its journal was never shown to it.
            self.memory.reported.extend(head.beyond(base));
        }
        let Some(rows) = self.list(desk, "findings")? else { return Ok(Vec::new()) };
        if gate.is_some() && verdict.is_none() {
            return Ok(rows);
        }
        let waivers = verdict.as_ref().and_then(|(_, json)| json["waivers"].as_array());
        let mut waived = Names::new();
        if let Some(waivers) = waivers.filter(|it| !it.is_empty()) {
            let all = self.list(desk, "findings --all")?.unwrap_or_default();
            let named =
                all.iter().filter(|row| waivers.iter().any(|it| it["thread"] == *row.thread));
            waived.extend(named.map(|row| row.name().to_owned()));
        }
        let (setup, machine) = (self.setup_at(desk), desk.machine.map(|it| &self.machines[it]));
        let everywhere = self.machines.iter().map(|it| it.setup).chain([self.setup]);
        let others = everywhere.filter(|_| machine.is_some() && !self.has_script);
        let mut unsynced = machine.filter(|it| it.lags).map_or(Names::new(), |it| it.news.clone());
        if !desk.branch.is_trial_merge() {
            unsynced.extend(self.memory.seen_on_trial.clone());
        }
        let truth = Truth {
            head,
            base: gate.and(Some(base)),
            brought: &desk.branch.brought,
            setup,
            other_setups: others.map(|other| Setup { version: other.version, ..setup }).collect(),
            imported: desk.branch.imported,
            is_flaky: self.plan.has(Feature::Flaky),
            unsynced,
            memory: &self.memory,
        };
        let blockers = verdict.iter().filter_map(|(_, json)| json["blockers"].as_array()).flatten();
        let blockers = blockers.filter_map(|it| it["title"].as_str()).join("; ");
        let answer = Answer { rows, blocked: verdict.map(|(code, _)| code == 1), blockers, waived };
        for (fault, what) in truth.faults(&answer) {
            self.note(fault, &what)?;
        }
        Ok(answer.rows)
    }

    fn list(&mut self, desk: &Desk, command: &str) -> Result<Option<Vec<Row>>, Stop> {
        let Some((_, json)) = self.review(desk, command, &[0])? else { return Ok(None) };
        match serde_json::from_value(json) {
            Ok(rows) => Ok(Some(rows)),
            Err(error) => self.note(Fault::Error, &format!("`{command}`: {error}")).map(|()| None),
        }
    }

    pub fn setup_at(&self, desk: &Desk) -> Setup {
        desk.machine.map_or(self.setup, |it| self.machines[it].setup)
    }

    /// Counts what the model has said on this machine as reported.
    pub fn read_journal(&mut self, desk: &Desk) {
        let names = self.take_journal(desk);
        self.memory.reported.extend(names);
    }

    /// Empties the model's journal on this machine.
    pub fn take_journal(&self, desk: &Desk) -> Names {
        let path = desk.shell.home.join(JOURNAL);
        let text = if path.exists() { fs::read_to_string(&path).unwrap() } else { String::new() };
        fs::write(path, "").unwrap();
        text.lines().map(String::from).collect()
    }

    /// Notes that other branches will start from this code.
    pub fn hand_on(&mut self, code: &Code) {
        let bound = &self.memory.reported - &self.memory.seen_on_trial;
        for (name, defect) in &code.defects {
            if defect.kind.reviewer == Reviewer::Model && !bound.contains(name) {
                self.memory.overlooked.insert(name.clone());
            }
        }
    }
}
