//! Threads for other tools, and a pull request's whole job in CI.

mod checkout;
mod ci;
mod export;
mod forge;

pub use ci::{CiReport, CiRequest, ci};
pub use export::{export, export_with_history};
pub use forge::Job;
