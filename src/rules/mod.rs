//! The rules, as pure functions on plain values: no I/O and no clock.

pub mod decisions;
pub mod gate;
pub mod lineage;
pub mod rounds;
pub mod runs;
