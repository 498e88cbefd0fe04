//! NumPy's `.npy`: every numeric type, both byte orders, C and Fortran order.

mod header;

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use anyhow::{Result, ensure};
use selp::DType;

use self::header::Header;
use super::{BandBuffer, Description, Layer, Reader, Writer, swap_bytes, widen_halves};

struct NpyReader {
    file: BufReader<File>,
    data_offset: u64,
    dtype: DType,
    /// The size of an element in the file. That of f16 differs from its `dtype`'s.
    stored_size: usize,
    big_endian: bool,
    fortran_shape: Option<Vec<usize>>,
    /// The row-major index at which the wanted layer starts.
    first: usize,
}

pub fn open(mut file: File, layer: Option<usize>) -> Result<(Description, Box<dyn Reader>)> {
    let Header { dtype, stored_size, big_endian, fortran_order, shape } = Header::read(&mut file)?;
    let data_offset = file.stream_position()?;
    let needed = (shape.iter().product::<usize>() * stored_size) as u64;
    let present = file.metadata()?.len().saturating_sub(data_offset);
    ensure!(present >= needed, "it is cut off: it holds {present} of {needed} bytes of data");

    let fortran_shape = (fortran_order && shape.len() > 1).then(|| shape.clone());
    let (first, shape) = match (layer, &shape[..]) {
        (Some(layer), &[layers, rows, columns]) => {
            ensure!(layer < layers, "it has no band {}: it has {layers}", layer + 1);
            (layer * rows * columns, vec![rows, columns])
        }
        _ => (0, shape),
    };
    let file = BufReader::new(file);
    let reader =
        NpyReader { file, data_offset, dtype, stored_size, big_endian, fortran_shape, first };
    Ok((Description::plain(dtype, shape), Box::new(reader)))
}

impl Reader for NpyReader {
    fn read(&mut self, elements: Range<usize>, bands: &mut [BandBuffer]) -> Result<()> {
        let elements = self.first + elements.start..self.first + elements.end;
        for (_, output) in bands {
            let stored = &mut output[..elements.len() * self.stored_size];
            match self.fortran_shape.clone() {
                Some(shape) => self.read_fortran(&shape, elements.clone(), stored)?,
                None => {
                    let offset = elements.start as u64 * self.stored_size as u64;
                    self.file.seek(SeekFrom::Start(self.data_offset + offset))?;
                    self.file.read_exact(stored)?;
                }
            }
            if self.big_endian {
                swap_bytes(stored, self.stored_size >> u32::from(self.dtype.is_complex()));
            }
            if self.dtype == DType::Bool {
                output.iter_mut().for_each(|byte| *byte = (*byte).min(1));
            } else if self.stored_size < self.dtype.size() {
                widen_halves(output);
            }
        }
        Ok(())
    }
}

impl NpyReader {
    /// Cuts the range into boxes, each with the axes before one axis fixed and those after it
    /// whole, and visits a box's elements in the order of the file.
    fn read_fortran(&mut self, shape: &[usize], range: Range<usize>, out: &mut [u8]) -> Result<()> {
        let size = self.stored_size;
        let axes = 0..shape.len();
        let in_memory: Vec<usize> = axes.clone().map(|a| shape[a + 1..].iter().product()).collect();
        let in_file: Vec<usize> = axes.clone().map(|a| shape[..a].iter().product()).collect();
        self.file.seek(SeekFrom::Start(self.data_offset))?;
        let mut position = 0;

        let mut start = range.start;
        while start < range.end {
            let index = |axis: usize| start / in_memory[axis] % shape[axis];
            let left = range.end - start;
            let fits = |&step: &usize| start.is_multiple_of(step) && step <= left;
            let axis = in_memory.iter().position(fits).unwrap_or(shape.len() - 1);
            let run = (shape[axis] - index(axis)).min(left / in_memory[axis]);
            let corner: usize = axes.clone().map(|axis| index(axis) * in_file[axis]).sum();

            for later_axes in 0..in_memory[axis] {
                let from = corner + later_axes * in_file[axis] * shape[axis];
                let (mut to, mut digits) = (start - range.start, later_axes);
                for later in axis + 1..shape.len() {
                    to += digits % shape[later] * in_memory[later];
                    digits /= shape[later];
                }
                for step in 0..run {
                    let offset = ((from + step * in_file[axis]) * size) as i64;
                    self.file.seek_relative(offset - position)?;
                    self.file
                        .read_exact(&mut out[(to + step * in_memory[axis]) * size..][..size])?;
                    position = offset + size as i64;
                }
            }
            start += run * in_memory[axis];
        }
        Ok(())
    }
}

pub struct NpyWriter {
    file: File,
    element_bytes: usize,
    /// The index of the element at the file's position.
    next: usize,
}

impl NpyWriter {
    pub fn new(mut file: File, layer: &Layer) -> Result<Self> {
        file.write_all(&header::encode(layer.dtype, layer.shape)?)?;
        Ok(Self { file, element_bytes: layer.dtype.size(), next: 0 })
    }
}

impl Writer for NpyWriter {
    fn write(&mut self, start: usize, elements: &[u8]) -> Result<()> {
        // A pipe cannot seek, and is written in order.
        if start != self.next {
            self.file
                .seek_relative((start as i64 - self.next as i64) * self.element_bytes as i64)?;
        }
        self.next = start + elements.len() / self.element_bytes;
        Ok(self.file.write_all(elements)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
