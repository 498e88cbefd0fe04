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

/// The groups in the stream's order, and each input.
pub fn connect(files: &mut Files, inputs: &[Input]) -> Result<(Vec<Group>, Vec<Stored>)> {
    let mut groups = Vec::<Group>::new();
    let mut add_decoder = |shape: &[usize], decoder| {
        let nth = groups.iter().position(|group| group.shape == shape).unwrap_or_else(|| {
            groups.push(Group {
                shape: shape.into(),
                columns: Vec::new(),
                first: 0,
                decoders: Vec::new(),
            });
            groups.len() - 1
        });
        groups[nth].decoders.push(decoder);
        (nth, groups[nth].decoders.len() - 1)
    };
    // For each part of each input: its group and decoder, its band, its mask's band, and nodata to match loosely.
    let (mut parts, mut decoders) = (Vec::new(), BTreeMap::new());
    for input in inputs {
        let first = input.planes[0].file;
        if input.planes.len() > MOST_COLUMNS
            || files.open[first].reader.is_none() && !decoders.contains_key(&first)
        {
            let (stack, path) = (Stack::new(input, files)?, files.open[first].path.clone());
            let mask = stack.has_masks().then_some(MASK_BAND);
            let place = add_decoder(
                &input.shape(files),
                Decoder { path, is_stack: true, block_rows: Some(1), reader: Box::new(stack) },
            );
            parts.push((false, vec![(place, 0, mask, None)]));
            continue;
        }
        let part = |plane: &Plane| {
            let (mask, file) = (plane.mask_band(files), &mut files.open[plane.file]);
            let place = *decoders.entry(plane.file).or_insert_with(|| {
                let reader =
                    window::through(file.window, file.reader.take().expect("it is taken once"));
                add_decoder(
                    &file.description.shape,
                    Decoder {
                        path: file.path.clone(),
                        is_stack: false,
                        block_rows: file.description.block_rows,
                        reader,
                    },
                )
            });
            (place, plane.band, mask, plane.declared_nodata())
        };
        parts.push((input.is_stacked, input.planes.iter().map(part).collect()));
    }
    let mut columns = |input: &Input,
                       &((group, file), band, mask, declared_nodata): &(
        (usize, usize),
        _,
        Option<_>,
        _,
    )| {
        let values =
            groups[group].column(Column { dtype: input.dtype, file, band, declared_nodata });
        (
            group,
            values,
            mask.map(|band| {
                groups[group].column(Column { dtype: DType::U8, file, band, declared_nodata: None })
            }),
        )
    };
    let columns =
        Vec::from_iter(inputs.iter().zip(&parts).map(|(input, (_, parts))| {
            Vec::from_iter(parts.iter().map(|part| columns(input, part)))
        }));
    for nth in 1..groups.len() {
        groups[nth].first = groups[nth - 1].first + groups[nth - 1].columns.len();
    }
    let stored = |(columns, &(is_stacked, _)): (Vec<(usize, usize, Option<usize>)>, &(bool, _))| {
        let joined = |mut parts: Vec<Expr<'static>>| {
            if is_stacked { embedding::stack(&Vec::from_iter(&parts)) } else { Ok(parts.remove(0)) }
        };
        let mask = |&(group, _, mask): &(usize, _, Option<usize>)| {
            embedding::cast(
                &mask.map_or(true.expr().into_any(), |mask| groups[group].expr(mask)),
                DType::Bool,
            )
        };
        let masks = columns
            .iter()
            .any(|own| own.2.is_some())
            .then(|| joined(columns.iter().map(mask).collect::<selp::Result<_>>()?)?.into_typed());
        Ok(Stored {
            values: joined(
                columns.iter().map(|&(group, values, _)| groups[group].expr(values)).collect(),
            )?,
            mask: masks.transpose()?,
        })
    };
    let stored = columns.into_iter().zip(&parts).map(stored).collect::<Result<_>>()?;
    Ok((groups, stored))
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
