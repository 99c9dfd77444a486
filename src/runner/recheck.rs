//! Puts doubtful threads to their judges, within the budget and outside the ledger's lock.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::checkouts::Checkout;
use super::job::JobRequest;
use super::monitor::Monitor;
use super::queue::Queue;
use super::reviewer_state::ReviewerState;
use super::worker::Worker;
use super::{files, log};
use crate::history::{self, Questions, Rechecking, Said, Wanted, known_answers};
use crate::model::{
    CancelReason, Change, JudgeAnswer, JudgeVerdict, ListedThread, Program, Question,
    RecheckedThread, Reviewer, ReviewerName, RunId, Scope, Usage,
};
use crate::reviewers::{self, ChangeContext, End, Request, Watch};
use crate::workspace::Workspace;

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Rechecked {
    pub answers: Vec<RecheckedThread>,
    /// How often a judge was started.
    pub calls: usize,
    pub usage: Usage,
    /// How many questions went to nobody, since `judge` is not set or excludes their files.
    pub without_judge: usize,
    /// Why a judge did not answer.
    pub failures: Vec<String>,
}

pub struct RecheckJob<'a> {
    pub ws: &'a Workspace,
    /// The work tree in which the judges are installed.
    pub home: &'a Workspace,
    pub change: &'a Change,
    pub wanted: Wanted,
    /// For each judge.
    pub most_calls: usize,
    pub should_stop: &'a (dyn Fn() -> Option<CancelReason> + Sync),
}

/// A question, and the position of the reviewer whose thread it is about.
type Pending<'a> = (usize, &'a Question);

impl RecheckJob<'_> {
    /// Each reviewer comes with its judge.
    pub fn perform(&self, reviewers: Vec<(ReviewerName, Option<&Reviewer>)>) -> Result<Rechecked> {
        // Two workers of one clone would pay for the same question.
        let turn = files::open_lock(&self.ws.repo.state_dir().join("recheck.lock"))?;
        turn.lock()?;
        self.ws.ledger()?.refresh()?;
        let (mut report, mut by_judge) = (Rechecked::default(), BTreeMap::new());
        for (reviewer, judge) in reviewers {
            let rechecking =
                Rechecking { ws: self.ws, change: self.change, reviewer, wanted: &self.wanted };
            let mut found = rechecking.questions(judge.map(|it| &it.name))?;
            let may_see =
                |it: &Question| judge.is_some_and(|judge| it.paths().all(|path| judge.wants(path)));
            for question in &mut found.questions {
                question.related.retain(|it| judge.is_some_and(|judge| judge.wants(&it.path)));
            }
            report.without_judge += found.questions.extract_if(.., |it| !may_see(it)).count();
            if let Some(judge) = judge.filter(|_| !found.questions.is_empty()) {
                by_judge
                    .entry(&judge.name)
                    .or_insert((judge, Vec::new()))
                    .1
                    .push((rechecking, found));
            }
        }
        for (judge, work) in by_judge.into_values() {
            self.put_to(judge, &work, &mut report)?;
        }
        Ok(report)
    }

    fn put_to(
        &self,
        judge: &Reviewer,
        work: &[(Rechecking, Questions)],
        report: &mut Rechecked,
    ) -> Result<()> {
        let mut pending = Vec::new();
        for (at, (rechecking, Questions { questions, .. })) in work.iter().enumerate() {
            let known = known_answers(self.ws, &judge.name, questions.iter().map(|it| it.key))?;
            let kept = questions.iter().filter_map(|it| Some((it, *known.get(&it.key)?)));
            let (unsure, kept): (Vec<_>, Vec<_>) =
                kept.partition(|it| it.1 == JudgeVerdict::Unsure);
            report.answers.extend(
                unsure.iter().filter_map(|it| RecheckedThread::reused(it.0, &judge.name, it.1)),
            );
            if !kept.is_empty() {
                report.answers.extend(rechecking.store(&judge.name, &Said::Before(kept))?);
            }
            pending.extend(
                questions.iter().filter(|it| !known.contains_key(&it.key)).map(|it| (at, it)),
            );
        }
        for batch in batches(judge, &pending)?.into_iter().take(self.most_calls) {
            let questions = batch.iter().map(|it| it.1.clone()).collect_vec();
            let is_asked = |it: &&ListedThread| {
                questions.iter().flat_map(|it| &it.findings).any(|asked| asked.thread == it.thread)
            };
            let threads =
                work.iter().flat_map(|it| &it.1.threads).filter(is_asked).cloned().collect_vec();
            let (answers, mut usage) = match self.call(judge, &questions, &threads, report)? {
                Ok(answered) => answered,
                Err(cause) => {
                    report.failures.push(format!("{}: {cause}", judge.name));
                    break;
                }
            };
            // A question that it passed over is paid for too, and counts as `unsure`.
            let answer_to = |question: &Question| {
                let own = answers.iter().filter(|it| question.is_called(&it.question));
                own.max_by_key(|it| it.verdict).cloned().unwrap_or_default()
            };
            for (at, own) in &batch.iter().chunk_by(|it| it.0) {
                let answers = own.map(|it| (it.1, answer_to(it.1))).collect();
                let said = Said::Now { answers, usage: std::mem::take(&mut usage) };
                report.answers.extend(work[at].0.store(&judge.name, &said)?);
            }
        }
        Ok(())
    }

    /// The inner error is why the judge gave no answer.
    fn call(
        &self,
        judge: &Reviewer,
        questions: &[Question],
        threads: &[ListedThread],
        report: &mut Rechecked,
    ) -> Result<Result<(Vec<JudgeAnswer>, Usage), String>> {
        let (ws, queue, id) = (self.ws, Queue::of(&self.ws.repo), history::keys::random_id()?);
        let spend = ReviewerState::load(ws, &judge.name)?.spent_today(Timestamp::now());
        if let Some(limit) = spend.forbids_start(&judge.budget) {
            return Ok(Err(format!("its budget has {}", limit.shortage())));
        }
        let note_spending =
            |total| ReviewerState::note_spending(ws, &queue, &judge.name, id, total);
        // The call counts before anything is spent, so that no crash can hide it.
        let spend = note_spending(Usage::default())?;
        let (scope, changes) = self.scope(questions, threads)?;
        let checkout = match judge.program {
            Program::Endpoint { .. } => Checkout::temporary()?,
            _ => Checkout::reserve(&ws.repo)?,
        };
        queue.prune_logs()?;
        let request = Request {
            earlier: &[],
            run: id,
            scope: &scope,
            changes: &changes,
            open: threads,
            decided: &[],
            context: &ChangeContext::default(),
            checkout: &checkout.path,
            log: &queue.log_file(id),
        };
        let start = Instant::now();
        let monitor = Monitor {
            queue: &queue,
            lease: None,
            run: id,
            budget: judge.budget,
            patience: Duration::from_secs(judge.inactive_seconds),
            clock: &|| start.elapsed(),
            needless: self.should_stop,
            note_spending: &|total| {
                log::or_note(&ws.repo, "write down what a recheck spent", note_spending(total))
            },
            spend: Some(spend).into(),
            seen: Default::default(),
        };
        let (attempt, answers) =
            reviewers::recheck(&self.home.repo, judge, &request, questions, &monitor);
        monitor.spent(attempt.usage);
        (report.calls, report.usage) = (report.calls + 1, report.usage.plus(attempt.usage));
        Ok(match attempt.end {
            End::Finished | End::NothingToReview => Ok((answers, attempt.usage)),
            End::Failed(cause) => Err(cause),
            End::Stopped(reason) => Err(format!("stopped: {reason}")),
        })
    }

    /// The questions' files, since the earliest of the runs that last reported their threads.
    fn scope(
        &self,
        questions: &[Question],
        threads: &[ListedThread],
    ) -> Result<(Scope, Vec<crate::repo::FileChange>)> {
        let (repo, head) = (&self.ws.repo, self.change.head);
        let runs: Vec<RunId> = threads.iter().map(|it| it.run).unique().collect();
        let runs: Vec<_> =
            runs.into_iter().map(|id| self.ws.ledger()?.run(id)).flatten_ok().try_collect()?;
        let seen = runs
            .iter()
            .filter(|run| repo.has_tree(run.scope.head.tree))
            .min_by_key(|run| run.started);
        let base = seen.map(|run| run.scope.head).or(self.change.base()).unwrap_or(head);
        let paths =
            questions.iter().flat_map(Question::paths).cloned().sorted().dedup().collect_vec();
        let mut changes = repo.changes(Some(base.tree), head.tree)?;
        changes.retain(|change| paths.binary_search(&change.path).is_ok());
        Ok((Scope { base: Some(base), change: self.change.name.clone(), head, paths }, changes))
    }
}

/// A model gets as many questions at a time as fit in `part-bytes`, and a command gets them all.
fn batches<'a>(judge: &Reviewer, pending: &[Pending<'a>]) -> Result<Vec<Vec<Pending<'a>>>> {
    let limit = if judge.program.is_model() { judge.part_bytes } else { usize::MAX };
    let (mut batches, mut room) = (Vec::<Vec<_>>::new(), 0);
    for &(at, question) in pending {
        let size = serde_json::to_string(question)?.len();
        match batches.last_mut().filter(|_| size <= room) {
            Some(batch) => batch.push((at, question)),
            None => {
                batches.push(vec![(at, question)]);
                room = limit;
            }
        }
        room = room.saturating_sub(size);
    }
    Ok(batches)
}

/// The second look that follows a run: at its reviewer's threads, and at those of imports and people,
/// which have no runs of their own. `confirmed` are the threads that the run has just called present.
pub fn after_run(worker: &Worker, request: &JobRequest, confirmed: Vec<String>) -> Result<()> {
    let (ws, change, reviewer) = (worker.ws, &request.change, &request.reviewer);
    let is_paused =
        |it: &Reviewer| ReviewerState::load(ws, &it.name).map(|it| it.paused_by.is_some());
    let judge =
        request.judge.as_deref().map(|it| is_paused(it).map(|paused| (!paused).then_some(it)));
    let judge = judge.transpose()?.flatten();
    let own = reviewer.program.is_model().then_some(reviewer).or(judge);
    // A fix loop accounts only for its runs.
    if own.is_none() || reviewer.allowance != Default::default() {
        return Ok(());
    }
    let tip = ws.repo.tip_of_change(change)?;
    if tip.is_some_and(|tip| tip != change.head.commit) {
        return Ok(());
    }
    let (settings, name) = (worker.home.settings()?, ws.names()?.current(&reviewer.name).clone());
    let mut others = history::predecessors(ws, change)?.into_keys().collect_vec();
    others.retain(|it| {
        judge.is_some() && *it != name && settings.all().all(|known| known.name != *it)
    });
    let reviewers = others.into_iter().map(|it| (it, judge)).chain([(name, own)]).collect();
    let should_stop = &|| worker.queue.stop_request(worker.id).map(|_| CancelReason::UserStop);
    let wanted = Wanted::InDoubt { except: confirmed };
    let job = RecheckJob { ws, home: worker.home, change, wanted, most_calls: 1, should_stop };
    let failures = job.perform(reviewers)?.failures;
    anyhow::ensure!(failures.is_empty(), "{}", failures.join("; "));
    Ok(())
}
