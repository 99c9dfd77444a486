//! The main job on a real package with real ruff, and the terminal UI in tmux.

mod main_job;
mod triage;
