//! What others have said on a pull request: findings, and commands.

mod authors;
mod commands;

use itertools::Itertools;

pub use authors::{is_bot, is_bots_login};
pub use commands::{BadCommand, ParsedCommand, commands_in};

use super::{Comment, Conversation, Discussion, Marker, Pull, Stance, plain_login};
use crate::model::{CommentRef, CommitId, Replaced, Replacement, Reported, Severity, Span};
use authors::Author;

/// A finding that somebody made in a comment.
pub struct Remark<'a> {
    /// Names it among all that the pull request holds.
    pub name: String,
    pub comment: &'a Comment,
    pub discussion: Option<&'a Discussion>,
    /// The commit that its lines count in.
    pub commit: Option<CommitId>,
    pub finding: Reported,
}

pub struct Command<'a> {
    pub name: String,
    pub comment: &'a Comment,
    pub discussion: Option<&'a Discussion>,
    pub parsed: Result<ParsedCommand, BadCommand>,
}

pub fn reference(pull: &Pull, comment: &Comment, name: &str) -> Box<CommentRef> {
    let author = plain_login(&comment.author).into();
    Box::new(CommentRef {
        author,
        id: name.into(),
        outsider: false,
        pull: pull.number,
        url: comment.url.clone(),
    })
}

/// The start of each discussion, the body of each review that does not approve, and what bots list
/// elsewhere. Other general comments are talk.
pub fn remarks<'a>(pull: &Pull, conversation: &'a Conversation) -> Vec<Remark<'a>> {
    let mut remarks = Vec::new();
    let mut add = |comment: &'a Comment, discussion, commit, findings: Vec<Reported>| {
        if Marker::read(&comment.body).is_none() && commands_in(&comment.body).is_empty() {
            remarks.extend(findings.into_iter().enumerate().map(|(position, finding)| {
                let name = comment.id.part(position);
                let finding =
                    Reported { comment: Some(reference(pull, comment, &name)), ..finding };
                Remark { name, comment, discussion, commit, finding }
            }));
        }
    };
    for discussion in &conversation.discussions {
        let (first, position) = (&discussion.first, discussion.position.as_ref());
        let found = Author::of(&first.author)
            .finding(&first.body, discussion.severity.unwrap_or(Severity::Medium));
        let placed = found.map(|finding| Reported {
            path: position.map(|it| it.path.clone()),
            span: position.and_then(|it| it.lines).map(|(line, end)| Span::lines(line, end)),
            quote: position.and_then(|it| it.code.clone()),
            edits: Vec::from_iter(position.and_then(|it| suggested(&first.body, it.lines?))),
            ..finding
        });
        add(first, Some(discussion), position.and_then(|it| it.commit), Vec::from_iter(placed));
    }
    for review in &conversation.reviews {
        let (comment, author) = (&review.comment, Author::of(&review.comment.author));
        let findings = match review.stance {
            _ if author.is_known() => author.listed(&comment.body),
            Stance::RequestsChanges => {
                Vec::from_iter(author.finding(&comment.body, Severity::High))
            }
            Stance::Comments => Vec::from_iter(author.finding(&comment.body, Severity::Medium)),
            Stance::Approves | Stance::Dismissed => Vec::new(),
        };
        add(comment, None, review.commit, findings);
    }
    for comment in &conversation.general {
        add(comment, None, None, Author::of(&comment.author).listed(&comment.body));
    }
    remarks
}

/// In the order in which they were given.
pub fn commands(conversation: &Conversation) -> Vec<Command<'_>> {
    let others = conversation.comments().filter(|(comment, _)| comment.marker.is_none());
    let in_order = others.sorted_by_key(|(comment, _)| (comment.at, comment.id.number()));
    let commands = in_order.flat_map(|(comment, discussion)| {
        let all = commands_in(&comment.body).into_iter().enumerate();
        all.map(move |(position, parsed)| Command {
            name: comment.id.part(position),
            comment,
            discussion,
            parsed,
        })
    });
    commands.collect()
}

/// The edit in a comment's first `suggestion` fence. GitLab's names lines above and below its own.
fn suggested(body: &str, (first, last): (u32, u32)) -> Option<Replacement> {
    let mut lines = body.lines();
    let opening = |line| {
        str::split_once(line, "suggestion")
            .filter(|(fence, _)| fence.len() >= 3 && fence.bytes().all(|it| it == b'`'))
    };
    let (fence, reach) = lines.find_map(opening)?;
    let of = match reach.trim().strip_prefix(":-").and_then(|it| it.split_once('+')) {
        Some((above, below)) => Replaced::Lines(
            last.checked_sub(above.parse().ok()?)?,
            last.checked_add(below.parse().ok()?)?,
        ),
        None => Replaced::Lines(first, last),
    };
    let text = lines.take_while(|line| line.trim() != fence).join("\n");
    Some(Replacement { of, text })
}
