//! The histogram sink.
