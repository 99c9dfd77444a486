//! What records are looked up by. A link is two integers, a list and a place in it, so that one
//! small table serves every query.

use std::ops::RangeInclusive;

use crate::ledger::format::{JudgmentRecord, Kind};
use crate::model::{Cause, Decision, RecordId, ReviewerName, Run, ShortHash};

#[derive(Clone, Copy, Debug)]
pub enum List<'a> {
    /// Records by id.
    Records,
    /// Abridged copies by their original's id.
    Copies,
    /// Ledger commits by id: all of them, or those that the remote with this key has had.
    Commits(Option<ShortHash>),
    /// Records of one kind by arrival.
    Arrivals(Kind),
    RunsById,
    RunsByKey,
    RunsByTree(&'a ReviewerName),
    RunsByStart(Option<&'a ReviewerName>),
    /// The judgments that a `link` or an `unlink` caused.
    Corrections,
    DecisionsByLine,
    DecisionsByThread,
    /// The threads that have more than one unsuperseded decision.
    Disputed,
    /// Accounts, by the threads that they resolve.
    Resolutions,
    JudgmentsByAccount,
    /// Rechecks, by the questions that they answer.
    JudgmentsByAnswer,
    JudgmentsByCause,
    JudgmentsByChangePatch,
    JudgmentsByCommit,
    JudgmentsByCommitPatch,
    /// Those of uncommitted work, by the commit that it lies on.
    JudgmentsOfDrafts,
    JudgmentsByFollowed,
    JudgmentsByLine,
    JudgmentsByTree,
    /// By id, the judgments of a change that none of that change rests on. Without a change, the
    /// judgments that none supersedes.
    Latest(Option<&'a str>),
    /// The judgments that took others off that list, by the id of those.
    Successors(Option<&'a str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Link {
    pub list: i64,
    pub place: i64,
}

impl List<'_> {
    pub fn number(self) -> i64 {
        let named = |family: &str, name: &str| place(ShortHash::of([family, name]));
        match self {
            Self::Records => 0,
            Self::Copies => 1,
            Self::Commits(None) => 2,
            Self::RunsById => 3,
            Self::RunsByKey => 4,
            Self::RunsByStart(None) => 5,
            Self::DecisionsByThread => 6,
            Self::JudgmentsByAccount => 7,
            Self::JudgmentsByCause => 8,
            Self::JudgmentsByChangePatch => 9,
            Self::JudgmentsByCommit => 10,
            Self::JudgmentsByCommitPatch => 11,
            Self::JudgmentsByFollowed => 12,
            Self::JudgmentsByTree => 14,
            Self::Latest(None) => 15,
            Self::Successors(None) => 16,
            Self::Disputed => 17,
            Self::Resolutions => 18,
            Self::Corrections => 13,
            Self::JudgmentsByLine => 19,
            Self::DecisionsByLine => 20,
            Self::JudgmentsOfDrafts => 21,
            Self::JudgmentsByAnswer => 27,
            Self::Arrivals(kind) => 32 + kind as i64,
            Self::Commits(Some(remote)) => place(remote),
            Self::RunsByTree(reviewer) => named("tree", reviewer.as_str()),
            Self::RunsByStart(Some(reviewer)) => named("start", reviewer.as_str()),
            Self::Latest(Some(change)) => named("latest", change),
            Self::Successors(Some(change)) => named("successors", change),
        }
    }

    pub fn at(self, hash: impl AsRef<[u8]>) -> Link {
        Link { list: self.number(), place: place(hash) }
    }
}

/// The first eight bytes of a hash, as a number that sorts as they do.
pub fn place(hash: impl AsRef<[u8]>) -> i64 {
    i64::from_be_bytes(hash.as_ref().first_chunk().copied().unwrap_or_default()) ^ i64::MIN
}

/// The places of the hashes that may start with these digits. `None` if they are not hex.
pub fn places_starting(digits: &str) -> Option<RangeInclusive<i64>> {
    let bound = |padded: String| faster_hex::hex_decode_vec(padded.as_bytes()).ok().map(place);
    Some(bound(format!("{digits:0<16.16}"))?..=bound(format!("{digits:f<16.16}"))?)
}

pub fn of_run(run: &Run) -> Vec<Link> {
    // A run from a clock that is ahead would otherwise stay the latest until that date.
    let place = run.started.min(jiff::Timestamp::now()).as_microsecond();
    let started = |list: List| Link { list: list.number(), place };
    let mut links = vec![
        List::RunsById.at(run.id),
        List::RunsByTree(&run.reviewer).at(run.scope.head.tree),
        started(List::RunsByStart(None)),
        started(List::RunsByStart(Some(&run.reviewer))),
    ];
    links.extend(run.lookup_keys().into_iter().map(|key| List::RunsByKey.at(key)));
    links
}

pub fn of_decision(decision: &Decision) -> Vec<Link> {
    vec![List::DecisionsByThread.at(decision.thread), List::DecisionsByLine.at(decision.code_hash)]
}

pub fn of_judgment(filed: &JudgmentRecord) -> Vec<Link> {
    let (judgment, lineage) = (&filed.about, &filed.about.lineage);
    let mut links = vec![
        List::JudgmentsByCommit.at(judgment.snapshot.commit),
        List::JudgmentsByTree.at(judgment.snapshot.tree),
    ];
    let snapshot = judgment.snapshot;
    links.extend(snapshot.dirty.then(|| List::JudgmentsOfDrafts.at(snapshot.commit)));
    links.extend(match &judgment.cause {
        Cause::Run(run) => Some(List::JudgmentsByCause.at(run)),
        Cause::Addition(finding) => Some(List::JudgmentsByCause.at(finding.run)),
        Cause::Decision(record) | Cause::Correction(record) => {
            Some(List::JudgmentsByCause.at(record))
        }
        Cause::Join => None,
    });
    if let Cause::Correction(record) = judgment.cause {
        links.push(List::Corrections.at(record));
    }
    links.extend(filed.entry_pages.iter().map(|account| List::JudgmentsByAccount.at(account)));
    let answers = judgment.recheck.iter().flat_map(|it| &it.answers);
    links.extend(answers.map(|(key, _)| List::JudgmentsByAnswer.at(key)));
    links.extend(judgment.follows.iter().map(|it| List::JudgmentsByFollowed.at(it)));
    links.extend(lineage.lines.iter().map(|it| List::JudgmentsByLine.at(it)));
    links.extend(lineage.change_patch.map(|key| List::JudgmentsByChangePatch.at(key)));
    links.extend(lineage.commit_patch.map(|key| List::JudgmentsByCommitPatch.at(key)));
    links
}

/// A judgment's place on a list of the latest, and the place that would show it is outdated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LatestPlace {
    pub latest: Link,
    pub succeeded: Link,
}

impl LatestPlace {
    fn new(change: Option<&str>, judgment: RecordId) -> Self {
        let (latest, succeeded) = (List::Latest(change), List::Successors(change));
        Self { latest: latest.at(judgment), succeeded: succeeded.at(judgment) }
    }

    /// The places that a judgment takes, and those that it takes others out of.
    pub fn of(id: RecordId, filed: &JudgmentRecord) -> (Vec<Self>, Vec<Self>) {
        let judgment = &filed.about;
        let mut taken = vec![Self::new(None, id)];
        let mut ended: Vec<_> = judgment.basis.iter().map(|&it| Self::new(None, it)).collect();
        if let change @ Some(_) = judgment.lineage.change.as_deref() {
            taken.push(Self::new(change, id));
            let rests_on = judgment.basis.iter().chain(&judgment.follows);
            ended.extend(rests_on.map(|&it| Self::new(change, it)));
        }
        (taken, ended)
    }
}
