//! `/review` in a comment becomes a decision by its author.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;

use super::PullSession;
use super::listing::Listing;
use crate::forge::{
    self, Answer, BadCommand, Command, Conversation, ParsedCommand, Posts, Voucher, is_bot,
    plain_login, prose,
};
use crate::history::Tracked;
use crate::model::{Actor, CommentRef, Decision, DecisionKind, FindingRef, Role, State, Stored};
use crate::rules::decisions::waits_for_person;
use crate::service::threads::{self, Attribution, DecideRequest, Signature};

/// Longer than any reason needs, and within what a decision holds.
const REASON_BYTES: usize = 4000;

/// Why a command is not obeyed.
pub(super) enum Refusal {
    Malformed(BadCommand),
    NoAccess,
    Altered,
    /// It may be one that a review has yet to bring.
    NoThread,
    SeveralThreads,
}

impl Refusal {
    fn explanation(&self) -> &'static str {
        match self {
            Self::Malformed(BadCommand::NoDecision) => {
                "it needs one of false-positive, accepted-risk, deferred, duplicate, fixed, confirmed and reopened"
            }
            Self::Malformed(BadCommand::NoReason) => "it needs a reason after the decision",
            Self::NoAccess => "deciding needs write access to the repository",
            Self::Altered => "the comment was edited, perhaps by somebody else; write a new one",
            Self::NoThread => "it names no thread of this pull request; the summary has the ids",
            Self::SeveralThreads => {
                "it could mean several threads; give the id of one before the decision"
            }
        }
    }
}

impl PullSession<'_> {
    /// A command is obeyed once, since its decision names it. Its answer is worked out each time.
    pub(super) fn obey_commands(&mut self) -> Result<()> {
        let conversation = self.conversation.clone();
        let commands = forge::commands(&conversation);
        if commands.is_empty() {
            return Ok(());
        }
        let listing = self.listing()?;
        let posts = Posts::find(&conversation, &listing.defects, self.change.head.commit);
        let ids = listing
            .threads
            .iter()
            .flat_map(Tracked::ids)
            .chain(self.posted_threads())
            .unique()
            .collect_vec();
        let decisions = self.ws.ledger()?.decisions(&ids)?;
        self.answers.clear();
        self.heard.refused.clear();
        for command in &commands {
            let answered = conversation.answer_to(&command.name);
            let is_source = |it: &CommentRef| it.pull == self.pull.number && it.id == command.name;
            let made = decisions.iter().find(|it| it.comment.as_deref().is_some_and(is_source));
            let outcome = match made {
                _ if answered.is_some_and(|it| it.refuses) => continue,
                Some(made) => Ok(made.clone()),
                None => self.obey(command, &conversation, &listing, &posts)?,
            };
            let (login, refuses) = (plain_login(&command.comment.author), outcome.is_err());
            let text = match outcome {
                Ok(decision) => self.acknowledgement(command, &decision)?,
                Err(refusal) => {
                    format!("The command by {login} decided nothing: {}.", refusal.explanation())
                }
            };
            if answered.is_none() {
                self.heard
                    .refused
                    .extend(refuses.then(|| format!("{text} {}", command.comment.url)));
                let under = command.discussion.map(|it| it.first.id);
                self.answers.push(Answer {
                    to: command.name.clone(),
                    under,
                    text: prose(&text),
                    refuses,
                });
            }
        }
        Ok(())
    }

    fn obey(
        &mut self,
        command: &Command,
        conversation: &Conversation,
        listing: &Listing,
        posts: &Posts,
    ) -> Result<Result<Stored<Decision>, Refusal>> {
        let parsed = match self.authorised(command)? {
            Ok(parsed) => parsed,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let rows = match self.subject(command, parsed, conversation, listing, posts) {
            Ok(rows) => rows,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let findings = listing.threads_in(&rows).map(|it| it.address()).collect_vec();
        let role = if is_bot(command.comment) { Role::Agent } else { Role::Person };
        let actor = Actor { name: plain_login(&command.comment.author).into(), role };
        let source = forge::reference(self.pull, command.comment, &command.name);
        self.decide(&findings, parsed.decision, &parsed.reason, actor, Some(source))?;
        let id = self.heard.decisions.last().map(|it| it.id);
        let record = id.map(|id| self.ws.ledger()?.decision(id)).transpose()?.flatten();
        Ok(id.zip(record).map(|(id, record)| Stored { id, record }).ok_or(Refusal::NoThread))
    }

    pub(super) fn authorised<'c>(
        &self,
        command: &'c Command,
    ) -> Result<Result<&'c ParsedCommand, Refusal>> {
        Ok(match &command.parsed {
            _ if !self.connection.may_write(&command.comment.author)? => Err(Refusal::NoAccess),
            _ if command.comment.may_be_altered => Err(Refusal::Altered),
            parsed => parsed.as_ref().map_err(|&flaw| Refusal::Malformed(flaw)),
        })
    }

    /// The rows that a command is about: by the id that it gives, or else by where it stands.
    pub(super) fn subject(
        &self,
        command: &Command,
        parsed: &ParsedCommand,
        conversation: &Conversation,
        listing: &Listing,
        posts: &Posts,
    ) -> Result<Vec<usize>, Refusal> {
        let sure = posts.all.iter().filter(|it| it.is_sure());
        let mut candidates: Vec<Vec<usize>> = match (&parsed.thread, command.discussion) {
            (Some(named), _) => {
                let is_named = |id: &dyn ToString| id.to_string().starts_with(named);
                let posted = sure.filter(|it| it.identity.threads.iter().any(|id| is_named(id)));
                let is_address = |it: FindingRef| {
                    named.split_once('/').is_some_and(|(run, finding)| {
                        it.run.to_string().starts_with(run) && finding.parse() == Ok(it.finding)
                    })
                };
                let listed = listing.threads.iter().filter(|it| {
                    it.ids().any(|id| is_named(&id))
                        || is_address(it.thread.seen)
                        || is_address(it.thread.first)
                });
                let rows = listed.filter_map(|it| listing.row_of(it.id)).map(|row| vec![row]);
                posted.map(|it| it.defects.clone()).chain(rows).collect()
            }
            (None, Some(own)) => {
                let before = |first: &forge::Comment| first.id < command.comment.id;
                let together = conversation
                    .discussions
                    .iter()
                    .filter(|it| it.id == own.id && before(&it.first));
                let rows = together.map(|it| {
                    let post = sure.clone().find(|post| {
                        post.discussion.is_some_and(|its| its.first.id == it.first.id)
                    });
                    let heard = self
                        .imported
                        .threads_of(&it.first.id.part(0))
                        .filter_map(|id| listing.row_of(id));
                    post.map_or_else(|| heard.unique().collect(), |it| it.defects.clone())
                });
                rows.collect()
            }
            (None, None) => Vec::new(),
        };
        // Of several on one line, a fixed one is not meant.
        let is_unresolved =
            |rows: &Vec<usize>| listing.threads_in(rows).any(|it| it.state != State::Resolved);
        if candidates.iter().any(is_unresolved) {
            candidates.retain(is_unresolved);
        }
        candidates.retain(|rows| !rows.is_empty());
        let first: HashSet<_> =
            candidates.first().ok_or(Refusal::NoThread)?.iter().copied().collect();
        match candidates.iter().all(|rows| rows.iter().any(|row| first.contains(row))) {
            true => Ok(candidates.concat().into_iter().unique().collect()),
            false => Err(Refusal::SeveralThreads),
        }
    }

    fn acknowledgement(&self, command: &Command, decision: &Decision) -> Result<String> {
        let (settings, comment) = (self.ws.settings()?, command.comment);
        let voucher = Voucher { login: &comment.author, is_bot: is_bot(comment) };
        let would_block = decision.severity >= settings.fail_on && decision.decision.waives();
        let limit = if waits_for_person(decision, settings.fail_on) {
            " A bot cannot unblock a finding, so it waits for a person."
        } else if would_block && !forge::may_vouch(&settings.waive, &self.pull.author, voucher) {
            " It still blocks, until somebody whom the setting `waive` allows repeats the command or approves the pull request."
        } else {
            ""
        };
        let thread = command
            .discussion
            .map_or(format!(" on thread {}", decision.thread.short()), |_| String::new());
        Ok(format!("Recorded {}{thread}, by {}.{limit}", decision.decision, decision.actor.name))
    }

    pub(super) fn decide(
        &mut self,
        findings: &[FindingRef],
        decision: DecisionKind,
        reason: &str,
        Actor { name, role }: Actor,
        comment: Option<Box<CommentRef>>,
    ) -> Result<()> {
        let findings =
            findings.iter().map(|it| (it.run.to_string(), it.finding.to_string())).collect();
        let word =
            Attribution { role, reason: reason[..reason.floor_char_boundary(REASON_BYTES)].into() };
        let request = DecideRequest { findings, decision, word, of: None, until: None };
        self.heard.decisions.extend(threads::decide_as(
            self.ws,
            &request,
            &Signature { name, comment },
        )?);
        Ok(())
    }
}
