//! Asking for reviews, and looking at runs.
//!
//! A hook or a request makes an *order*. `plan` turns it into a scope, or finds that it is a
//! duplicate; `route` acts on that under the queue's lock; and a `worker` runs what is left.
//! Every run leaves the queue through `ending`.
//!
//! What is a duplicate is `rules::runs`'s to say. `lines` gives it the commits in question, and
//! `witnesses` the earlier runs. `view`, `activity` and `stats` only read.

mod activity;
mod control;
mod ending;
mod hooks;
mod keys;
mod lines;
mod plan;
mod relevance;
mod request;
mod route;
mod stats;
mod text;
mod uncovered;
mod unended;
mod view;
mod whereabouts;
mod witnesses;
mod worker;

pub use activity::{ActivityState, ReviewerActivity, activity};
pub use control::{cancel, wait, wait_for};
pub use hooks::{catch_up, note_first_use, queue_head};
pub use keys::new_run;
pub use lines::import_scope;
pub use plan::{Plan, Work, plan};
pub use request::{RunRequest, Target, request};
pub use stats::{ReviewerStats, stats};
pub use uncovered::uncovered;
pub use view::{RunView, find, list, resolve, view};
pub use worker::{WORKER_COMMAND, work};
