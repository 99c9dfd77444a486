//! What one history plays.

use std::path::PathBuf;

use clap::ValueEnum;
use fastrand::Rng;

use crate::truth::Fault;

/// The README says what each adds.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Feature {
    Versions,
    Settings,
    Imports,
    Late,
    Stacks,
    Worktrees,
    Hooks,
    Partial,
    TrialMerges,
    Flaky,
}

#[derive(Clone)]
pub struct Plan {
    pub binary: PathBuf,
    pub seed: u64,
    pub steps: usize,
    pub features: Vec<Feature>,
    /// The history ends at the first fault of one of these kinds.
    pub stop_at: Vec<Fault>,
}

impl Plan {
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }
}

/// Each feature is in one history of three.
pub fn draw_features(seed: u64) -> Vec<Feature> {
    let mut rng = Rng::with_seed(!seed);
    Feature::value_variants().iter().copied().filter(|_| rng.u8(..3) == 0).collect()
}

/// A feature or a fault, as the command line spells it.
pub fn spelling(value: &impl ValueEnum) -> String {
    value.to_possible_value().unwrap().get_name().into()
}
