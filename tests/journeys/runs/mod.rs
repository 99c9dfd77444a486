//! When reviewers are called, and what becomes of their runs.

mod accidents;
mod budgets;
mod checkouts;
mod dedupe;
mod hooked;
mod lifecycle;
mod measuring;
pub mod model;
mod repositories;
mod scopes;
