//! What reviewers are called after their renames.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{RecordId, Rename, ReviewerName, Stored};

/// The names that reviewers go by now.
#[derive(Clone, Debug, Default)]
pub struct Names(BTreeMap<ReviewerName, ReviewerName>);

impl Names {
    pub fn new(mut renames: Vec<Stored<Rename>>) -> Self {
        let replaced: BTreeSet<RecordId> =
            renames.iter().flat_map(|rename| rename.supersedes.iter().copied()).collect();
        renames.retain(|rename| !replaced.contains(&rename.id));
        renames.sort_by_key(|rename| rename.id);
        Self(renames.into_iter().map(|rename| (rename.record.from, rename.record.to)).collect())
    }

    /// The name itself, and those that were renamed to it.
    pub fn all_of(&self, name: &ReviewerName) -> Vec<ReviewerName> {
        let former = self.0.keys().filter(|it| *it != name && self.current(it) == name);
        [name].into_iter().chain(former).cloned().collect()
    }

    /// What a reviewer was called before its renames.
    pub fn first(&self, name: &ReviewerName) -> ReviewerName {
        let is_first = |it: &ReviewerName| self.0.values().all(|renamed| renamed != it);
        self.all_of(name).into_iter().find(is_first).unwrap_or_else(|| name.clone())
    }

    /// Two clones may have renamed in opposite directions: the least name of the circle wins.
    pub fn current<'a>(&'a self, mut name: &'a ReviewerName) -> &'a ReviewerName {
        let mut passed = Vec::new();
        while let Some(next) = self.0.get(name) {
            if let Some(start) = passed.iter().position(|passed| *passed == name) {
                return passed.into_iter().skip(start).min().unwrap_or(name);
            }
            passed.push(name);
            name = next;
        }
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renames_chain_and_a_circle_settles_on_one_name() {
        let name = |text: &str| text.parse::<ReviewerName>().unwrap();
        let rename = |from, to| Stored {
            id: RecordId::of([from, to]),
            record: Rename { from: name(from), to: name(to), supersedes: Vec::new() },
        };
        let names = Names::new(vec![rename("a", "c"), rename("c", "b"), rename("b", "c")]);
        for old in ["a", "b", "c"] {
            assert_eq!(names.current(&name(old)).as_str(), "b");
        }
        assert_eq!(names.all_of(&name("b")), ["b", "a", "c"].map(name));
        assert_eq!(names.first(&name("b")), name("a"));
    }
}
