//! Asking for reviews, and looking at runs.
//!
//! A hook or a request makes an *order*. `plan` turns it into a scope, or finds that it is a
//! duplicate; `route` acts on that under the queue's lock; and a `worker` runs what is left.

mod activity;
mod keys;
mod lines;
mod text;
mod view;
mod whereabouts;
mod witnesses;

pub use activity::{ActivityState, ReviewerActivity, activity, uncovered};
pub use keys::new_run;
pub use lines::import_scope;
pub use text::{dollars, elapsed};
pub use view::{RunView, find, list, view};
