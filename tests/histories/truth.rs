//! What the list and the gate must say, and how an answer departs from it. No I/O.

use std::collections::BTreeMap;

use clap::ValueEnum;
use itertools::Itertools;
use serde::Deserialize;

use crate::code::{Code, Defect, Names, Reviewer, name_in};
use crate::reviewers::Setup;

/// The README says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Fault {
    FalsePass,
    FalseBlock,
    Missing,
    Stale,
    Unreported,
    Doubled,
    Misplaced,
    DecisionLost,
    WrongOwner,
    WaiverUnseen,
    IdChanged,
    Error,
}

/// One element of `findings --json`.
#[derive(Clone, Deserialize)]
pub struct Row {
    pub thread: String,
    pub run: String,
    pub finding: String,
    pub reviewer: Reviewer,
    pub state: String,
    pub title: String,
    pub path: Option<String>,
    pub line: Option<usize>,
    pub own: Option<bool>,
}

impl Row {
    /// A title that names no defect stands for itself, and is in no code.
    pub fn name(&self) -> &str {
        name_in(&self.title).unwrap_or(&self.title)
    }
}

pub struct Answer {
    pub rows: Vec<Row>,
    /// `None` if the gate was not asked, or gave no verdict.
    pub blocked: Option<bool>,
    /// The titles of the gate's blockers.
    pub blockers: String,
    /// The defects whose threads the gate lists as waivers.
    pub waived: Names,
}

/// What has happened to defects so far, in any clone.
#[derive(Default)]
pub struct Memory {
    /// The model has reported them.
    pub reported: Names,
    /// They left their branch unreported, so a later report binds no other branch.
    pub overlooked: Names,
    /// The model reviewed code without their threads, which were still on their way.
    pub late: Names,
    /// The model first saw them in a trial merge, which binds only later trial merges.
    pub seen_on_trial: Names,
    pub dismissed: Names,
    /// Their code has been away, so a dismissal may have lapsed.
    pub interrupted: Names,
}

/// The commits for which the audit's report has been imported.
#[derive(Clone, Copy, PartialEq)]
pub enum Imported {
    Neither,
    Head,
    HeadAndBase,
}

#[derive(Clone, Copy, PartialEq)]
enum Listing {
    Required,
    Optional,
    Dismissed,
    /// The linter, as it is set up here, does not report it.
    Unreported,
}

pub struct Truth<'a> {
    pub head: &'a Code,
    /// `None` on the default branch.
    pub base: Option<&'a Code>,
    /// Every defect that any state of this change has brought.
    pub brought: &'a Names,
    pub setup: Setup,
    /// The linters of other machines, whose findings a developer may be shown too.
    pub other_setups: Vec<Setup>,
    pub imported: Imported,
    pub is_flaky: bool,
    /// Defects whose reviews and decisions need not have come here.
    pub unsynced: Names,
    pub memory: &'a Memory,
}

impl Truth<'_> {
    fn listing(&self, name: &str, defect: &Defect) -> Listing {
        let (kind, memory, is_synced) = (defect.kind, self.memory, !self.unsynced.contains(name));
        let is_known = match kind.reviewer {
            Reviewer::Lint if self.setup.reports(kind) => true,
            Reviewer::Lint if self.other_setups.iter().any(|it| it.reports(kind)) => false,
            Reviewer::Lint => return Listing::Unreported,
            Reviewer::Model => {
                is_synced && memory.reported.contains(name) && !memory.overlooked.contains(name)
            }
            Reviewer::Audit => {
                self.imported != Imported::Neither || self.own(name, defect) == Some(true)
            }
        };
        match (is_known, memory.dismissed.contains(name)) {
            (true, false) => Listing::Required,
            (true, true) if is_synced && !memory.interrupted.contains(name) => Listing::Dismissed,
            _ => Listing::Optional,
        }
    }

    /// Whether the change brought the defect. `None` if the reviews cannot show it.
    fn own(&self, name: &str, defect: &Defect) -> Option<bool> {
        let base = self.base?;
        let is_new = !base.defects.contains_key(name);
        let can_tell = match defect.kind.reviewer {
            Reviewer::Lint => self.setup.reports(defect.kind),
            Reviewer::Model => is_new || !self.base_may_lack(name),
            Reviewer::Audit if self.imported == Imported::HeadAndBase => true,
            // Only the lines can be judged: one that the change wrote, or a file that it left alone.
            Reviewer::Audit if is_new => defect.kind.mended.is_some(),
            // A branch that takes a defect out and puts it back may be held to account for it.
            Reviewer::Audit if self.memory.interrupted.contains(name) => false,
            Reviewer::Audit => base.files.values().contains(&self.head.files[&defect.path]),
        };
        can_tell.then_some(is_new)
    }

    /// An old defect whose thread the base may lack, and so need not excuse.
    fn base_may_lack(&self, name: &str) -> bool {
        self.memory.overlooked.contains(name) || self.memory.late.contains(name)
    }

    /// A row for which no reviewer gave the evidence that would settle it.
    fn is_fair_doubt(&self, row: &Row) -> bool {
        let (name, is_uncertain) = (row.name(), row.state == "uncertain");
        let is_gone = !self.head.defects.contains_key(name);
        match row.reviewer {
            Reviewer::Lint => false,
            Reviewer::Model => is_uncertain && (self.is_flaky || self.memory.late.contains(name)),
            Reviewer::Audit if self.imported == Imported::Neither => is_gone,
            Reviewer::Audit => is_gone && is_uncertain && name.starts_with("option"),
        }
    }

    /// The change's would-be blockers that a dismissal has taken off the list.
    fn waivers(&self) -> Vec<&String> {
        let defects =
            self.head.defects.iter().filter(|(name, it)| self.own(name, it) == Some(true));
        defects
            .filter(|(name, it)| self.listing(name, it) == Listing::Dismissed)
            .map(|it| it.0)
            .collect()
    }

    /// The first departure of each kind.
    pub fn faults(&self, answer: &Answer) -> BTreeMap<Fault, String> {
        let mut faults = BTreeMap::new();
        let mut note = |fault, what| _ = faults.entry(fault).or_insert(what);
        let (doubts, rows): (Vec<_>, Vec<_>) =
            answer.rows.iter().partition(|it| self.is_fair_doubt(it));
        for row in rows.iter().filter(|row| !self.head.defects.contains_key(row.name())) {
            note(Fault::Stale, format!("{} is gone, and is {}", row.name(), row.state));
        }
        let mut may_block = doubts.iter().map(|row| row.name()).any(|name| {
            self.brought.contains(name)
                || self.head.defects.contains_key(name)
                || self.base_may_lack(name)
        });
        for (name, defect) in &self.head.defects {
            let (listing, own) = (self.listing(name, defect), self.own(name, defect));
            let rows = rows.iter().filter(|row| row.name() == name).collect_vec();
            let label = format!("{name} ({})", defect.kind.rule);
            let is_live =
                listing == Listing::Required || listing == Listing::Optional && !rows.is_empty();
            may_block |= is_live && own != Some(false);
            if is_live && own == Some(true) && answer.blocked == Some(false) {
                note(Fault::FalsePass, format!("the change brings {label}"));
            }
            match (listing, &rows[..]) {
                (Listing::Required, []) if !doubts.iter().any(|row| row.name() == name) => {
                    note(Fault::Missing, format!("{label} is in the code, and not on the list"));
                }
                (_, []) => {}
                (Listing::Dismissed, [row, ..]) => {
                    note(
                        Fault::DecisionLost,
                        format!("{label} was dismissed, and is {}", row.state),
                    );
                }
                (Listing::Unreported, [row, ..]) => {
                    note(
                        Fault::Unreported,
                        format!("{label} has no rule here, and is {}", row.state),
                    );
                }
                (_, [row]) => {
                    let Defect { path, line, .. } = defect;
                    if (row.path.as_ref(), row.line) != (Some(path), Some(*line)) {
                        let said =
                            (row.path.as_deref().unwrap_or("nowhere"), row.line.unwrap_or(0));
                        note(
                            Fault::Misplaced,
                            format!("{label} is at {path}:{line}, not {}:{}", said.0, said.1),
                        );
                    }
                    if own.is_some() && row.own != own {
                        note(
                            Fault::WrongOwner,
                            format!("`own` of {label} is {:?}, not {own:?}", row.own),
                        );
                    }
                }
                _ => note(Fault::Doubled, format!("{label} is listed {} times", rows.len())),
            }
        }
        if answer.blocked == Some(true) && !may_block {
            note(
                Fault::FalseBlock,
                format!("nothing may block, but this does: {}", answer.blockers),
            );
        }
        for name in self.waivers().into_iter().filter(|it| !answer.waived.contains(*it)) {
            if answer.blocked.is_some() && !answer.rows.iter().any(|row| row.name() == name) {
                note(Fault::WaiverUnseen, format!("{name} was dismissed, and is not in `waivers`"));
            }
        }
        faults
    }
}

/// A defect that is on both lists, and has kept none of its threads' ids.
pub fn renumbered<'a>(before: &'a [Row], after: &[Row]) -> Option<&'a str> {
    before.iter().map(Row::name).find(|name| {
        let now = after.iter().filter(|row| row.name() == *name).collect_vec();
        !now.is_empty() && !now.iter().any(|row| before.iter().any(|old| old.thread == row.thread))
    })
}
