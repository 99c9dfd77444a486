//! All that differs between Linux, macOS and Windows. No other module asks which system it is on.
//!
//! `unix.rs` and `windows.rs` offer the same items, which are documented in `unix.rs`.

mod processes;
mod removal;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use processes::{ProcessTable, boot_time, nearest_ancestor, wait_for_exit};
pub use removal::remove_folder;
pub use system::*;

/// Whether the usual file system takes `a.py` and `A.py` for one file.
pub const IGNORES_CASE: bool = cfg!(any(target_os = "macos", windows));

/// A path as git and the settings spell it, with `/` between its parts.
pub fn with_slashes(path: &str) -> String {
    path.replace(std::path::MAIN_SEPARATOR, "/")
}
