//! When a review is needed, allowed, and still of use.

mod budget;
mod coverage;
mod lifecycle;
mod line;

pub use budget::{Amount, Limit, Spend};
pub use coverage::{CoveringRun, Evidence, Reach, Reuse, burst_key};
pub use lifecycle::{Pause, Standing, Wait, is_hung, is_idle};
pub use line::{Line, Step, Upstream};

#[cfg(test)]
mod tests;
