//! What to write on a pull request. All of it is pure: the facts go in, and writes come out.
//!
//! `defects` finds the comment that each defect already has, `plan` lists the writes that are
//! missing, and `wording` and `summary` give their text.

mod defects;
mod diff;
mod plan;
mod summary;
#[cfg(test)]
pub(crate) mod tests;
mod wording;

pub use defects::{Defect, Likeness, Post, Posts, code_key};
pub use diff::DiffLines;
pub use plan::{Answer, Facts, NewComment, Write, plan};
pub use wording::prose;
