//! Reports in, exports out, and pull requests in CI.

mod ci;
mod export;
mod import;
mod tools;
