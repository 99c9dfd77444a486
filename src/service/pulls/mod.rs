//! A pull request both ways: what is said there becomes threads and decisions, and threads become
//! comments.

mod commands;
mod connection;
mod listing;
mod posting;
mod pr;
mod remarks;
mod reply;
mod session;
mod waivers;

pub use connection::{Connection, ForgeChoice, is_unavailable};
pub use posting::Posted;
pub use pr::{PrReport, PrRequest, pr};
pub use reply::{Replied, ReplyRequest, reply};
pub use session::{Heard, PullSession};
pub use waivers::disallow_waivers;

pub use crate::forge::ForgeKind;
