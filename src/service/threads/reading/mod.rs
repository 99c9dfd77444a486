//! What is stored, as people see it. Only `reconcile` writes anything: the joins that are missing.

mod editor;
mod entries;
mod history;
mod listing;
mod locate;
mod show;
mod tracked;

pub use editor::editor_at;
pub use entries::{Against, Reconciled, listed_entries, reconcile};
pub use listing::{Filter, findings, list, list_one, threads_of, tracked_for};
pub use locate::{locate, threads_now};
pub use show::{RunDetail, Shown, details, show};
pub use tracked::{Tracked, tracked_at};
