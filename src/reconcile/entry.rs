//! Builds the entries of a judgment.

use super::per_mille;
use crate::model::{
    Candidate, Detail, Entry, Evidence, FindingRef, Place, Relation, Text, Thread, View,
};

/// An entry that is stored in bulk, and left out of its thread's history.
pub fn routine(thread: &Thread, relation: Relation, evidence: Vec<Evidence>) -> Entry {
    Entry { thread: thread.id(), relation, evidence, detail: None }
}

pub fn notable(
    thread: &Thread,
    relation: Relation,
    evidence: Vec<Evidence>,
    detail: Detail,
) -> Entry {
    Entry { thread: thread.id(), relation, evidence, detail: Some(Box::new(detail)) }
}

pub fn view(place: Option<&Place>, text: &Text) -> Option<View> {
    let (path, line) = (place.map(|place| place.path.clone()), place.and_then(Place::line));
    Some(View { path, line, text: text.clone() })
}

pub fn view_of(thread: &Thread) -> Option<View> {
    view(thread.place.as_ref(), &thread.text)
}

/// The detail of an entry that has a thread and no finding.
pub fn about(thread: &Thread) -> Detail {
    Detail { before: view_of(thread), ..Detail::default() }
}

pub fn candidate(finding: FindingRef, score: f32) -> Candidate {
    Candidate { finding, score: per_mille(score) }
}
