//! `init`, `doctor`, `uninstall` and `manual`, and the hooks that `init` installs.

pub mod hooked;
mod hooks;
mod remote;
mod start;
