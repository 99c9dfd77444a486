//! People's and bots' comments become runs: one reviewer for each login.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use super::PullSession;
use crate::forge::{
    self, Answer, Pull, Remark, fetch_commits, is_bot, is_same_login, plain_login, prose,
};
use crate::history::address::findings_of;
use crate::history::{self, Purpose, Tracked, change, keys};
use crate::model::{
    Actor, COMMENTS_TOOL, Change, CommitId, DecisionKind, Ending, FindingId, FindingRef, Key,
    Outcome, Report, Reported, ReviewerKind, ReviewerName, Role, Scope, State, ThreadId, Tool,
    Trigger,
};
use crate::workspace::Workspace;

/// The reasons of the decisions that follow the forge. They are told from others by these words.
pub(super) const RESOLVED: &str = "Resolved on the pull request";
const UNRESOLVED: &str = "Unresolved on the pull request";
const DELETED: &str = "Its comment was deleted";
const OUR_NAME: &str = "git review";

/// The comments that the ledger has. A run's keys are its pull request's, and then one for each of
/// its findings, so they are known even where the text has been purged.
pub(super) struct Imported(HashMap<Key, Vec<Import>>);

pub(super) struct Import {
    finding: FindingRef,
    thread: ThreadId,
    at: Timestamp,
}

fn pull_key(pull: &Pull) -> Key {
    Key::of(["comments on", &pull.number.to_string()])
}

fn remark_key(name: &str) -> Key {
    Key::of(["comment", name])
}

impl Imported {
    pub fn load(ws: &Workspace, pull: &Pull) -> Result<Self> {
        let mut imported = HashMap::<_, Vec<_>>::new();
        for run in ws.ledger()?.runs_with_key(pull_key(pull))? {
            let threads: HashMap<_, _> =
                findings_of(ws, run.id)?.iter().map(|it| (it.seen, it.id())).collect();
            for (&key, ordinal) in run.keys.changes.iter().skip(1).zip(1..) {
                let finding = FindingRef { run: run.id, finding: FindingId::Reported(ordinal) };
                let thread = threads.get(&finding).copied().unwrap_or(finding.thread_id());
                imported.entry(key).or_default().push(Import { finding, thread, at: run.started });
            }
        }
        Ok(Self(imported))
    }

    /// More than one, if two clones read the comment before they synced.
    fn of(&self, name: &str) -> &[Import] {
        self.0.get(&remark_key(name)).map_or(&[], Vec::as_slice)
    }

    pub fn threads_of(&self, name: &str) -> impl Iterator<Item = ThreadId> + use<'_> {
        self.of(name).iter().map(|it| it.thread)
    }
}

impl PullSession<'_> {
    /// Each comment is recorded at the commit that it was made on. A run at the tip then follows it
    /// there, as it would any finding that a model does not repeat.
    pub(super) fn import_remarks(&mut self) -> Result<()> {
        let (ws, tip) = (self.ws, self.change.head);
        let mut remarks = forge::remarks(self.pull, &self.conversation);
        remarks.retain(|it| self.imported.of(&it.name).is_empty());
        for Remark { comment, finding, .. } in &mut remarks {
            // Whoever cannot be asked about counts as an outsider.
            let is_insider =
                comment.is_app || self.connection.may_write(&comment.author).unwrap_or(false);
            finding.comment.iter_mut().for_each(|it| it.outsider = !is_insider);
        }
        let commits = remarks.iter().filter_map(|it| it.commit).unique().collect_vec();
        let fetched = self.fetch(&commits);

        let mut reviewers = BTreeSet::new();
        let mut earlier = history::predecessors(ws, self.change)?;
        earlier.retain(|name, _| name.is_commenter());
        for (reviewer, judgments) in &earlier {
            let latest = judgments
                .iter()
                .filter_map(|it| it.judgment.cause.run())
                .map(|it| ws.ledger()?.run(it));
            let is_imported = latest
                .flatten_ok()
                .process_results(|mut runs| runs.all(|it| it.is_of_comments()))?;
            let is_this_pulls =
                judgments.iter().any(|it| it.judgment.lineage.change == self.change.name);
            reviewers.extend((is_imported && is_this_pulls).then(|| reviewer.clone()));
        }

        let mut by_author = remarks
            .iter()
            .into_group_map_by(|it| ReviewerName::of_commenter(plain_login(&it.comment.author)));
        reviewers.extend(by_author.keys().cloned());
        for reviewer in reviewers {
            let has_seen_tip = !ws.ledger()?.distinct_runs_at_tree(&reviewer, tip.tree)?.is_empty();
            let mut batches: Vec<(CommitId, Vec<Reported>)> = Vec::new();
            let mut at_tip = Vec::new();
            for remark in by_author.remove(&reviewer).unwrap_or_default() {
                let commit =
                    remark.commit.filter(|it| remark.finding.path.is_some() && *it != tip.commit);
                // Nothing leads from a rewritten commit to a tip that has been judged already.
                let leads_here = |it| {
                    anyhow::Ok(
                        fetched.contains(&it)
                            && (!has_seen_tip || ws.repo.is_ancestor(it, tip.commit)?),
                    )
                };
                match commit {
                    None => at_tip.push(remark.finding.clone()),
                    Some(commit) if leads_here(commit)? => {
                        match batches.iter_mut().find(|it| it.0 == commit) {
                            Some((_, batch)) => batch.push(remark.finding.clone()),
                            None => batches.push((commit, vec![remark.finding.clone()])),
                        }
                    }
                    Some(commit) => at_tip.push(self.placed_by_code(remark, commit)?),
                }
            }
            for (commit, findings) in batches {
                let then = Change { head: ws.repo.snapshot(commit)?, ..self.change.clone() };
                let base = self.change.base().map(|it| it.commit.to_string()).unwrap_or_default();
                self.record(&change::with_base(ws, then, &base)?, &reviewer, findings)?;
            }
            if !has_seen_tip || !at_tip.is_empty() {
                self.record(self.change, &reviewer, at_tip)?;
            }
        }
        self.heard.findings += remarks.len();
        self.heard.commits.extend(fetched);
        self.imported = Imported::load(ws, self.pull)?;
        Ok(())
    }

    /// Those that can be had. A forge may have dropped a commit that was force-pushed away.
    fn fetch(&self, commits: &[CommitId]) -> Vec<CommitId> {
        let fetch = |commits: &[CommitId]| {
            fetch_commits(&self.ws.repo, &self.connection.remote, commits).is_ok()
        };
        if fetch(commits) {
            commits.into()
        } else {
            commits.iter().copied().filter(|&it| fetch(&[it])).collect()
        }
    }

    /// Its lines count in another commit, so it goes to where its code is, or else to the whole file.
    fn placed_by_code(&self, remark: &Remark, commit: CommitId) -> Result<Reported> {
        let (repo, mut finding) = (&self.ws.repo, remark.finding.clone());
        let Some((path, span)) = finding.path.as_ref().zip(finding.span) else {
            return Ok(finding);
        };
        let then =
            repo.commit(commit)?.map(|it| repo.blob_at(it.tree, path)).transpose()?.flatten();
        if then.is_none() || then != repo.blob_at(self.change.head.tree, path)? {
            let text =
                then.map(|blob| repo.text_blob(blob)).transpose()?.flatten().unwrap_or_default();
            let line = String::from_utf8_lossy(&text)
                .lines()
                .nth((span.end_line as usize).saturating_sub(1))
                .map(String::from);
            (finding.span, finding.quote) = (None, finding.quote.or(line));
            finding.edits.clear();
        }
        Ok(finding)
    }

    fn record(
        &self,
        change: &Change,
        reviewer: &ReviewerName,
        findings: Vec<Reported>,
    ) -> Result<()> {
        let scope = Scope {
            base: change.base(),
            change: change.name.clone(),
            head: change.head,
            paths: Vec::new(),
        };
        let (kind, policy) = (ReviewerKind::Sampled, Key::of([COMMENTS_TOOL]));
        let mut run = keys::new_run(self.ws, reviewer, kind, policy, scope, Trigger::Import)?;
        let names =
            findings.iter().filter_map(|it| it.comment.as_ref()).map(|it| remark_key(&it.id));
        run.keys.changes =
            findings.first().map(|_| pull_key(self.pull)).into_iter().chain(names).collect();
        let tool = Some(Tool { name: COMMENTS_TOOL.into(), version: None });
        let report = Report { tool, findings, ..Report::empty(kind) };
        let run = run.with_ending(Ending::Completed { outcome: Outcome::Clean });
        history::record(self.ws, change, run, Some(report), Purpose::ReviewOfChange).map(drop)
    }

    /// Somebody's comment leaves the list when it is resolved or deleted on the forge, and comes back
    /// when it is unresolved.
    pub(super) fn follow_resolutions(&mut self) -> Result<()> {
        if self.imported.0.is_empty() {
            return Ok(());
        }
        let (listing, mut due) = (self.listing()?, Vec::new());
        for tracked in &listing.threads {
            let Some(source) = tracked
                .thread
                .text
                .claim()
                .comment
                .as_ref()
                .filter(|it| it.pull == self.pull.number)
            else {
                continue;
            };
            let all = tracked.decisions.iter().chain(&tracked.superseded);
            let ours =
                all.filter(|it| [RESOLVED, UNRESOLVED, DELETED].contains(&it.reason.as_str()));
            let followed =
                ours.filter(|it| it.finding == tracked.thread.seen).max_by_key(|it| it.at);
            let was_closed = followed.is_some_and(|it| it.decision == DecisionKind::Fixed);
            let may_close = !was_closed && tracked.weight.state.is_active();
            let (name, role, kind, reason) =
                match self.conversation.comments().find(|(it, _)| it.id.has_part(&source.id)) {
                    // Another job may have recorded a comment that came after our reading.
                    None if may_close
                        && self.imported.of(&source.id).iter().any(|it| it.at < self.read_at) =>
                    {
                        (OUR_NAME, Role::Agent, DecisionKind::Fixed, DELETED)
                    }
                    Some((comment, Some(discussion))) if discussion.is_resolved && may_close => {
                        let by = discussion.resolved_by.as_deref().unwrap_or(OUR_NAME);
                        let may_waive = is_same_login(by, &comment.author)
                            || by != OUR_NAME && self.connection.may_write(by)?;
                        (
                            by,
                            if may_waive { Role::Person } else { Role::Agent },
                            DecisionKind::Fixed,
                            RESOLVED,
                        )
                    }
                    Some((_, Some(discussion))) if !discussion.is_resolved && was_closed => {
                        (OUR_NAME, Role::Agent, DecisionKind::Reopened, UNRESOLVED)
                    }
                    _ => continue,
                };
            due.push(((plain_login(name).to_owned(), role, kind, reason), tracked.thread.seen));
        }
        for ((name, role, kind, reason), findings) in
            due.into_iter().into_group_map().into_iter().sorted()
        {
            self.decide(&findings, kind, reason, Actor { name, role }, None)?;
        }
        Ok(())
    }

    /// A bot that says again what was set aside before is told why, and its thread is called a duplicate.
    pub(super) fn answer_repeats(&mut self) -> Result<()> {
        let mut remarks = forge::remarks(self.pull, &self.conversation);
        remarks.retain(|it| is_bot(it.comment) && it.discussion.is_some_and(|it| !it.is_resolved));
        if remarks.is_empty() {
            return Ok(());
        }
        let listing = self.listing()?;
        let (groups, mut duplicates) = (listing.groups(), Vec::new());
        for remark in remarks {
            let Some(import) = self.imported.of(&remark.name).iter().min_by_key(|it| it.at) else {
                continue;
            };
            let Some(own) = listing.thread(import.thread) else { continue };
            let group =
                groups.iter().filter(|group| group.iter().any(|it| it.id == own.id)).flatten();
            let is_set_aside =
                |it: &&Tracked| matches!(it.weight.state, State::Dismissed | State::Deferred);
            let decisions = [own]
                .into_iter()
                .chain(group.copied())
                .filter(is_set_aside)
                .flat_map(|it| &it.decisions);
            let mut earlier =
                decisions.filter(|it| it.at < import.at && it.finding != import.finding);
            let Some(decision) = earlier.next() else { continue };
            let text = format!(
                "This was set aside as {} by {}: {}",
                decision.decision, decision.actor.name, decision.reason
            );
            if own.weight.state.is_active() && own.decisions.is_empty() {
                duplicates.push((own.thread.seen, text.clone()));
            }
            self.answers.push(Answer {
                to: remark.name,
                under: Some(remark.comment.id),
                text: prose(&text),
                refuses: false,
            });
        }
        for (finding, reason) in duplicates {
            let actor = Actor { name: OUR_NAME.into(), role: Role::Agent };
            self.decide(&[finding], DecisionKind::Duplicate, &reason, actor, None)?;
        }
        Ok(())
    }
}
