//! Makes the planned writes. After each round it reads the pull request again and plans anew, which
//! finds a write whose answer was lost, and the doubles of a job beside this one.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde::Serialize;

use super::PullSession;
use super::listing::Listing;
use crate::forge::{self, CommentId, DiffLines, Facts, ForgeError, Marker, NewComment, Write};
use crate::model::{Gate, ReviewerName, ShortHash};

const ROUNDS: usize = 6;
/// GitHub allows 500 in an hour. The next job makes the rest.
const MOST_WRITES: usize = 200;
const ATTEMPTS: usize = 2;
const MOST_FAILURES: usize = 5;
/// How many of a reviewer's latest runs are searched for those of this pull request.
const RUNS_RECALLED: usize = 1000;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Posted {
    /// New comments on lines.
    pub comments: usize,
    /// Those, and replies, edits, resolutions and the summary.
    pub writes: usize,
    /// What could not be written. The next job tries again.
    pub failures: Vec<String>,
}

impl Posted {
    pub fn nothing(why: String) -> Self {
        Self { failures: vec![why], ..Self::default() }
    }
}

#[derive(Default)]
struct Progress {
    posted: Posted,
    /// A write that has been made has no attempt left, even if a slow forge does not show it yet.
    attempts: HashMap<Write, usize>,
    failures: HashMap<Write, String>,
    refused: Vec<ShortHash>,
    may_not_resolve: bool,
}

impl PullSession<'_> {
    pub fn post(&mut self, gate: &Gate) -> Posted {
        let mut progress = Progress::default();
        let ended =
            self.post_in_rounds(gate, &mut progress).err().map(|error| format!("{error:#}"));
        let failures = progress.failures.into_values().sorted().chain(ended).unique().collect();
        Posted { failures, ..progress.posted }
    }

    fn post_in_rounds(&mut self, gate: &Gate, progress: &mut Progress) -> Result<()> {
        let (pull, kind, tip) = (self.pull, self.connection.forge.kind(), self.change.head.commit);
        self.ensure_current()?;
        let Listing { defects, reviewers, .. } = self.listing()?;
        let base = self.change.base().context("the pull request's base is unknown")?;
        let diff = DiffLines::parse(&self.ws.repo.forge_diff(base.commit, tip)?);
        let (present_code, cost_micros) = (self.present_code()?, self.cost(&reviewers)?);
        let has_reviewed =
            |name: &&_| gate.shortfalls.iter().all(|it| it.reviewer.as_ref() != Some(*name));
        let reviewers =
            reviewers.iter().filter(has_reviewed).map(ToString::to_string).collect_vec();
        if !gate.shortfalls.is_empty() {
            // The thread that a command names may come with the review that is missing.
            self.answers.retain(|it| !it.refuses);
        }
        for _ in 0..ROUNDS {
            let mut writes = forge::plan(&Facts {
                kind,
                can_resolve: kind.can_resolve() && !progress.may_not_resolve,
                pull,
                conversation: &self.conversation,
                gate,
                defects: &defects,
                diff: &diff,
                present_code: &present_code,
                refused: &progress.refused,
                answers: &self.answers,
                reviewers: &reviewers,
                cost_micros,
            });
            progress.failures.retain(|write, _| writes.contains(write));
            writes.retain(|it| progress.attempts.get(it).is_none_or(|&made| made < ATTEMPTS));
            if writes.is_empty() {
                return Ok(());
            }
            self.write_all(&writes, progress)?;
            self.conversation = self.connection.read(pull)?;
        }
        bail!("the pull request kept changing while it was written to")
    }

    fn write_all(&self, writes: &[Write], progress: &mut Progress) -> Result<()> {
        let (on_lines, others): (Vec<_>, Vec<_>) =
            writes.iter().partition(|it| matches!(it, Write::OnLine(_)));
        for batch in on_lines.chunks(self.connection.forge.kind().comments_per_call()) {
            self.write_on_lines(batch, progress)?;
        }
        for write in others {
            let result = self.write(write);
            let is_resolution = matches!(write, Write::Resolve(_) | Write::Unresolve(_));
            if is_resolution
                && matches!(
                    result.as_ref().err().and_then(ForgeError::of),
                    Some(ForgeError::Forbidden(_))
                )
            {
                progress.may_not_resolve = true;
                return Ok(());
            }
            // If resolving failed, skip the reply after it, which would say that it worked.
            if !progress.note(&[write], result)? && is_resolution {
                return Ok(());
            }
        }
        Ok(())
    }

    /// One line that the forge does not take spoils a whole batch, and it does not say which.
    fn write_on_lines(&self, batch: &[&Write], progress: &mut Progress) -> Result<()> {
        let new = batch
            .iter()
            .filter_map(|it| if let Write::OnLine(new) = it { Some(new) } else { None });
        let (spots, comments): (Vec<_>, Vec<_>) =
            new.map(|NewComment { spot, comment }| (*spot, comment.clone())).unzip();
        let result = self.connection.forge.comment_on_lines(self.pull, &comments);
        match (result.as_ref().err().and_then(ForgeError::of), batch) {
            (Some(ForgeError::Rejected(_)), [_]) => progress.refused.extend(spots),
            (Some(ForgeError::Rejected(_)), _) => {
                batch
                    .chunks(batch.len().div_ceil(2))
                    .try_for_each(|half| self.write_on_lines(half, progress))?;
            }
            _ => {
                progress.posted.comments +=
                    if progress.note(batch, result)? { batch.len() } else { 0 }
            }
        }
        Ok(())
    }

    pub(super) fn write(&self, write: &Write) -> Result<()> {
        let (forge, pull) = (&self.connection.forge, self.pull);
        let discussion = |first: &CommentId| {
            self.conversation
                .discussions
                .iter()
                .find(|it| it.first.id == *first)
                .context("the discussion has gone")
        };
        match write {
            Write::OnLine(new) => forge.comment_on_lines(pull, std::slice::from_ref(&new.comment)),
            Write::Reply(first, body) => forge.reply(pull, discussion(first)?, body),
            Write::General(body) => forge.comment(pull, body),
            Write::Edit(comment, body) => forge.edit(pull, *comment, body),
            Write::Resolve(first) => forge.set_resolved(pull, discussion(first)?, true),
            Write::Unresolve(first) => forge.set_resolved(pull, discussion(first)?, false),
            Write::Delete(comment) => forge.delete(pull, *comment),
        }
    }

    fn present_code(&self) -> Result<HashSet<ShortHash>> {
        let ours = self
            .conversation
            .discussions
            .iter()
            .filter(|it| matches!(it.first.marker, Some(Marker::Finding { .. })));
        let (repo, mut keys) = (&self.ws.repo, HashSet::new());
        for path in ours.filter_map(|it| Some(&it.position.as_ref()?.path)).unique() {
            let bytes = repo
                .blob_at(self.change.head.tree, path)?
                .map(|blob| repo.text_blob(blob))
                .transpose()?;
            let text = String::from_utf8_lossy(&bytes.flatten().unwrap_or_default()).into_owned();
            keys.extend(
                crate::redact::redact(&text)
                    .lines()
                    .map(|line| forge::code_key(path.as_str(), line)),
            );
        }
        Ok(keys)
    }

    /// What all reviews of the pull request and its branch have cost, as far as they told.
    fn cost(&self, reviewers: &[ReviewerName]) -> Result<Option<u64>> {
        let names = [Some(self.change), self.merge].map(|it| it.and_then(|it| it.name.as_deref()));
        let mut costs = Vec::new();
        for reviewer in reviewers.iter().filter(|it| !it.is_commenter()) {
            let runs = self.ws.ledger()?.runs(Some(reviewer), Some(RUNS_RECALLED))?;
            let is_ours = |name: &str| {
                names.contains(&Some(name)) || name == self.pull.branch && name != self.pull.base
            };
            let ours = runs.iter().filter(|run| run.scope.change.as_deref().is_some_and(is_ours));
            costs.extend(ours.filter_map(|run| run.usage.cost_micros));
        }
        Ok(costs.into_iter().reduce(u64::saturating_add))
    }
}

impl Progress {
    /// Says whether the writes were made. An error means that no more should be tried.
    fn note(&mut self, writes: &[&Write], result: Result<()>) -> Result<bool> {
        let error = match result {
            Ok(()) => None,
            Err(error)
                if matches!(
                    ForgeError::of(&error),
                    Some(ForgeError::BadToken | ForgeError::Limited)
                ) =>
            {
                return Err(error);
            }
            Err(error) => Some(error),
        };
        let may_pass = matches!(error.as_ref().and_then(ForgeError::of), Some(ForgeError::Down(_)));
        for &write in writes {
            *self.attempts.entry(write.clone()).or_default() += if may_pass { 1 } else { ATTEMPTS };
            self.failures.remove(write);
        }
        match &error {
            Some(error) => {
                self.failures.extend(writes.first().map(|&it| (it.clone(), format!("{error:#}"))))
            }
            None => self.posted.writes += writes.len(),
        }
        if self.failures.len() >= MOST_FAILURES {
            bail!("gave up after {MOST_FAILURES} failures");
        } else if self.posted.writes >= MOST_WRITES {
            bail!("stopped after {MOST_WRITES} writes, to stay within the forge's limits");
        }
        Ok(error.is_none())
    }
}
