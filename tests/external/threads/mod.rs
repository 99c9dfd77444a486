//! The main job on a real package with real ruff, and the terminal UI in tmux.

pub mod main_job;
mod triage;
