//! Gathers the facts from which `rules::schedule` says what a request needs.

use anyhow::Result;

use super::job::{Goal, JobRequest};
use super::reviewer_state::ReviewerState;
use crate::history::{CoveringRuns, LiveRun, References, Whose, commits, keys};
use crate::model::{Run, Snapshot};
use crate::rules::schedule::{self, Line, PastRuns, Pause, Plan, Reach, Reuse, Setback, Situation};
use crate::workspace::Workspace;

/// It writes nothing. `live` are the runs that have started and not ended.
pub fn plan(
    ws: &Workspace,
    request: &JobRequest,
    state: &ReviewerState,
    live: &[LiveRun],
) -> Result<Plan> {
    let planner = Planner { ws, request, whose: request.whose(ws)?, live };
    let line = planner.line(state)?;
    if line.steps.is_empty() {
        return Ok(if request.is_from_hook() {
            Plan::Idle
        } else {
            Plan::Nothing { base: Some(request.change.head) }
        });
    }
    match schedule::plan(planner.situation(&line)?) {
        Plan::Review { base } if !planner.has_files_to_read(base)? => Ok(Plan::Nothing { base }),
        plan => Ok(plan),
    }
}

struct Planner<'a> {
    ws: &'a Workspace,
    request: &'a JobRequest,
    whose: Whose,
    live: &'a [LiveRun],
}

impl Planner<'_> {
    fn line(&self, state: &ReviewerState) -> Result<Line> {
        let (ws, change) = (self.ws, &self.request.change);
        match self.request.goal {
            Goal::Unreviewed if self.request.is_from_hook() => {
                commits::line_made_here(ws, change, state.floors(change))
            }
            Goal::Unreviewed => commits::line_to_review(ws, change, state.floors(change)),
            Goal::Range(base) if change.head.dirty => {
                Ok(Line::direct(Some(ws.repo.snapshot(base)?), change.head))
            }
            Goal::Range(base) => commits::line_between(&ws.repo, base, change.head.commit),
            Goal::Tree => Ok(Line::direct(None, change.head)),
        }
    }

    fn situation(&self, line: &Line) -> Result<Situation> {
        let JobRequest { goal, change, trigger, force, .. } = self.request;
        let (reuse, next_base) = self.coverage(line)?;
        // A range that the user named is reviewed as one change, even if its start is covered.
        let base = match (goal, &reuse) {
            (Goal::Range(_) | Goal::Tree, _) => line.floor,
            (Goal::Unreviewed, Some(reuse)) => reuse.base,
            (Goal::Unreviewed, None) => next_base,
        };
        if *force {
            return Ok(Situation {
                trigger: *trigger,
                base,
                reuse: None,
                has_run: false,
                setback: None,
            });
        }
        let here = self.whose.runs_at_tree(self.ws, change.head.tree)?;
        let live = self.live.iter().map(|it| &it.run).filter(|run| self.whose.includes(run));
        let has_run = here
            .iter()
            .map(|run| run.scope.head)
            .chain(live.map(|run| run.scope.head))
            .any(|head| head == change.head);
        if reuse.is_some() && self.must_run_again(&here)? {
            return Ok(Situation {
                trigger: *trigger,
                base: line.floor,
                reuse: None,
                has_run,
                setback: None,
            });
        }
        Ok(Situation {
            trigger: *trigger,
            base,
            reuse,
            has_run,
            setback: self.setback(&here, base),
        })
    }

    /// The runs that cover the whole line if there are such, and where a review would start.
    fn coverage(&self, line: &Line) -> Result<(Option<Reuse>, Option<Snapshot>)> {
        if self.request.goal == Goal::Tree {
            // Reviews of single changes do not add up to one of the whole tree.
            let here = CoveringRuns::new(self.ws, &self.whose, self.live)
                .at_tree(self.request.change.head.tree)?;
            let whole = here.into_iter().find(|it| it.base.is_none());
            return Ok((whole.map(|it| Reuse { base: None, originals: it.runs, key: None }), None));
        }
        let reach_with = |live: &[LiveRun]| -> Result<_> {
            let runs = CoveringRuns::new(self.ws, &self.whose, live);
            let reach = Reach::of(line, &runs)?;
            Ok((reach.is_complete().then(|| reach.reuse()).transpose()?, reach.next_base()))
        };
        // A run that has completed is a better original than one that may still fail.
        match reach_with(&[])? {
            (None, _) if self.live.iter().any(|it| self.whose.includes(&it.run)) => {
                reach_with(self.live)
            }
            settled => Ok(settled),
        }
    }

    /// A linter's finished run will not do if another version has replaced its list, or if nothing
    /// tells which of its findings the base had.
    fn must_run_again(&self, here: &[Run]) -> Result<bool> {
        let JobRequest { change, trigger, .. } = self.request;
        let needs_base = !self.request.is_from_hook() && here.iter().any(|run| run.findings > 0);
        Ok(needs_base && References::new(self.ws, &self.whose, change, *trigger).lacks_base()?
            || !here.is_empty() && self.whose.is_overruled(self.ws, change)?)
    }

    fn setback(&self, here: &[Run], base: Option<Snapshot>) -> Option<Setback> {
        let short = here
            .iter()
            .filter(|run| Pause::after(&run.ending, &self.request.reviewer) != Pause::Nothing);
        let run = short.max_by_key(|run| run.started)?;
        let since_start = self.request.asked.duration_since(run.started).as_millis();
        Some(Setback {
            run: run.id,
            is_shared: run.scope.base == base && since_start < run.milliseconds.into(),
        })
    }

    fn has_files_to_read(&self, base: Option<Snapshot>) -> Result<bool> {
        let Some(base) = base else { return Ok(true) };
        let changes = keys::changes_between(&self.ws.repo, base, self.request.change.head)?;
        Ok(changes.iter().any(|change| self.request.reviewer.wants(&change.path)))
    }
}
