//! The writes that would bring a pull request up to date. When it is, there are none.

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::Itertools;

use super::summary::Summary;
use super::{Defect, DiffLines, Likeness, Post, Posts, wording};
use crate::forge::{
    Comment, CommentId, Conversation, Discussion, ForgeKind, Identity, LineComment, Marker, Pull,
    Reply,
};
use crate::model::{Gate, ShortHash, State, ThreadId};

/// Only this many of the worst open defects get a comment on their line.
pub const MOST_COMMENTS: usize = 30;

pub struct Facts<'a> {
    pub kind: ForgeKind,
    pub can_resolve: bool,
    pub pull: &'a Pull,
    pub conversation: &'a Conversation,
    pub gate: &'a Gate,
    pub defects: &'a [Defect],
    pub diff: &'a DiffLines,
    /// The `code_key` of each line that the tip has in the files with our comments.
    pub present_code: &'a HashSet<ShortHash>,
    /// The `spot` of each defect on which the forge has just refused a comment.
    pub refused: &'a [ShortHash],
    pub answers: &'a [Answer],
    pub reviewers: &'a [String],
    pub cost_micros: Option<u64>,
}

/// What a command or another's comment is to be told, once.
#[derive(Clone, Debug)]
pub struct Answer {
    /// The name of what it answers.
    pub to: String,
    /// The first comment of the discussion that it goes in. `None` is for a general comment.
    pub under: Option<CommentId>,
    /// As Markdown.
    pub text: String,
    pub refuses: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NewComment {
    pub spot: ShortHash,
    pub comment: LineComment,
}

/// A discussion is named by its first comment.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Write {
    OnLine(NewComment),
    Reply(CommentId, String),
    General(String),
    Edit(CommentId, String),
    Resolve(CommentId),
    Unresolve(CommentId),
    Delete(CommentId),
}

/// The summary says which defects have comments, so it is planned only once none is missing.
pub fn plan(facts: &Facts) -> Vec<Write> {
    let doubles = doubles(facts.conversation);
    if !doubles.is_empty() {
        return doubles.into_iter().map(Write::Delete).collect();
    }
    let posts = Posts::find(facts.conversation, facts.defects, facts.pull.tip);
    let open = facts.open_defects();
    let refused = facts.refused_spots(&posts, &open);
    let mut writes = new_comments(facts, &posts, &open, &refused);
    let is_complete = writes.is_empty();

    let mut answers = facts
        .answers
        .iter()
        .filter(|it| facts.conversation.answer_to(&it.to).is_none())
        .collect_vec();
    for post in &posts.all {
        writes.extend(post.discussion.iter().flat_map(|it| update(facts, post, it, &mut answers)));
    }
    writes.extend(answers.into_iter().map(|it| it.write(None)));

    if is_complete {
        let body = Summary { facts, posts: &posts, open: &open, refused }.body();
        match posts.summary {
            None => writes.push(Write::General(body)),
            Some(old) if old.body.trim().lines().eq(body.lines()) => {}
            Some(old) => writes.push(Write::Edit(old.id, body)),
        }
    }
    writes
}

impl Facts<'_> {
    pub(super) fn blocks(&self, defect: &Defect) -> bool {
        defect.lead().severity >= self.gate.fail_on
            && defect.ids().any(|id| self.gate.blockers.iter().any(|it| it.thread == id))
    }

    pub(super) fn is_waived_or_blocking(&self, thread: ThreadId) -> bool {
        let Gate { waivers, blockers, .. } = self.gate;
        waivers
            .iter()
            .map(|it| it.thread)
            .chain(blockers.iter().map(|it| it.thread))
            .contains(&thread)
    }

    /// A waiver that does not count leaves its thread blocking.
    fn is_open(&self, defect: &Defect) -> bool {
        defect.is_active() || self.blocks(defect)
    }

    /// The change's own, the worst first. Their ids play no part in the order.
    fn open_defects(&self) -> Vec<usize> {
        let is_own = |it: &Defect| it.threads.iter().any(|it| it.own) || self.blocks(it);
        let open = self.defects.iter().positions(|it| self.is_open(it) && is_own(it));
        let key = |&at: &usize| {
            let (defect, lead) = (&self.defects[at], self.defects[at].lead());
            let urgency = Reverse((self.blocks(defect), lead.severity, defect.threads.len()));
            (urgency, &lead.path, lead.line, lead.column, &lead.title)
        };
        open.sorted_by_cached_key(key).collect()
    }

    /// A refusal holds until the next push, since a spot names its commit.
    fn refused_spots(&self, posts: &Posts, open: &[usize]) -> Vec<ShortHash> {
        let earlier = match posts.summary.and_then(|it| it.marker.as_ref()) {
            Some(Marker::Summary { refused, .. }) => &refused[..],
            _ => &[],
        };
        let spots = open.iter().map(|&at| self.defects[at].identity(self.pull.tip).spot);
        spots.filter(|it| earlier.contains(it) || self.refused.contains(it)).collect()
    }
}

impl Conversation {
    pub fn answer_to(&self, name: &str) -> Option<&Reply> {
        self.comments().find_map(|(comment, _)| match &comment.marker {
            Some(Marker::Reply(reply)) if reply.answers.as_deref() == Some(name) => Some(reply),
            _ => None,
        })
    }
}

impl Answer {
    pub fn write(&self, closes: Option<bool>) -> Write {
        let (under, answers) = (self.under.map(|it| it.to_string()), Some(self.to.clone()));
        let body = Marker::Reply(Reply { under, answers, closes, refuses: self.refuses })
            .above(&self.text);
        match self.under {
            Some(first) => Write::Reply(first, body),
            None => Write::General(body),
        }
    }
}

/// No forge can refuse a comment because another job has just made the same. So every job deletes
/// the later of two, and they agree on which that is.
fn doubles(conversation: &Conversation) -> Vec<CommentId> {
    let mut seen = HashSet::new();
    let mut is_first = |comment: &Comment| match &comment.marker {
        Some(Marker::Finding { defect, .. }) => {
            let names = [
                Some(format!("spot {}", defect.spot)),
                defect.threads.first().map(|it| format!("thread {it}")),
            ];
            names.into_iter().flatten().all(|name| seen.insert(name))
        }
        Some(Marker::Summary { .. }) => seen.insert(format!("summary {}", comment.author)),
        Some(Marker::Reply(Reply { answers: Some(name), .. })) => {
            seen.insert(format!("answer {name}"))
        }
        _ => true,
    };
    let mut doubles = conversation.general.iter().filter(|it| !is_first(it)).collect_vec();
    for Discussion { first, replies, .. } in &conversation.discussions {
        doubles.extend((!is_first(first) && replies.is_empty()).then_some(first));
        let mut told = None;
        for comment in replies {
            let Some(Marker::Reply(reply)) = &comment.marker else { continue };
            let is_told_again =
                reply.answers.is_none() && reply.closes.is_some() && reply.closes == told;
            doubles.extend((!is_first(comment) || is_told_again).then_some(comment));
            told = reply.closes.or(told);
        }
    }
    let is_ours = |it: &&Comment| conversation.viewer.is_none() || conversation.is_viewers(it);
    doubles.into_iter().filter(is_ours).map(|it| it.id).collect()
}

fn new_comments(facts: &Facts, posts: &Posts, open: &[usize], refused: &[ShortHash]) -> Vec<Write> {
    let commented = posts.all.iter().filter(|it| it.discussion.is_some() && !it.is_closed());
    let told: HashSet<_> = commented.flat_map(|it| &it.identity.threads).collect();
    // The same words on the same spot are said once, though a reviewer may report them twice.
    let has_comment = |at: usize| posts.of(at).is_some_and(|it| it.discussion.is_some());
    let spot = |&at: &usize| facts.defects[at].identity(facts.pull.tip).spot;
    let mut taken: HashSet<_> = open.iter().filter(|&&at| has_comment(at)).map(spot).collect();
    taken.extend(
        refused.iter().copied().chain(
            posts.all.iter().filter(|it| it.discussion.is_some()).map(|it| it.identity.spot),
        ),
    );
    let (mut writes, mut places_left) = (Vec::new(), MOST_COMMENTS);
    for (at, defect) in open.iter().map(|&at| (at, &facts.defects[at])) {
        if places_left == 0 {
            break;
        } else if has_comment(at) {
            places_left -= 1;
        } else if !defect.was_heard() && !defect.lead().rivals.iter().any(|id| told.contains(id)) {
            let new = new_comment(facts, defect).filter(|it| taken.insert(it.spot));
            places_left -= usize::from(new.is_some());
            writes.extend(new.map(Write::OnLine));
        }
    }
    writes
}

/// `None` if none of the defect's lines is in the diff.
fn new_comment(facts: &Facts, defect: &Defect) -> Option<NewComment> {
    let placed = defect.threads.iter().filter(|it| defect.is_at_tip && it.anchored);
    let (path, file, line) = placed.into_iter().find_map(|thread| {
        let (path, first) = thread.path.as_ref().zip(thread.line)?;
        let (file, last) = (facts.diff.file(path)?, thread.end_line.unwrap_or(first));
        Some((path, file, *file.lines.keys().filter(|it| (first..=last).contains(it)).min()?))
    })?;
    let edits =
        defect.threads.iter().map(|it| &it.edits[..]).find(|it| !it.is_empty()).unwrap_or_default();
    let suggested = match edits {
        [edit] if (edit.line..=edit.end_line).all(|line| file.lines.contains_key(&line)) => {
            wording::suggestion(facts.kind, edit).map(|text| (edit.line, edit.end_line, Some(text)))
        }
        _ => None,
    };
    let (line, end_line, suggestion) =
        suggested.unwrap_or_else(|| (line, line, wording::diff(edits)));
    let identity = defect.identity(facts.pull.tip);
    let spot = identity.spot;
    let body = Marker::Finding { defect: identity, is_closed: false }
        .above(&wording::finding(defect, suggestion));
    let (path, old_path, old_line) = (path.clone(), file.old_path.clone(), *file.lines.get(&line)?);
    Some(NewComment {
        spot,
        comment: LineComment { path, old_path, line, end_line, old_line, body },
    })
}

/// Tells one of our discussions what has become of its defect. The reply comes last, as the record
/// that all is done, so a person who resolves or reopens the discussion afterwards is not undone.
fn update(
    facts: &Facts,
    post: &Post,
    discussion: &Discussion,
    answers: &mut Vec<&Answer>,
) -> Vec<Write> {
    let (first, commit) = (&discussion.first, facts.pull.tip.short());
    let defects = post.defects.iter().map(|&at| &facts.defects[at]).collect_vec();
    let identity = with_new_threads(post, &defects, facts);
    let edit = |is_closed, text: &str| {
        Write::Edit(first.id, Marker::Finding { defect: identity.clone(), is_closed }.above(text))
    };
    let text = Marker::text_of(&first.body);
    let has_left = facts.gate.shortfalls.is_empty()
        && (post.identity.is_linted || !facts.present_code.contains(&post.identity.code));
    let (closes, news) = match defects.iter().find(|it| facts.is_open(it)) {
        Some(open) if post.is_closed() => (false, wording::reopening(open, &commit)),
        None if !post.is_closed() && (!defects.is_empty() || has_left) => {
            let least_settled = defects.iter().min_by_key(|it| it.lead().state == State::Resolved);
            (true, wording::closing(least_settled.copied(), &commit))
        }
        _ => {
            return Vec::from_iter(
                (identity != *post.identity).then(|| edit(post.is_closed_by_edit(), text)),
            );
        }
    };

    let mut writes = Vec::new();
    if facts.can_resolve && discussion.is_resolved != closes {
        writes.push(if closes { Write::Resolve(first.id) } else { Write::Unresolve(first.id) });
    }
    // A closing that was announced by an edit is undone by an edit, and one by a reply by a reply.
    let (by_edit, by_reply) = match closes {
        true => (!facts.can_resolve, facts.can_resolve),
        false => (post.is_closed_by_edit(), post.is_closed_by_reply()),
    };
    if by_edit {
        writes.push(edit(closes, &wording::with_news(&news, text)));
    }
    if by_reply {
        // The answer to a command here says the same.
        let answer = answers.iter().rposition(|it| it.under == Some(first.id) && !it.refuses);
        writes.push(answer.map(|at| answers.remove(at).write(Some(closes))).unwrap_or_else(|| {
            let reply = Reply {
                under: Some(first.id.to_string()),
                closes: Some(closes),
                ..Reply::default()
            };
            Write::Reply(first.id, Marker::Reply(reply).above(&news))
        }));
    }
    writes
}

/// A reviewer that comes to agree is noted, since its thread may outlast the first.
fn with_new_threads(post: &Post, defects: &[&Defect], facts: &Facts) -> Identity {
    let mut identity = post.identity.clone();
    if post.likeness <= Some(Likeness::Rival) {
        for now in defects.iter().map(|it| it.identity(facts.pull.tip)) {
            for (thread, claim) in now.threads.into_iter().zip(now.claims) {
                if !identity.threads.contains(&thread) {
                    identity.threads.push(thread);
                    identity.claims.push(claim);
                }
            }
        }
    }
    identity
}
