//! The use cases that read threads, and those that add to what is known of them.

mod add;
mod apply;
mod attribution;
mod bulk;
mod check;
mod decide;
mod editor;
mod findings;
mod import;
mod link;
mod open_after;
mod recheck;
mod reconcile;
mod rename;
mod required;
mod show;
mod staged;
mod status;
mod uncommitted;

pub use crate::runner::Rechecked;
pub use add::{Addition, add};
pub use apply::{Applied, apply};
pub use attribution::Attribution;
pub use bulk::matching_in_run;
pub use check::{CheckRequest, check, check_with_threads};
pub use decide::{DecideRequest, Decided, Signature, decide, decide_as};
pub use editor::editor_at;
pub use findings::{Filter, findings, listing};
pub use import::{ImportRequest, import};
pub use link::{link, unlink};
pub use open_after::{OpenAfter, open_after};
pub use recheck::recheck;
pub use reconcile::{Against, Reconciled, reconcile};
pub use rename::{rename_reviewer, retire_reviewer};
pub use show::{RunDetail, Shown, show};
pub use staged::check_staged;
pub use status::{Overview, status, status_with_gate};
pub use uncommitted::Uncommitted;

pub use crate::history::Listing;
pub use crate::history::address::split_address;
pub use crate::history::change::Selector;
