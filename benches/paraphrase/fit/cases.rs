//! The labelled cases, and two variations of the located ones.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// The positions of a prior finding and a current one.
pub type Pair = (usize, usize);

#[derive(Clone, Serialize, Deserialize)]
pub struct Case {
    /// `SET/CHANGE/REVIEWERS`
    pub id: String,
    pub prior: Vec<Remark>,
    pub current: Vec<Remark>,
    pub same: Vec<Pair>,
    pub different: Vec<Pair>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Remark {
    pub body: String,
    pub path: Option<String>,
    pub line: Option<u32>,
}

pub fn with_variations(mut cases: Vec<Case>) -> Vec<Case> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut variations = Vec::new();
    for case in cases.iter().filter(|it| it.is_located() && !it.same.is_empty()) {
        variations.extend([1, 1, 2, 3].map(|pairs| case.shortened(pairs, &mut random)));
        variations.extend((0..3).filter_map(|_| case.with_decoy(&mut random)));
    }
    cases.extend(variations);
    cases
}

impl Case {
    pub fn set(&self) -> &str {
        self.id.split('/').next().unwrap_or_default()
    }

    pub fn is_unlocated(&self) -> bool {
        self.set() == "pr"
    }

    pub fn is_located(&self) -> bool {
        ["rerun", "cross"].contains(&self.set())
    }

    /// Whether its two sides are by different reviewers, and as they wrote them.
    pub fn has_two_reviewers(&self) -> bool {
        ["pr", "cross", "near"].contains(&self.set())
    }

    /// A pull request is named by its project, perhaps a fork of that, and its number.
    pub fn project(&self) -> &str {
        let change = self.id.split('/').nth(1).unwrap_or_default();
        match self.set() {
            "pr" | "near" => {
                change.rsplit_once('-').map_or(change, |it| it.0).trim_end_matches("-greptile")
            }
            _ => change,
        }
    }

    /// A review of one commit has few findings: these are some pairs, and a few others.
    fn shortened(&self, pairs: usize, random: &mut fastrand::Rng) -> Self {
        let same = random.choose_multiple(self.same.iter().copied(), pairs);
        let (mut prior, mut current): (Vec<_>, Vec<_>) = same.into_iter().unzip();
        prior.extend(random.choose_multiple(0..self.prior.len(), pairs - 1));
        current.extend(random.choose_multiple(0..self.current.len(), pairs - 1));
        let [prior, current] = [prior, current].map(|it| it.into_iter().unique().collect_vec());
        self.part("short", &prior, &current)
    }

    /// One finding gives its place to a different one, from the same file if there is one there.
    /// Without such cases, a fit would learn that in a re-run the place is all that counts.
    fn with_decoy(&self, random: &mut fastrand::Rng) -> Option<Self> {
        let &(thread, replaced) = random.choice(&self.same)?;
        let others = self.different.iter().filter(|it| it.0 == thread).map(|it| it.1);
        let others =
            others.max_set_by_key(|&it| self.current[it].path == self.current[replaced].path);
        let decoy = random.choice(others)?;
        let mut case =
            Self { same: Vec::new(), different: vec![(thread, replaced)], ..self.clone() };
        case.current[replaced].body.clone_from(&self.current[decoy].body);
        let prior = (0..self.prior.len()).filter(|&at| !self.same.contains(&(at, decoy)));
        let current = (0..self.current.len()).filter(|&at| at != decoy);
        Some(case.part("decoy", &prior.collect_vec(), &current.collect_vec()))
    }

    fn part(&self, set: &str, prior: &[usize], current: &[usize]) -> Self {
        let position = |kept: &[usize], at| kept.iter().position(|&it| it == at);
        let renumber = |&(a, b): &Pair| position(prior, a).zip(position(current, b));
        Self {
            id: self.id.replacen(self.set(), set, 1),
            prior: prior.iter().map(|&at| self.prior[at].clone()).collect(),
            current: current.iter().map(|&at| self.current[at].clone()).collect(),
            same: self.same.iter().filter_map(renumber).collect(),
            different: self.different.iter().filter_map(renumber).collect(),
        }
    }
}
