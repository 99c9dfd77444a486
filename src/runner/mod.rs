//! The queue, claims, liveness and budgets: what is known of runs that have not ended.

mod detach;

pub use detach::detach;
