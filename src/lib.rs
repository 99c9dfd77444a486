//! Code reviews kept in git: one list of what is wrong at this commit.
//!
//! A *run* is one review of one scope by one *reviewer*. It makes *findings*. A *judgment* relates
//! those findings to the *threads* that were active before, a thread being one defect over time.
//! A *decision* is somebody's word on a finding. All of them are immutable records in the *ledger*.
//!
//! The modules are listed from the top down, and each imports only from the groups after its own.

pub mod cli;
pub mod mcp;
pub mod tui;

pub mod service;

pub mod runner;

pub mod forge;
pub mod history;

pub mod workspace;

pub mod config;
pub mod hooks;
pub mod ledger;
pub mod reviewers;

pub mod formats;
pub mod repo;

pub mod platform;
pub mod text;

pub mod reconcile;
pub mod redact;
pub mod rules;

pub mod model;

#[cfg(test)]
mod reference;
