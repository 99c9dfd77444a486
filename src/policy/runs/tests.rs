//! Edge cases of the rules, on plain values.
