//! The queue, claims, liveness and budgets: what is known of runs that have not ended.
//!
//! There is no daemon. All of it is files in the state folder, and a file lock is the proof of life.

mod book;
mod checkouts;
mod detach;
mod files;
mod job;
mod marker;
mod monitor;
mod queue;

pub use book::Book;
pub use checkouts::{Checkout, remove_checkouts};
pub use detach::detach;
pub use job::{Goal, Job, Order, Stage};
pub use marker::Marker;
pub use monitor::Monitor;
pub use queue::{Desk, Lease, Liveness, Queue};
