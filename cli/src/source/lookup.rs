//! The tables that `--table` names.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use selp::{Array, Device};

use crate::formats::{self, Description, Number, ReadOptions};
use crate::{limits, report};

pub fn read_table(path: &Path, options: &ReadOptions, device: &Device) -> Result<Array> {
    let (Description { dtype, shape, nodata, .. }, mut reader) = formats::open(path, options)?;
    let (len, name) = (shape.iter().product::<usize>(), path.display());
    ensure!(nodata.len() == 1, "{name} has {} bands, but a table has one", nodata.len());
    ensure!(
        shape.iter().filter(|&&axis| axis != 1).count() <= 1,
        "{name} has the shape {shape:?}, but a table is one row or one column"
    );
    ensure!(
        len * dtype.size() <= limits::DECODED_BYTES,
        "{name} is too large for a table: the limit is {} MiB",
        limits::DECODED_BYTES >> 20
    );
    let mut bytes = vec![0; len * dtype.size()];
    reader.read(0..len, &mut [(0, &mut bytes)]).with_context(|| format!("cannot read {name}"))?;
    let entries = bytes.chunks(dtype.size()).map(|entry| Number::from_bytes(dtype, entry));
    if let Some(nodata) = nodata[0]
        && let count @ 1.. = entries.filter(|&entry| nodata.marks(entry)).count()
    {
        let count = report::counted(count as u64, "missing value");
        report::warning(format_args!(
            "{name} has {count}, which lookup gives as {nodata}, not as nodata"
        ));
    }
    let mut table = device.zeros_of(dtype, &[len])?;
    table.view_mut().copy_from_bytes(&bytes)?;
    Ok(table)
}
