//! Reports in, exports out, and pull requests in CI.

mod export;
mod import;
