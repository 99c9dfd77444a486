//! When a record may be published, as far as the record itself tells.

use anyhow::Result;

use crate::ledger::format::{
    self, Abridged, Abridgement, JudgmentRecord, Kind, Listing, Texts, decode,
};
use crate::ledger::index::Waits;
use crate::model::{CommitId, Decision, FixLoop, RecordId, Run, RunId, Snapshot, Stored};

pub enum Condition {
    Always,
    /// It goes only if a record that goes needs it.
    Needed,
    /// It goes once the remote has this commit.
    Commit(CommitId, Subject),
    Decision(Box<Stored<Decision>>),
    /// It goes with the judgment that it caused.
    Correction(RecordId),
    Damaged,
}

/// What else has to go along with a record.
pub enum Subject {
    Judgment,
    Run(RunId),
    Other,
}

impl Condition {
    pub fn of(listing: &Listing, bytes: &[u8]) -> Self {
        match format::later(listing, bytes) {
            Some(later) => later.snapshot.map_or(Self::Always, |it| Self::at(it, Subject::Other)),
            None => Self::decoded(listing, bytes).unwrap_or(Self::Damaged),
        }
    }

    fn decoded(listing: &Listing, bytes: &[u8]) -> Result<Self> {
        let id = listing.id;
        Ok(match listing.kind() {
            Some(Kind::Judgment) => {
                Self::at(decode::<JudgmentRecord>(id, bytes)?.about.snapshot, Subject::Judgment)
            }
            Some(Kind::Run) => Self::of_run(&decode(id, bytes)?),
            Some(Kind::Text) => Self::of_texts(&decode(id, bytes)?),
            Some(Kind::Decision) => {
                Self::Decision(Box::new(Stored { id, record: decode(id, bytes)? }))
            }
            Some(Kind::Correction) => Self::Correction(id),
            Some(Kind::Fix) => Self::Commit(decode::<FixLoop>(id, bytes)?.head, Subject::Other),
            Some(Kind::Abridged) => {
                let Abridged { copy, of } = decode(id, bytes)?;
                match copy {
                    Abridgement::Run(run) => Self::of_run(&run),
                    Abridgement::Text(texts) => Self::of_texts(&texts),
                    Abridgement::Decision(it) => {
                        Self::Decision(Box::new(Stored { id: of, record: *it }))
                    }
                    Abridgement::Correction(_) => Self::Correction(of),
                }
            }
            Some(Kind::Purge | Kind::Rename) => {
                format::validate(listing, bytes).map(|()| Self::Always)?
            }
            Some(Kind::EntryPage | Kind::ResolvedNode | Kind::ThreadChunk | Kind::OpenIndex) => {
                Self::Needed
            }
            None => Self::Damaged,
        })
    }

    fn of_run(run: &Run) -> Self {
        Self::at(run.scope.head, Subject::Run(run.id))
    }

    fn of_texts(texts: &Texts) -> Self {
        if texts.aside { Self::Needed } else { Self::at(texts.snapshot, Subject::Other) }
    }

    pub fn at(snapshot: Snapshot, subject: Subject) -> Self {
        if snapshot.dirty { Self::Needed } else { Self::Commit(snapshot.commit, subject) }
    }

    pub fn decision(&self) -> Option<&Stored<Decision>> {
        if let Self::Decision(decision) = self { Some(decision) } else { None }
    }

    pub fn commit(&self) -> Option<CommitId> {
        if let Self::Commit(commit, _) = self { Some(*commit) } else { None }
    }

    /// What the record waits for, if it is held back.
    pub fn waits(&self) -> Waits {
        match self {
            Self::Commit(commit, _) => Waits::Commit(*commit),
            Self::Decision(decision) => Waits::Run(decision.finding.run),
            Self::Always | Self::Needed | Self::Correction(_) | Self::Damaged => Waits::Need,
        }
    }
}
