//! The `selp` command.

fn main() {}
