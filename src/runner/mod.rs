//! The queue, claims, liveness and budgets: what is known of runs that have not ended.
//!
//! There is no daemon. All of it is files in the state folder, and a file lock is the proof of life.
//!
//! A hook leaves a `HookEvent`. That becomes an `Order` for each reviewer, and a `Job` in the `Queue` if
//! there is work to do. The queue is changed only through a `QueueGuard`, which holds its lock. A worker
//! holds a `Lease` on each of its jobs. A reviewer's `ReviewerState` outlasts its jobs.

mod book;
mod checkouts;
mod detach;
mod files;
mod job;
mod marker;
mod monitor;
mod queue;

pub use book::ReviewerState;
pub use checkouts::{Checkout, remove_checkouts};
pub use detach::detach;
pub use job::{Goal, Job, Order, Stage};
pub use marker::HookEvent;
pub use monitor::Monitor;
pub use queue::{Lease, Liveness, Queue, QueueGuard};
