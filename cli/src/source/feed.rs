//! The inputs of a stream, and the files that fill them.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rayon::prelude::*;
use selp::{Bindings, DType, Expr, Formula, Program, stream};

use super::files::{Files, Input};
use crate::formats::{BandBuffer, Number, Reader, nodata};

/// An input's values, or a mask.
#[derive(PartialEq)]
pub struct Column {
    pub dtype: DType,
    file: usize,
    band: usize,
    /// Nodata that is matched as loosely as GDAL matches it.
    declared_nodata: Option<Number>,
}

struct Decoder {
    path: PathBuf,
    block_rows: Option<usize>,
    reader: Box<dyn Reader>,
}

/// The columns that have one shape. Their files are decoded in parallel.
pub struct Group {
    pub shape: Vec<usize>,
    pub columns: Vec<Column>,
    /// The stream's number for the first column.
    pub first: usize,
    decoders: Vec<Decoder>,
}

/// The groups in the stream's order, and each input as an expression with its nodata and its mask.
pub fn connect(files: Files, inputs: &[Input]) -> Result<(Vec<Group>, Vec<Expr<'static>>)> {
    let masking = Program::parse("mask ? values : nodata")?;
    let mut groups = Vec::<Group>::new();
    let mut places = vec![(0, 0, None); inputs.len()];
    for (index, file) in files.open.into_iter().enumerate() {
        let own = || inputs.iter().enumerate().filter(|(_, input)| input.file == index);
        if own().next().is_none() {
            continue;
        }
        let (shape, block_rows) = (file.description.shape, file.description.block_rows);
        let nth = groups.iter().position(|group| group.shape == shape).unwrap_or_else(|| {
            groups.push(Group { shape, columns: Vec::new(), first: 0, decoders: Vec::new() });
            groups.len() - 1
        });
        for (index, input) in own() {
            let declared = input.nodata.filter(|_| input.nodata_is_declared);
            let values = groups[nth].column(input.dtype, input.band, declared);
            let mask = file.description.mask_bands.get(input.band).copied().flatten();
            places[index] =
                (nth, values, mask.map(|band| groups[nth].column(DType::U8, band, None)));
        }
        groups[nth].decoders.push(Decoder { path: file.path, block_rows, reader: file.reader });
    }
    for nth in 1..groups.len() {
        groups[nth].first = groups[nth - 1].first + groups[nth - 1].columns.len();
    }
    let expr = |(input, (group, values, mask)): (&Input, (usize, usize, Option<usize>))| {
        let stored = groups[group].expr(values);
        let values = input.nodata.map_or(stored.clone(), |nodata| stored.with_nodata(nodata));
        let Some(mask) = mask else { return Ok(values) };
        let bindings =
            Bindings::new().input("values", values).input("mask", groups[group].expr(mask));
        Ok(masking.bind(&bindings)?.last().expr())
    };
    let exprs = inputs.iter().zip(places).map(expr).collect::<Result<_>>()?;
    Ok((groups, exprs))
}

impl Group {
    /// The position of a column of the file that is being added. Inputs share a column that is alike.
    fn column(&mut self, dtype: DType, band: usize, declared_nodata: Option<Number>) -> usize {
        let column = Column { dtype, file: self.decoders.len(), band, declared_nodata };
        self.columns.iter().position(|known| *known == column).unwrap_or_else(|| {
            self.columns.push(column);
            self.columns.len() - 1
        })
    }

    fn expr(&self, column: usize) -> Expr<'static> {
        stream::input(self.first + column, self.columns[column].dtype, &self.shape)
    }

    pub fn path_of(&self, column: usize) -> &std::path::Path {
        &self.decoders[self.columns[column].file].path
    }

    /// The heights of the blocks that the files are decoded in.
    pub fn block_rows(&self) -> impl Iterator<Item = usize> {
        self.decoders.iter().filter_map(|decoder| decoder.block_rows)
    }

    /// Fills the buffer of each column that `is_read`.
    pub fn read(
        &mut self,
        is_read: &[bool],
        elements: Range<usize>,
        buffers: &mut [&mut [u8]],
    ) -> Result<()> {
        let mut requests: Vec<Vec<BandBuffer>> = self.decoders.iter().map(|_| Vec::new()).collect();
        let columns = || self.columns.iter().zip(is_read);
        for ((column, _), buffer) in columns().zip(&mut *buffers).filter(|((_, read), _)| **read) {
            requests[column.file].push((column.band, buffer));
        }
        let width = if let [_, .., width] = self.shape[..] { width } else { 1 };
        let needed = self.decoders.par_iter_mut().zip(requests);
        needed.filter(|(_, bands)| !bands.is_empty() && !elements.is_empty()).try_for_each(
            |(decoder, mut bands)| {
                let read = decoder.read(width, elements.clone(), &mut bands);
                read.with_context(|| format!("cannot read {}", decoder.path.display()))
            },
        )?;
        for ((column, _), buffer) in columns().zip(buffers).filter(|((_, read), _)| **read) {
            if let Some(declared) = column.declared_nodata {
                nodata::make_exact(declared, column.dtype, buffer);
            }
        }
        Ok(())
    }
}

impl Decoder {
    /// Reads any elements, even of a file that gives only whole rows.
    fn read(
        &mut self,
        width: usize,
        elements: Range<usize>,
        bands: &mut [BandBuffer],
    ) -> Result<()> {
        let rows = elements.start / width * width..elements.end.next_multiple_of(width);
        if self.block_rows.is_none() || rows == elements {
            return self.reader.read(elements, bands);
        }
        let size = |buffer: &[u8]| buffer.len() / elements.len();
        let mut whole: Vec<Vec<u8>> =
            bands.iter().map(|(_, buffer)| vec![0; rows.len() * size(buffer)]).collect();
        let requests = bands.iter().zip(&mut whole).map(|((band, _), rows)| (*band, &mut rows[..]));
        self.reader.read(rows.clone(), &mut requests.collect::<Vec<_>>())?;
        for ((_, buffer), whole) in bands.iter_mut().zip(whole) {
            let skipped = (elements.start - rows.start) * size(buffer);
            buffer.copy_from_slice(&whole[skipped..][..buffer.len()]);
        }
        Ok(())
    }
}
