//! Pull requests both ways: on a real Gitea, and on mocks of GitHub and GitLab.

mod faults;
mod gitea;
pub mod harness;
mod stories;
