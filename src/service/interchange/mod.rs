//! Threads for other tools, and a pull request's whole job in CI.

mod ci;
mod ci_pull;
mod export;

pub use ci::{CiReport, CiRequest, ci};
pub use export::{export, export_page};

pub use crate::forge::{CiJob, JobBase};
