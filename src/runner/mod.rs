//! The queue, its worker and its log: all that concerns runs which have not ended.
//!
//! There is no daemon. All of it is files in the state folder, and a file lock is the proof of life.
//!
//! A hook leaves a `HookEvent`, which `intake` turns into a `JobRequest` for each reviewer. `plan`
//! finds what a request needs, and `route` makes it a `Job` in the `Queue` if that is a review. A
//! `worker` holds a `Lease` on each of its jobs, and every job leaves through `ending`. The queue is
//! changed only through a `QueueGuard`, which holds its lock.

mod activity;
mod checkouts;
mod commit_note;
mod context;
mod control;
mod detach;
mod ending;
mod files;
mod fix_journal;
mod hook_event;
mod ids;
mod intake;
mod job;
pub mod log;
mod monitor;
mod new_blockers;
mod plan;
mod queue;
mod recheck;
mod relevance;
mod review;
mod reviewer_state;
mod route;
mod shown_threads;
mod view;
mod worker;

pub use activity::activity;
pub use checkouts::{Checkout, remove_checkouts};
pub use commit_note::CommitNote;
pub use control::{cancel, wait_for, wait_until_over};
pub use detach::{detach, sync_in_background};
pub use fix_journal::{FixJournal, FixProgress};
pub use ids::{ended_run, resolve_finding, resolve_run};
pub use intake::{await_hooks, catch_up, note_first_use, queue_head, queue_noted, submit};
pub use job::{Goal, JobRequest};
pub use new_blockers::take_new_blockers;
pub use plan::plan;
pub use queue::Queue;
pub use recheck::{RecheckJob, Rechecked};
pub use view::RunViewer;
pub use worker::{WORKER_COMMAND, work};
