//! Finds a reviewer's doubtful threads at a change, and stores what a judge says of them.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::search::predecessors;
use super::thread_set::{Access, Closed, ThreadSet};
use super::{KnownSecrets, ThreadList, Tracked, judgment_of, list};
use crate::model::{
    Change, DecisionKind, JudgeAnswer, JudgeVerdict, ListedThread, Question, Recheck,
    RecheckedThread, ReviewerKind, ReviewerName, ShortHash, ThreadId, Usage,
};
use crate::reconcile::{self, Answered, Asking, Listed, SecondLook};
use crate::redact::Redactor;
use crate::workspace::Workspace;

/// Which threads a second look is for.
#[derive(Clone, Debug)]
pub enum Wanted {
    /// All that are in doubt, but for those whose ids start like one of these.
    InDoubt {
        except: Vec<String>,
    },
    Named(Vec<ThreadId>),
}

/// One reviewer's threads at one change, before one judge.
pub struct Rechecking<'a> {
    pub ws: &'a Workspace,
    pub change: &'a Change,
    pub reviewer: ReviewerName,
    pub wanted: &'a Wanted,
}

/// The threads that a recheck may change, and what the list says of them.
struct Loaded<'a> {
    set: ThreadSet<'a>,
    tracked: Vec<Tracked>,
    listed: FxHashMap<ThreadId, Listed>,
    redactor: Redactor,
}

pub struct Questions {
    pub questions: Vec<Question>,
    /// The threads that they are about.
    pub threads: Vec<ListedThread>,
}

/// The answers to some questions.
pub enum Said<'a> {
    /// What one call of the judge has just brought.
    Now { answers: Vec<(&'a Question, JudgeAnswer)>, usage: Usage },
    /// What the ledger has kept of earlier calls.
    Before(Vec<(&'a Question, JudgeVerdict)>),
}

impl<'a> Rechecking<'a> {
    pub fn questions(&self, judge: Option<&ReviewerName>) -> Result<Questions> {
        let Some(mut loaded) = self.load()? else {
            return Ok(Questions { questions: Vec::new(), threads: Vec::new() });
        };
        // If the ledger cannot be read, the caller's own look-up says so.
        let is_given_up = |key| {
            let kept = judge.map(|judge| known_answers(self.ws, judge, [key].into_iter()));
            kept.is_none_or(|it| it.is_ok_and(|it| it.get(&key) == Some(&JudgeVerdict::Unsure)))
        };
        let look = SecondLook::new(&loaded.set.code, &loaded.listed, &loaded.redactor);
        let doubts = look.doubts(&loaded.set.threads, &is_given_up);
        let questions = doubts.into_iter().map(|it| it.question).collect_vec();
        loaded.set.code.was_readable()?;
        let asked = threads_of(questions.iter());
        loaded.tracked.retain(|it| asked.contains(&it.id));
        Ok(Questions { questions, threads: list(self.ws, &mut loaded.tracked)? })
    }

    /// The threads are read again under the lock, and an answer counts only where its question
    /// still stands.
    pub fn store(&self, judge: &ReviewerName, said: &Said) -> Result<Vec<RecheckedThread>> {
        let (given, usage) = match said {
            Said::Now { answers, usage } => (
                answers
                    .iter()
                    .map(|(it, words)| (*it, verdict_of(it, words), Some(words)))
                    .collect_vec(),
                *usage,
            ),
            Said::Before(kept) => {
                (kept.iter().map(|&(it, verdict)| (it, verdict, None)).collect(), Usage::default())
            }
        };
        let mut writer = self.ws.ledger()?.lock()?;
        let Some(Loaded { mut set, mut listed, redactor, .. }) = self.load()? else {
            return Ok(Vec::new());
        };
        let asked = threads_of(given.iter().map(|it| it.0));
        listed.retain(|id, _| asked.contains(id));
        let look = SecondLook::new(&set.code, &listed, &redactor);
        let doubts = look.doubts(&set.threads, &|_| false);
        let mut answers = Vec::new();
        for doubt in &doubts {
            let own = given.iter().find(|it| it.0.key == doubt.question.key);
            answers.extend(own.map(|&(_, verdict, words)| Answered { doubt, verdict, words }));
        }
        let threshold = self.ws.settings()?.fail_on;
        let (entries, effects) =
            reconcile::settle(&look, &mut set.threads, &answers, judge, threshold);
        let row = |(answer, (effect, reason)): (&Answered, _)| {
            let row = RecheckedThread::reused(&answer.doubt.question, judge, answer.verdict)?;
            Some(RecheckedThread { reason, effect, reused: answer.words.is_none(), ..row })
        };
        let rows = answers.iter().zip(effects).filter_map(row).collect();
        if !entries.is_empty() || matches!(said, Said::Now { .. }) {
            let answers = given.iter().map(|it| (answer_key(judge, it.0.key), it.1)).collect();
            let recheck = Recheck { answers, judge: judge.clone(), usage };
            set.amend_by_recheck(&mut writer, recheck, entries)?;
            writer.commit(&format!("Recheck threads of {} by {judge}", self.reviewer))?;
        }
        Ok(rows)
    }

    /// `None` if no thread can be in question.
    fn load(&self) -> Result<Option<Loaded<'a>>> {
        let (ws, change) = (self.ws, self.change);
        let all = predecessors(ws, change)?;
        let earlier = all.get(&self.reviewer).cloned().unwrap_or_default();
        let closed = Closed::Near(BTreeSet::new());
        let mut set =
            ThreadSet::load(ws, change, self.reviewer.clone(), earlier, closed, Access::Write)?;
        // A linter's list is its report.
        let is_sampled = set.run().is_none_or(|run| run.reviewer_kind == ReviewerKind::Sampled);
        if !set.threads.iter().any(|it| it.standing.is_active() && (is_sampled || it.is_by_hand()))
        {
            return Ok(None);
        }
        ws.ledger()?.read_texts(set.threads.iter_mut().map(|thread| &mut thread.text))?;
        let mut tracked = ThreadList::of(ws, change)?.load(Some(&self.reviewer), Closed::None)?;
        tracked.retain(|it| is_sampled || it.thread.is_by_hand());
        let rivals: FxHashSet<_> = tracked.iter().flat_map(|it| it.thread.rivals()).collect();
        let listed = |it: &Tracked| {
            let is_paired =
                !it.thread.rivals().is_empty() || it.ids().any(|id| rivals.contains(&id));
            let start =
                is_paired.then(|| judgment_of(ws, it.thread.first.run)).transpose()?.flatten();
            let facts = Listed {
                asking: self.asking(it),
                is_active: it.weight.state.is_active(),
                is_own: it.is_own(),
                is_reopened: it.decisions.iter().any(|it| it.decision == DecisionKind::Reopened),
                depth: is_paired.then(|| start.map_or(0, |judgment| judgment.depth)),
            };
            anyhow::Ok((it.id, facts))
        };
        let listed = tracked.iter().map(listed).try_collect()?;
        let redactor = KnownSecrets::among(ws, change, all.values().flatten())?.redactor(&set.code);
        Ok(Some(Loaded { set, tracked, listed, redactor }))
    }

    fn asking(&self, thread: &Tracked) -> Asking {
        let starts_like =
            |prefix: &String| thread.ids().any(|id| id.to_string().starts_with(prefix));
        match self.wanted {
            _ if !thread.weight.state.is_active() => Asking::Never,
            Wanted::InDoubt { except } if !except.iter().any(starts_like) => Asking::IfInDoubt,
            Wanted::Named(ids) if thread.ids().any(|id| ids.contains(&id)) => Asking::Always,
            _ => Asking::Never,
        }
    }
}

/// The verdicts that this judge has given to these questions in any clone, by the question's key.
pub fn known_answers(
    ws: &Workspace,
    judge: &ReviewerName,
    keys: impl Iterator<Item = ShortHash>,
) -> Result<FxHashMap<ShortHash, JudgeVerdict>> {
    let keys: FxHashMap<_, _> = keys.map(|key| (answer_key(judge, key), key)).collect();
    let judgments = ws.ledger()?.rechecks_answering(&keys.keys().copied().collect_vec())?;
    let answers = judgments.iter().flat_map(|it| &it.recheck).flat_map(|it| &it.answers);
    // Where two clones were told differently, the answer that takes least off the list counts.
    let known = answers.filter_map(|(key, verdict)| Some((*keys.get(key)?, *verdict)));
    Ok(known.sorted_by_key(|it| it.1).collect())
}

fn answer_key(judge: &ReviewerName, question: ShortHash) -> ShortHash {
    ShortHash::of([judge.as_str().as_bytes(), question.as_ref()])
}

fn threads_of<'q>(questions: impl Iterator<Item = &'q Question>) -> FxHashSet<ThreadId> {
    questions.flat_map(|it| &it.findings).map(|it| it.thread).collect()
}

/// A word that does not answer this kind of question is as good as none.
fn verdict_of(question: &Question, answer: &JudgeAnswer) -> JudgeVerdict {
    use JudgeVerdict::{Different, Fixed, Present, Same, Unsure};
    match (answer.verdict, question.findings.len()) {
        (Some(verdict @ (Fixed | Present)), 1) | (Some(verdict @ (Same | Different)), 2) => verdict,
        _ => Unsure,
    }
}
