//! The binary against real git. These need nothing but Rust and git.

#[path = "../support/mod.rs"]
pub mod support;

mod interchange;
mod matching;
mod threads;

// These also need named pipes, signals or symbolic links.
#[cfg(unix)]
mod agents;
#[cfg(unix)]
mod daily;
#[cfg(unix)]
mod reviewers;
#[cfg(unix)]
mod runs;
#[cfg(unix)]
mod setup;
#[cfg(unix)]
mod sharing;
