//! When reviewers are called, and what becomes of their runs.

mod budgets;
mod checkouts;
mod dedupe;
mod hooked;
mod lifecycle;
pub mod model;
mod repositories;
mod scopes;
