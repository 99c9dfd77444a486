//! Defects, and which of our comments is about each.

use std::collections::HashMap;

use itertools::Itertools;

use crate::forge::{Comment, Conversation, Discussion, Identity, Marker};
use crate::model::{CommitId, ListedThread, RepoPath, ShortHash, State, ThreadId};

/// One row of the list: a thread, and those that agree with it.
#[derive(Clone, Debug)]
pub struct Defect {
    /// Never empty. The worst comes first.
    pub threads: Vec<ListedThread>,
    /// Whether the pull request's own tip has it, and not only a merge of that.
    pub is_at_tip: bool,
    pub is_linted: bool,
    /// Why it is resolved.
    pub evidence: Option<String>,
}

impl Defect {
    pub fn lead(&self) -> &ListedThread {
        &self.threads[0]
    }

    pub fn ids(&self) -> impl Iterator<Item = ThreadId> {
        self.threads.iter().flat_map(|it| [it.thread].into_iter().chain(it.aliases.iter().copied()))
    }

    pub fn is_active(&self) -> bool {
        self.lead().state.is_active()
    }

    /// Whether somebody else has already said it on the pull request.
    pub fn was_heard(&self) -> bool {
        self.threads.iter().any(|it| it.comment.is_some())
    }

    pub fn identity(&self, tip: CommitId) -> Identity {
        let lead = self.lead();
        let path = lead.path.as_ref().map_or("", RepoPath::as_str);
        let claim = |it: &ListedThread| {
            ShortHash::of([
                it.reviewer.as_str(),
                it.rule.as_deref().unwrap_or(&it.title),
                flagged(it),
            ])
        };
        let place = format!("{tip} {:?} {:?}", lead.line, lead.column);
        Identity {
            threads: self.threads.iter().map(|it| it.thread).collect(),
            claims: self.threads.iter().map(claim).collect(),
            wording: ShortHash::of([path, lead.reviewer.as_str(), &lead.title]),
            code: code_key(path, flagged(lead)),
            spot: ShortHash::of([&place, path, lead.reviewer.as_str(), &lead.title]),
            is_linted: self.is_linted,
        }
    }
}

fn flagged(thread: &ListedThread) -> &str {
    let line = thread.excerpt.as_ref().and_then(|it| it.lines.lines().nth(it.lead as usize));
    line.unwrap_or_default().trim()
}

pub fn code_key(path: &str, line: &str) -> ShortHash {
    ShortHash::of([path, line.trim()])
}

/// Why a comment is taken to be about a defect, the surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    SameThread,
    /// The defect may be the comment's thread, which has no row of its own.
    Rival,
    SameSpot,
    SameClaimAndCode,
    // The rest only keep a comment from being repeated. No decision rests on them.
    SameClaim,
    SameWording,
    SameCode,
}

/// Our word on one defect: a comment on a line, or else a row of the summary.
pub struct Post<'a> {
    pub identity: &'a Identity,
    pub discussion: Option<&'a Discussion>,
    /// Positions in the list of defects. Threads that were one row part when some are closed.
    pub defects: Vec<usize>,
    pub likeness: Option<Likeness>,
}

pub struct Posts<'a> {
    pub all: Vec<Post<'a>>,
    pub summary: Option<&'a Comment>,
    /// For each defect, the position of its post.
    by_defect: HashMap<usize, usize>,
}

impl<'a> Posts<'a> {
    pub fn find(conversation: &'a Conversation, defects: &[Defect], tip: CommitId) -> Self {
        let summaries = conversation
            .general
            .iter()
            .filter(|it| matches!(it.marker, Some(Marker::Summary { .. })));
        let summary = summaries.min_by_key(|it| (!conversation.is_viewers(it), it.id));
        let on_lines = conversation.discussions.iter().filter_map(|it| match &it.first.marker {
            Some(Marker::Finding { defect, .. }) => Some((defect, Some(it))),
            _ => None,
        });
        let in_summary = match summary.and_then(|it| it.marker.as_ref()) {
            Some(Marker::Summary { defects, .. }) => &defects[..],
            _ => &[],
        };
        let all = on_lines.chain(in_summary.iter().map(|it| (it, None)));
        let all = all.map(|(identity, discussion)| Post {
            identity,
            discussion,
            defects: Vec::new(),
            likeness: None,
        });
        let mut posts = Self { all: all.collect(), summary, by_defect: HashMap::new() };
        // A row of the summary must not keep a defect from the comment that it has gained since.
        let on_lines = posts.all.iter().take_while(|it| it.discussion.is_some()).count();
        for range in [0..on_lines, on_lines..posts.all.len()] {
            posts.match_by_id(range.clone(), defects);
            posts.match_by_content(range, defects, tip);
        }
        posts
    }

    pub fn of(&self, defect: usize) -> Option<&Post<'a>> {
        self.by_defect.get(&defect).map(|&at| &self.all[at])
    }

    /// The id by which the pull request knows a defect.
    pub fn shown_id(&self, at: usize, defect: &Defect) -> ThreadId {
        let earlier = self.of(at).filter(|it| it.is_sure() && it.likeness > Some(Likeness::Rival));
        earlier.and_then(|it| it.identity.threads.first().copied()).unwrap_or(defect.lead().thread)
    }

    fn match_by_id(&mut self, range: std::ops::Range<usize>, defects: &[Defect]) {
        let by_id: HashMap<ThreadId, usize> = defects
            .iter()
            .enumerate()
            .flat_map(|(at, it)| it.ids().map(move |id| (id, at)))
            .collect();
        for at in range {
            let post = &mut self.all[at];
            post.defects = post
                .identity
                .threads
                .iter()
                .filter_map(|id| by_id.get(id).copied())
                .unique()
                .collect();
            post.likeness = post.defects.first().map(|_| Likeness::SameThread);
            for &defect in &post.defects {
                self.by_defect.entry(defect).or_insert(at);
            }
        }
    }

    /// Each post that has no living defect goes to at most one defect that has no post.
    fn match_by_content(
        &mut self,
        range: std::ops::Range<usize>,
        defects: &[Defect],
        tip: CommitId,
    ) {
        let is_alive = |at: &usize| defects[*at].lead().state != State::Resolved;
        let free = range.filter(|&at| !self.all[at].defects.iter().any(is_alive)).collect_vec();
        let unposted = (0..defects.len()).filter(|at| {
            !free.is_empty()
                && is_alive(at)
                && !self.by_defect.contains_key(at)
                && defects[*at].threads.iter().any(|it| it.own)
        });
        let in_order =
            unposted.sorted_by_key(|&at| (&defects[at].lead().path, defects[at].lead().line));
        let mut pairs = Vec::new();
        for (rank, at) in in_order.enumerate() {
            let identity = defects[at].identity(tip);
            let alike = free.iter().filter_map(|&post| {
                Some((self.all[post].likeness_to(&defects[at], &identity)?, post))
            });
            pairs.extend(alike.map(|(likeness, post)| (likeness, post, rank, at)));
        }
        for (likeness, post, _, defect) in pairs.into_iter().sorted() {
            if self.all[post].likeness <= Some(Likeness::SameThread)
                && !self.by_defect.contains_key(&defect)
            {
                (self.all[post].defects, self.all[post].likeness) = (vec![defect], Some(likeness));
                self.by_defect.insert(defect, post);
            }
        }
    }
}

impl Post<'_> {
    /// Whether a command under it may decide its defects.
    pub fn is_sure(&self) -> bool {
        self.likeness.is_some_and(|it| it <= Likeness::SameClaimAndCode)
    }

    /// Whether the last that we said was that the defect is off the list.
    pub fn is_closed(&self) -> bool {
        self.is_closed_by_edit() || self.is_closed_by_reply()
    }

    pub(super) fn is_closed_by_edit(&self) -> bool {
        self.discussion.is_some_and(|it| {
            matches!(it.first.marker, Some(Marker::Finding { is_closed: true, .. }))
        })
    }

    pub(super) fn is_closed_by_reply(&self) -> bool {
        let told = self.discussion.into_iter().flat_map(|it| &it.replies).rev().find_map(|it| {
            match &it.marker {
                Some(Marker::Reply(reply)) => reply.closes,
                _ => None,
            }
        });
        told == Some(true)
    }

    fn likeness_to(&self, defect: &Defect, now: &Identity) -> Option<Likeness> {
        let then = self.identity;
        let is_same_claim = then.claims.iter().any(|it| now.claims.contains(it));
        let is_lost = self.defects.is_empty();
        let is_lost_and_open = is_lost && !self.is_closed();
        let may_be =
            defect.threads.iter().flat_map(|it| &it.rivals).any(|it| then.threads.contains(it));
        let tests = [
            (Likeness::Rival, may_be),
            (Likeness::SameSpot, then.spot == now.spot),
            (Likeness::SameClaimAndCode, is_same_claim && then.code == now.code),
            (Likeness::SameClaim, is_lost_and_open && is_same_claim),
            (Likeness::SameWording, is_lost_and_open && then.wording == now.wording),
            // A model may have reworded it. A linter would not.
            (
                Likeness::SameCode,
                is_lost_and_open && then.code == now.code && !then.is_linted && !now.is_linted,
            ),
        ];
        tests.into_iter().find_map(|(likeness, holds)| holds.then_some(likeness))
    }
}
