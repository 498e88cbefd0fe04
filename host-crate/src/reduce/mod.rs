//! The reduce sink.
