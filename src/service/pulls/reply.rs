//! `git review reply`: answers a thread where it stands on its pull request. It resolves nothing.

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::pr::at_tip;
use super::{ForgeChoice, PullSession};
use crate::forge::{Answer, CiJob, Posts, prose};
use crate::history;
use crate::model::{Role, RunId, ShortHash, ThreadId};
use crate::service::threads::{self, Shown};
use crate::text::hinted;
use crate::workspace::Workspace;

const LONGEST: usize = 4000;

#[derive(Clone, Debug)]
pub struct ReplyRequest {
    /// A thread's id, or `RUN/F3`.
    pub thread: String,
    pub text: String,
    pub role: Role,
    /// By default the one that the thread came from, or that of the current branch.
    pub pull: Option<u64>,
    pub forge: ForgeChoice,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Replied {
    pub run: RunId,
    pub thread: ThreadId,
    pub pull: u64,
    /// The comment that was answered.
    pub url: String,
    /// False if the same answer was there already.
    pub posted: bool,
}

pub fn reply(ws: &Workspace, request: &ReplyRequest) -> Result<Replied> {
    let text = request.text.trim();
    if text.is_empty() || text.len() > LONGEST {
        return Err(hinted(
            format!("a reply must be from 1 to {LONGEST} bytes long"),
            "say it in a few sentences",
        ));
    }
    let Shown::Thread(detail) = threads::show(ws, Some(&request.thread))? else {
        return Err(hinted(format!("{} is a run", request.thread), "give a thread, or RUN/F3"));
    };
    let (listed, connection) =
        (detail.listed, request.forge.connect(ws, &CiJob::from_environment()?)?);
    let number = request.pull.or(listed.comment.as_ref().map(|it| it.pull));
    let pull = connection.forge.pull(number.map_or_else(|| connection.pull_of_branch(ws), Ok)?)?;
    let (ws, change, _) = at_tip(ws, &connection, &pull)?;
    let session = PullSession::open(&ws, &connection, &pull, &change, None)?;

    let (listing, conversation) = (session.listing()?, &session.conversation);
    let row = listing.row_of(listed.thread);
    let rows = Vec::from_iter(row);
    let sources =
        [&listed].into_iter().chain(listing.threads_in(&rows)).filter_map(|it| it.comment.as_ref());
    let mut theirs = sources
        .filter(|it| it.pull == pull.number)
        .cartesian_product(conversation.comments().collect_vec());
    let theirs = theirs
        .find(|(source, (comment, _))| comment.id.has_part(&source.id))
        .map(|(_, found)| found);
    let posts = Posts::find(conversation, &listing.defects, pull.tip);
    let ours = row.and_then(|row| posts.of(row)?.discussion).map(|it| (&it.first, Some(it)));
    let found = if listed.comment.is_some() { theirs } else { ours.or(theirs) };
    let (comment, discussion) = found.ok_or_else(|| {
        let message = format!(
            "thread {} has no comment on pull request {}",
            listed.thread.short(),
            pull.number
        );
        hinted(message, "git review pr --post")
    })?;

    let said = prose(&history::redact(&ws, &change, listed.run, text)?);
    // What stands in a review's body has no discussion, so the answer says what it is about.
    let about = discussion.map_or(format!("> {}\n\n", prose(&listed.title)), |_| String::new());
    let by = if request.role == Role::Agent { "\n\n<sub>Written by an agent.</sub>" } else { "" };
    let to = format!("{} {}", comment.id, ShortHash::of([&about, &said]));
    let posted = conversation.answer_to(&to).is_none();
    if posted {
        let under = discussion.map(|it| it.first.id);
        session.write(
            &Answer { to, under, text: format!("{about}{said}{by}"), refuses: false }.write(None),
        )?;
    }
    Ok(Replied {
        run: listed.run,
        thread: listed.thread,
        pull: pull.number,
        url: comment.url.clone(),
        posted,
    })
}
