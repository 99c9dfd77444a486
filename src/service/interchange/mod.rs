//! Threads for other tools, and a pull request's whole job in CI.

mod export;

pub use export::{export, export_with_history};
