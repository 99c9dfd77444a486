//! One visit to a pull request.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::Serialize;

use super::Connection;
use super::remarks::Imported;
use crate::forge::{Answer, Conversation, Pull};
use crate::model::{Change, CommitId};
use crate::service::threads::Decided;
use crate::workspace::Workspace;

pub struct PullSession<'a> {
    /// Its subject is the pull request's tip.
    pub(super) ws: &'a Workspace,
    pub(super) connection: &'a Connection,
    pub(super) pull: &'a Pull,
    /// The pull request's own tip, as far as this job knows it.
    pub(super) change: &'a Change,
    /// The forge's temporary merge of that, if the gate is there.
    pub(super) merge: Option<&'a Change>,
    pub(super) conversation: Conversation,
    pub(super) read_at: Timestamp,
    pub(super) imported: Imported,
    /// What people and bots are owed.
    pub(super) answers: Vec<Answer>,
    pub heard: Heard,
}

/// What was new on the pull request.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Heard {
    /// How many comments became findings.
    pub findings: usize,
    pub decisions: Vec<Decided>,
    /// Commands that were not obeyed, and why.
    pub refused: Vec<String>,
    /// Earlier states of the pull request that were fetched for their comments.
    #[serde(skip)]
    pub commits: Vec<CommitId>,
}

impl<'a> PullSession<'a> {
    pub fn open(
        ws: &'a Workspace,
        connection: &'a Connection,
        pull: &'a Pull,
        change: &'a Change,
        merge: Option<&'a Change>,
    ) -> Result<Self> {
        let read_at = Timestamp::now();
        let (conversation, imported) = (connection.read(pull)?, Imported::load(ws, pull)?);
        let (answers, heard) = Default::default();
        Ok(Self {
            ws,
            connection,
            pull,
            change,
            merge,
            conversation,
            read_at,
            imported,
            answers,
            heard,
        })
    }

    /// Records what is new. Commands come first too, so that a bot which has repeated a finding since
    /// its dismissal is seen to have done so.
    pub fn listen(&mut self) -> Result<()> {
        self.obey_commands()?;
        self.ensure_current()?;
        self.import_remarks()?;
        self.follow_resolutions()?;
        self.obey_commands()?;
        self.answer_repeats()
    }

    /// A job that a push has overtaken leaves the comments to the job of that push.
    pub(super) fn ensure_current(&self) -> Result<()> {
        let (now, ours) = (self.pull.tip, self.change.head.commit);
        ensure!(
            now == ours,
            "the pull request has moved on to {}, and this job is for {}",
            now.short(),
            ours.short()
        );
        Ok(())
    }
}
