//! The rules, as pure functions on plain values: no I/O and no clock.

pub mod authority;
pub mod change;
pub mod decisions;
#[cfg(test)]
mod fixtures;
pub mod gate;
pub mod lineage;
pub mod outcome;
pub mod rounds;
pub mod schedule;
