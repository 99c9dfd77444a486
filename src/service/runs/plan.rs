//! What an order comes to, given the runs that have ended and those that have started.

use anyhow::Result;

use super::keys::changes_between;
use super::lines::{Ground, line_between};
use super::witnesses::{CoveringRuns, Whose};
use crate::model::{Key, RepoPath, Run, RunId, Snapshot};
use crate::rules::runs::{Evidence, Line, Pause, Reach, Reuse};
use crate::runner::{Goal, Order, ReviewerState};
use crate::workspace::Workspace;

pub enum Plan {
    /// A hook has nothing to add.
    Idle,
    /// The order's run starts from `base`. `None` is the whole tree.
    Run { base: Option<Snapshot>, work: Work },
}

pub enum Work {
    Review,
    /// Nothing has changed, but for files that the reviewer does not read.
    Nothing {
        excluded: Vec<RepoPath>,
    },
    /// `key` is the diff or patch key that matched. `None` is the snapshot key.
    Duplicate {
        originals: Vec<RunId>,
        key: Option<Key>,
    },
}

/// Decides whether an order needs a reviewer, and for what. It writes nothing.
pub fn plan(ws: &Workspace, order: &Order, book: &ReviewerState, started: &[Run]) -> Result<Plan> {
    Planner { ws, order, book, started }.plan()
}

struct Planner<'a> {
    ws: &'a Workspace,
    order: &'a Order,
    book: &'a ReviewerState,
    started: &'a [Run],
}

impl Planner<'_> {
    fn plan(&self) -> Result<Plan> {
        let order = self.order;
        let line = self.line()?;
        if line.steps.is_empty() {
            return match order.is_from_hook() {
                true => Ok(Plan::Idle),
                false => Ok(nothing_to_review(Some(order.head))),
            };
        }
        let (reuse, next_base) = self.coverage(&line)?;
        // A range that the user named is reviewed as one change, even if its start is covered.
        let base = match (&order.goal, &reuse) {
            (Goal::Range(_) | Goal::Tree, _) => line.floor,
            (_, Some(reuse)) => reuse.base,
            (_, None) => next_base,
        };
        if order.force {
            return self.review(base);
        }
        let here = self.runs_of_this_code()?;
        let has_row = here.iter().any(|run| run.scope.head == order.head);
        match (reuse, self.setback(&here)) {
            (Some(_), _) if order.is_from_hook() && has_row => Ok(Plan::Idle),
            (Some(reuse), _) if reuse.originals.is_empty() => Ok(nothing_to_review(reuse.base)),
            (Some(reuse), _) => Ok(duplicate(reuse.base, reuse.originals, reuse.key)),
            (None, Some(_)) if order.is_from_hook() => Ok(Plan::Idle),
            (None, Some(failed)) if failed.scope.base == base && self.overlaps(failed) => {
                Ok(duplicate(base, vec![failed.id], None))
            }
            (None, _) => self.review(base),
        }
    }

    fn line(&self) -> Result<Line> {
        let (repo, head) = (&self.ws.repo, self.order.head);
        match &self.order.goal {
            Goal::Unreviewed { branch } => {
                let ground = Ground::of(repo, head.commit, branch.as_deref())?;
                match self.order.is_from_hook() {
                    true => ground.own_line(self.book),
                    false => ground.line_to_answer_for(self.book),
                }
            }
            Goal::Range(base) if head.dirty => Ok(Line::direct(Some(repo.snapshot(*base)?), head)),
            Goal::Since(base) | Goal::Range(base) => line_between(repo, *base, head.commit),
            Goal::Tree => Ok(Line::direct(None, head)),
        }
    }

    /// The runs that cover the whole line if there are such, and where a review would start.
    fn coverage(&self, line: &Line) -> Result<(Option<Reuse>, Option<Snapshot>)> {
        if self.order.goal == Goal::Tree {
            return Ok((self.whole_tree_review()?, None));
        }
        let whose = Whose::same_policy(&self.order.reviewer);
        let reach_with = |live: &[Run]| -> Result<_> {
            let witnesses = CoveringRuns::new(self.ws, whose, live);
            let reach = Reach::of(line, &witnesses)?;
            Ok((reach.is_complete().then(|| reach.reuse()).transpose()?, reach.next_base()))
        };
        // A run that has completed is a better original than one that may still fail.
        match reach_with(&[])? {
            (None, _) if self.started.iter().any(|run| whose.includes(run)) => {
                reach_with(self.started)
            }
            settled => Ok(settled),
        }
    }

    /// Reviews of single changes do not add up to one of the whole tree.
    fn whole_tree_review(&self) -> Result<Option<Reuse>> {
        let witnesses =
            CoveringRuns::new(self.ws, Whose::same_policy(&self.order.reviewer), self.started);
        let whole =
            witnesses.at_tree(self.order.head.tree)?.into_iter().find(|it| it.base.is_none());
        Ok(whole.map(|witness| Reuse { base: None, originals: witness.runs, key: None }))
    }

    fn runs_of_this_code(&self) -> Result<Vec<Run>> {
        let (reviewer, tree) = (&self.order.reviewer, self.order.head.tree);
        let mut runs = self.ws.ledger()?.runs_at_tree(&reviewer.name, tree)?;
        runs.extend(self.started.iter().cloned());
        runs.retain(|run| {
            run.scope.head.tree == tree && Whose::same_policy(reviewer).includes(run)
        });
        Ok(runs)
    }

    /// The latest run that ended in a way that trying again by itself would only repeat.
    fn setback<'r>(&self, runs: &'r [Run]) -> Option<&'r Run> {
        let ended = runs.iter().filter(|run| self.started.iter().all(|live| live.id != run.id));
        let short =
            ended.filter(|run| Pause::after(&run.ending, &self.order.reviewer) != Pause::Nothing);
        short.max_by_key(|run| run.started)
    }

    /// Whether the order was made while `run` was under way. It then shares that run's fate.
    fn overlaps(&self, run: &Run) -> bool {
        let since_start = self.order.asked.duration_since(run.started).as_millis();
        since_start < run.milliseconds.into()
    }

    fn review(&self, base: Option<Snapshot>) -> Result<Plan> {
        let Some(from) = base else { return Ok(Plan::Run { base, work: Work::Review }) };
        let changes = changes_between(&self.ws.repo, from, self.order.head)?;
        let work = match changes.iter().any(|change| self.order.reviewer.wants(&change.path)) {
            true => Work::Review,
            false => Work::Nothing { excluded: changes.into_iter().map(|it| it.path).collect() },
        };
        Ok(Plan::Run { base, work })
    }
}

fn nothing_to_review(base: Option<Snapshot>) -> Plan {
    Plan::Run { base, work: Work::Nothing { excluded: Vec::new() } }
}

fn duplicate(base: Option<Snapshot>, originals: Vec<RunId>, key: Option<Key>) -> Plan {
    Plan::Run { base, work: Work::Duplicate { originals, key } }
}
