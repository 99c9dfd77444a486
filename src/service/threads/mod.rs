//! The use cases that read threads, and those that add to what is known of them.

mod add;
mod apply;
mod attribution;
mod check;
mod decide;
mod editor;
mod findings;
mod import;
mod link;
mod reconcile;
mod rename;
mod required;
mod show;
mod status;

pub use add::{Addition, add};
pub use apply::{Applied, apply};
pub use attribution::Attribution;
pub use check::{CheckRequest, check, check_with_threads};
pub use decide::{DecideRequest, Decided, decide};
pub use editor::editor_at;
pub use findings::{Filter, findings};
pub use import::{ImportRequest, import};
pub use link::{link, unlink};
pub use reconcile::{Against, Reconciled, reconcile};
pub use rename::{rename_reviewer, retire_reviewer};
pub use show::{RunDetail, Shown, details, show};
pub use status::{Overview, status};

pub use crate::history::address::split_address;
pub use crate::history::change::Selector;
