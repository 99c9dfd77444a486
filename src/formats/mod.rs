//! Reports in, and threads out, in the formats that other tools speak.

mod read;
pub mod write;

pub use read::{REPORT_LIMIT, ReadError, Root, answer_schema, read, read_answer, report_schema};
