//! When reviewers are called, and what becomes of their runs.

mod budgets;
mod checkouts;
mod dedupe;
mod hooked;
mod lifecycle;
mod model;
mod repositories;
mod scopes;
