//! When a review is needed, allowed, and still of use.

mod budget;
mod coverage;
mod lifecycle;
mod line;
mod plan;

pub use budget::Limit;
pub use coverage::{CoveringRun, PastRuns, Reach, Reuse, burst_key};
pub use lifecycle::{FreshnessFacts, Pause, Wait, is_hung, is_idle};
pub use line::{Line, Step, Upstream};
pub use plan::{Plan, Setback, Situation, plan};

#[cfg(test)]
mod tests;
