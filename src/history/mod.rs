//! What the ledger says of a change, and the judgments that add to it.
//!
//! 1. `change` says where the change under review starts.
//! 2. `search` finds the earlier judgments whose code leads to its head.
//! 3. `thread_set` loads one reviewer's threads from those, and joins them if there are several.
//! 4. `judging` relates a run's findings to that set, and appends the run with its judgment.
//!
//! A read takes the first three steps. `tracked` then weighs decisions, and `origins` tells the
//! change's own threads from the backlog, and `groups` finds those that are one defect.
//! `covering_runs` says which commits have been reviewed.

pub mod address;
mod backlog;
pub mod change;
pub mod commits;
mod covering_runs;
mod events;
mod groups;
mod judging;
pub mod keys;
mod listing;
mod locate;
mod origins;
mod reachability;
mod recheck;
mod references;
mod rewrites;
mod search;
mod suggestions;
mod thread_set;
mod tracked;
mod waivers;

pub use backlog::Unread;
pub use covering_runs::{CoveringRuns, LiveRun, Standard, Whose, is_review};
pub use events::{Histories, listed_entries, with_views};
pub use groups::{count_backlog, count_defects, group_all, group_backlog};
pub use judging::{
    KnownSecrets, Purpose, carry_to_pushed, earlier_runs, join_change, record, record_locked,
    redact, store_joins,
};
pub use listing::{Listing, in_batches};
pub use locate::{Addressed, Located, judgment_of, locate, thread_now, thread_set_of, threads_now};
pub use reachability::Reachability;
pub use recheck::{Questions, Rechecking, Said, Wanted, known_answers};
pub use references::References;
pub use rewrites::note_rewrites;
pub use search::{ByReviewer, predecessors};
pub use suggestions::{add_edits, unchanged_place};
pub use thread_set::{Access, Closed, ThreadSet};
pub use tracked::{ThreadList, Tracked, list, read_texts};
pub use waivers::{resolved_in_change, waivers};
