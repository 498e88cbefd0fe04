//! The inputs of a stream, and the files that fill them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rayon::prelude::*;
use selp::{DType, Expr, Operand, embedding, stream};

use super::files::{Files, Input, Plane};
use super::stack::{MASK_BAND, Stack};
use super::window;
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
    /// For a stack, that of its first file. Its errors name the file themselves.
    path: PathBuf,
    is_stack: bool,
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

/// An input as its files store it.
pub struct Stored {
    pub values: Expr<'static>,
    pub mask: Option<Expr<'static, bool>>,
}

/// An input with more bands is one column of the stream, as a kernel reads a limited number.
const MOST_COLUMNS: usize = 32;

/// The columns of one band, or of a whole stack, in their group.
struct Part {
    group: usize,
    values: usize,
    mask: Option<usize>,
}

#[derive(Default)]
struct Groups {
    all: Vec<Group>,
    /// For each file that has a decoder: its group, and its place there.
    of_file: BTreeMap<usize, [usize; 2]>,
}

/// The groups in the stream's order, and each input.
pub fn connect(files: &mut Files, inputs: &[Input]) -> Result<(Vec<Group>, Vec<Stored>)> {
    let mut groups = Groups::default();
    let parts =
        inputs.iter().map(|input| groups.add_input(input, files)).collect::<Result<Vec<_>>>()?;
    let mut groups = groups.all;
    for nth in 1..groups.len() {
        groups[nth].first = groups[nth - 1].first + groups[nth - 1].columns.len();
    }
    let stored = |(input, parts): (&Input, Vec<Part>)| {
        let joined = |mut own: Vec<Expr<'static>>| match input.is_stacked
            && groups[parts[0].group].shape.len() == 2
        {
            true => embedding::stack(&Vec::from_iter(&own)),
            false => Ok(own.remove(0)),
        };
        let mask = |part: &Part| {
            embedding::cast(
                &part.mask.map_or(true.expr().into_any(), |mask| groups[part.group].expr(mask)),
                DType::Bool,
            )
        };
        let has_masks = parts.iter().any(|part| part.mask.is_some());
        let mask = has_masks
            .then(|| joined(parts.iter().map(mask).collect::<selp::Result<_>>()?)?.into_typed())
            .transpose()?;
        Ok(Stored {
            values: joined(
                parts.iter().map(|part| groups[part.group].expr(part.values)).collect(),
            )?,
            mask,
        })
    };
    let stored = inputs.iter().zip(parts).map(stored).collect::<Result<_>>()?;
    Ok((groups, stored))
}

impl Groups {
    fn add_decoder(&mut self, shape: &[usize], decoder: Decoder) -> [usize; 2] {
        let nth = self.all.iter().position(|group| group.shape == shape).unwrap_or_else(|| {
            self.all.push(Group {
                shape: shape.into(),
                columns: Vec::new(),
                first: 0,
                decoders: Vec::new(),
            });
            self.all.len() - 1
        });
        self.all[nth].decoders.push(decoder);
        [nth, self.all[nth].decoders.len() - 1]
    }

    fn add_part(&mut self, group: usize, values: Column, mask: Option<usize>) -> Part {
        let mask = mask.map(|band| Column {
            dtype: DType::U8,
            file: values.file,
            band,
            declared_nodata: None,
        });
        Part {
            group,
            values: self.all[group].column(values),
            mask: mask.map(|mask| self.all[group].column(mask)),
        }
    }

    fn add_input(&mut self, input: &Input, files: &mut Files) -> Result<Vec<Part>> {
        let (dtype, first) = (input.dtype, input.planes[0].file);
        let is_closed = files.open[first].reader.is_none() && !self.of_file.contains_key(&first);
        if is_closed || input.planes.len() > MOST_COLUMNS {
            let (stack, path) = (Stack::new(input, files)?, files.open[first].path.clone());
            let mask = stack.has_masks().then_some(MASK_BAND);
            let decoder =
                Decoder { path, is_stack: true, block_rows: Some(1), reader: Box::new(stack) };
            let [group, file] = self.add_decoder(&input.shape(files), decoder);
            return Ok(vec![self.add_part(
                group,
                Column { dtype, file, band: 0, declared_nodata: None },
                mask,
            )]);
        }
        let part = |plane: &Plane| {
            let (mask, own) = (plane.mask_band(files), &mut files.open[plane.file]);
            if let Some(reader) = own.reader.take() {
                let (path, block_rows) = (own.path.clone(), own.description.block_rows);
                let decoder = Decoder {
                    path,
                    is_stack: false,
                    block_rows,
                    reader: window::through(own.window, reader),
                };
                let place = self.add_decoder(&own.description.shape, decoder);
                self.of_file.insert(plane.file, place);
            }
            let [group, file] = self.of_file[&plane.file];
            self.add_part(
                group,
                Column { dtype, file, band: plane.band, declared_nodata: plane.declared_nodata() },
                mask,
            )
        };
        Ok(input.planes.iter().map(part).collect())
    }
}

impl Group {
    /// The position of a column. Inputs share a column that is alike.
    fn column(&mut self, column: Column) -> usize {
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
                if decoder.is_stack {
                    read
                } else {
                    read.with_context(|| format!("cannot read {}", decoder.path.display()))
                }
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
