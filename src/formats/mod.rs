//! Reports in, and threads out, in the formats that other tools speak.

mod read;
pub mod write;

pub use read::{
    REPORT_LIMIT, ReadError, ReviewedFiles, Root, answer_schema, compile_line_pattern,
    is_whole_answer, read, read_answer, read_verdicts, repeated_mark, report_schema, stated_usage,
    verdicts_schema,
};
