//! Ready-made reviewers against the real programs.

pub mod harness;
pub mod mock;
