//! The binary against other programs. `tests/external/run` installs them and runs these.

#[path = "../support/mod.rs"]
pub mod support;

mod agents;
mod guides;
mod interchange;
mod pulls;
mod reviewers;
mod runs;
mod setup;
mod threads;
