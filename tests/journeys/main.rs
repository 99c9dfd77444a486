//! The binary against real git. These need nothing but Rust and git.

#[path = "../support/mod.rs"]
pub mod support;

mod agents;
mod daily;
mod interchange;
mod matching;
mod reviewers;
mod runs;
mod setup;
mod sharing;
mod threads;
