//! The `text` suite.

pub fn run(_: &crate::harness::Bench) -> anyhow::Result<()> {
    Ok(())
}
