//! Findings in, threads out.
//!
//! The way from a commit to a judgment leads through three modules:
//!
//! 1. `predecessors` finds the earlier judgments that count at the commit: those on its ancestors,
//!    and on the commits that it was amended, rebased, squashed or picked from.
//! 2. `inventory` loads one reviewer's threads from those judgments, and joins them where there are
//!    several.
//! 3. `judging` has the matcher (`crate::reconcile`) relate a run's findings to that inventory, and
//!    appends the run with its judgment. It starts at [`record`].
//!
//! The other use cases take the same first two steps. `reading` then weighs decisions and lists the
//! threads, `gate` tells which of them a change must answer for, and `amending` appends what people
//! say about them. `address` turns the ids that people type into findings.

mod address;
mod amending;
mod gate;
mod inventory;
mod judging;
mod predecessors;
mod reading;

pub use address::split_address;
pub use amending::{
    Addition, Attribution, DecideRequest, Decided, add, decide, link, rename_reviewer,
    retire_reviewer, unlink,
};
pub use gate::{CheckRequest, Gate, Overview, Shortfall, check, status};
pub use judging::{
    ImportRequest, import, is_omission, lacks_baseline, record, record_baseline, store_joins,
};
pub use predecessors::note_rewrites;
pub use reading::{
    Against, Filter, Reconciled, RunDetail, Shown, details, editor_at, findings, reconcile, show,
    threads_of,
};
