//! The frozen ledger.
