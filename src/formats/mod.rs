//! Reports in, and threads out, in the formats that other tools speak.

mod read;
pub mod write;

pub use read::{
    REPORT_LIMIT, ReadError, ReviewedFiles, Root, answer_schema, compile_line_pattern, read,
    read_answer, report_schema,
};
