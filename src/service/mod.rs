//! One typed, headless function per use case, shared by every face.

pub mod agents;
pub mod interchange;
pub mod pulls;
pub mod reviewers;
pub mod runs;
pub mod setup;
pub mod sharing;
pub mod threads;
