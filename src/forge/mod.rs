//! What a forge's CI job tells us, and the commits that its checkout lacks.

mod checkout;
mod job;

pub use checkout::PullCheckout;
pub use job::{CiJob, JobBase, JobSubject};
