//! Which earlier judgments count at a commit, and which of their threads come along.

mod admission;
mod arrival;
mod foreign;
mod frontier;
mod names;

pub use admission::{
    BranchState, CodeState, EditState, ancestry_by_name, comes_along, copied_commits,
};
pub use arrival::{Arrival, ArrivalFacts, arrival};
pub use foreign::{FoundIn, never_was_here};
pub use frontier::{Graph, Node, Relative, frontier, rested_on};
pub use names::Names;
