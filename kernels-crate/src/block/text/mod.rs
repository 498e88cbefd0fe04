//! Packing text.
