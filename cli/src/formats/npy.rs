//! NumPy's `.npy`: every numeric type, both byte orders, C and Fortran order.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use npyz::{Endianness, NpyHeader, Order};
use selp::DType;

use super::{BandBuffer, Description, Layer, Reader, Writer, swap_bytes, widen_halves};
use crate::limits;

const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's code for a type, without the byte order.
fn type_code(dtype: DType) -> String {
    let kind = match dtype.integer_range() {
        Some((0, _)) => 'u',
        Some(_) => 'i',
        None if dtype.is_real() => 'f',
        None if dtype.is_complex() => 'c',
        None => 'b',
    };
    format!("{kind}{}", dtype.size())
}

struct NpyReader {
    file: BufReader<File>,
    data_offset: u64,
    dtype: DType,
    /// The size of an element in the file. That of f16 differs from its `dtype`'s.
    stored_size: usize,
    foreign_order: bool,
    fortran_shape: Option<Vec<usize>>,
}

pub fn open(mut file: File) -> Result<(Description, Box<dyn Reader>)> {
    let header = read_header(&mut file)?;
    let npyz::DType::Plain(stored) = header.dtype() else { bail!(RECORDS) };
    let code = &stored.to_string()[1..];
    let known = DType::ALL.iter().copied().find(|&dtype| type_code(dtype) == code);
    let dtype = match (known, code) {
        (Some(dtype), _) => dtype,
        (None, "f2") => DType::F32,
        (None, "f16" | "c32") => {
            bail!("it holds long doubles, whose layout differs between machines: save it as f64")
        }
        _ => bail!("it holds NumPy's type '{stored}', which is not a number"),
    };
    let stored_size = if known.is_some() { dtype.size() } else { 2 };

    let axes = header.shape().len();
    ensure!(axes <= limits::AXES, "it claims {axes} axes, and the limit is {}", limits::AXES);
    let data_offset = file.stream_position()?;
    let needed = header.len() * stored_size as u64;
    let present = file.metadata()?.len().saturating_sub(data_offset);
    ensure!(present >= needed, "it is cut off: it holds {present} of {needed} bytes of data");

    let shape: Vec<usize> = header.shape().iter().map(|&length| length as usize).collect();
    let reader = NpyReader {
        file: BufReader::new(file),
        data_offset,
        dtype,
        stored_size,
        foreign_order: ![Endianness::of_machine(), Endianness::Irrelevant]
            .contains(&stored.endianness()),
        fortran_shape: (header.order() == Order::Fortran && axes > 1).then(|| shape.clone()),
    };
    Ok((Description::plain(dtype, shape), Box::new(reader)))
}

const RECORDS: &str = "it holds records: save each field as an array of its own";

/// Checks what `npyz` takes on trust (length, nesting and the shape's product), then parses.
fn read_header(file: &mut File) -> Result<NpyHeader> {
    const CUT_OFF: &str = "it is cut off in its header";
    let mut bytes = vec![0; 12];
    file.read_exact(&mut bytes).ok().context(CUT_OFF)?;
    ensure!(!bytes.starts_with(b"PK"), "it is an .npz archive: unzip it to get its .npy files");
    ensure!(bytes.starts_with(MAGIC), "it does not begin as a .npy file does");
    let text_start = if bytes[6] == 1 { 10 } else { 12 };
    let length = bytes[8..text_start].iter().rev().fold(0, |sum, &byte| sum << 8 | byte as usize);
    ensure!(
        (12..=limits::NPY_HEADER_BYTES).contains(&length),
        "its header claims {length} bytes, and the limit is {}",
        limits::NPY_HEADER_BYTES
    );
    bytes.resize(text_start + length, 0);
    file.read_exact(&mut bytes[12..]).ok().context(CUT_OFF)?;

    // Python 2 wrote long integers as `3L`.
    for index in text_start + 1..bytes.len() {
        if bytes[index] == b'L' && bytes[index - 1].is_ascii_digit() {
            bytes[index] = b' ';
        }
    }
    let text = String::from_utf8_lossy(&bytes[text_start..]);
    ensure!(text.matches(['{', '(', '[']).count() <= 3 && !text.contains("[("), RECORDS);
    let shape = text.split(['(', ')']).nth(1).context("its header is damaged: it has no shape")?;
    let mut elements = 1u64;
    for length in shape.split(',').map(str::trim).filter(|length| !length.is_empty()) {
        let length: u64 = length.parse().ok().context("its header has a damaged shape")?;
        elements = elements.saturating_mul(length.max(1));
    }
    ensure!(
        elements <= limits::ELEMENTS,
        "it claims the shape ({shape}), and the limit is {} elements",
        limits::ELEMENTS
    );
    NpyHeader::from_reader(&bytes[..]).or_else(|error| {
        bail!("its header is damaged: {}", error.to_string().lines().next().unwrap_or_default())
    })
}

impl Reader for NpyReader {
    fn read(&mut self, elements: Range<usize>, bands: &mut [BandBuffer]) -> Result<()> {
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
            if self.foreign_order {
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

pub struct NpyWriter(File);

impl NpyWriter {
    pub fn new(mut file: File, layer: &Layer) -> Result<Self> {
        let order = if layer.dtype.size() == 1 { "|" } else { Endianness::of_machine().to_str() };
        let code = type_code(layer.dtype);
        let shape: String = layer.shape.iter().map(|length| format!("{length},")).collect();
        let text =
            format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({shape}), }}");
        // The data starts at a multiple of 64 bytes, after 10 of preamble and a closing newline.
        let width = (text.len() + 11).next_multiple_of(64) - 11;
        let length = u16::try_from(width + 1)?.to_le_bytes();
        file.write_all(&[MAGIC, &[1, 0], &length, format!("{text:width$}\n").as_bytes()].concat())?;
        Ok(Self(file))
    }
}

impl Writer for NpyWriter {
    fn write(&mut self, elements: &[u8]) -> Result<()> {
        Ok(self.0.write_all(elements)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
