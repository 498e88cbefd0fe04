//! The start of a `.npy` file: a version, and a Python dictionary of three entries.
//!
//! The crates for this parse any Python literal, with a parser whose build needs a C compiler.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use selp::DType;

use crate::limits;

const MAGIC: &[u8] = b"\x93NUMPY";

pub struct Header {
    pub dtype: DType,
    /// The size of an element in the file. That of f16 differs from its `dtype`'s.
    pub stored_size: usize,
    pub big_endian: bool,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
}

impl Header {
    /// Leaves `file` at the start of the data.
    pub fn read(file: &mut impl Read) -> Result<Self> {
        let text = read_dictionary(file)?.replace('"', "'");
        let damaged = |key| format!("its header has a damaged `{key}`, or none");
        // The value of a key, if it lies between these marks.
        let value = |key, opening, closing: &[char]| {
            let rest = text.split_once(&format!("'{key}'"))?.1.trim_start().strip_prefix(':')?;
            Some(rest.trim_start().strip_prefix(opening)?.split_once(closing)?.0.trim())
        };
        ensure!(
            value("descr", "[", &[']']).is_none(),
            "it holds records: save each field as an array of its own"
        );
        let stored = value("descr", "'", &['\'']).with_context(|| damaged("descr"))?;
        let (dtype, stored_size) = parse_type(stored)?;
        let fortran_order = match value("fortran_order", "", &[',', '}']) {
            Some("True") => true,
            Some("False") => false,
            _ => bail!(damaged("fortran_order")),
        };
        let shape = value("shape", "(", &[')']).and_then(parse_shape);
        let shape = shape.with_context(|| damaged("shape"))?;
        check_shape(&shape)?;
        Ok(Self { dtype, stored_size, big_endian: stored.starts_with('>'), fortran_order, shape })
    }
}

/// The header of a little-endian array in C order.
pub fn encode(dtype: DType, shape: &[usize]) -> Result<Vec<u8>> {
    let (order, code) = (if dtype.size() == 1 { '|' } else { '<' }, type_code(dtype));
    let shape: String = shape.iter().map(|length| format!("{length},")).collect();
    let text =
        format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({shape}), }}");
    // The data starts at a multiple of 64 bytes, after 10 of preamble and a closing newline.
    let width = (text.len() + 11).next_multiple_of(64) - 11;
    let length = u16::try_from(width + 1)?.to_le_bytes();
    Ok([MAGIC, &[1, 0], &length, format!("{text:width$}\n").as_bytes()].concat())
}

fn read_dictionary(file: &mut impl Read) -> Result<String> {
    let mut take = |count| {
        let mut bytes = vec![0; count];
        file.read_exact(&mut bytes).map(|()| bytes).ok().context("it is cut off in its header")
    };
    let start = take(MAGIC.len() + 2)?;
    ensure!(!start.starts_with(b"PK"), "it is an .npz archive: unzip it to get its .npy files");
    ensure!(start.starts_with(MAGIC), "it does not begin as a .npy file does");
    let length = match start[MAGIC.len()] {
        1 => take(2)?,
        2 | 3 => take(4)?,
        version => bail!("it has version {version} of the format, and only 1 to 3 are known"),
    };
    let length = length.iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte));
    let limit = limits::NPY_HEADER_BYTES;
    ensure!(length <= limit, "its header claims {length} bytes, and the limit is {limit}");
    Ok(String::from_utf8_lossy(&take(length)?).into_owned())
}

/// NumPy's code for a type, without the byte order.
fn type_code(dtype: DType) -> String {
    let kind = match dtype.integer_range() {
        Some((0, _)) => 'u',
        Some(_) => 'i',
        None if dtype.is_real() || dtype == DType::F16 => 'f',
        None if dtype.is_complex() => 'c',
        None => 'b',
    };
    format!("{kind}{}", dtype.size())
}

/// The type that a code is read as, and the size of a stored element.
fn parse_type(stored: &str) -> Result<(DType, usize)> {
    let code = stored.strip_prefix(['<', '>', '|', '=']).unwrap_or(stored);
    match (DType::ALL.iter().find(|&&dtype| type_code(dtype) == code), code) {
        (Some(&dtype), _) => Ok((dtype, dtype.size())),
        (None, "f2") => Ok((DType::F32, 2)),
        (None, "f16" | "c32") => {
            bail!("it holds long doubles, whose layout differs between machines: save it as f64")
        }
        _ => bail!("it holds NumPy's type {stored:?}, which is not a number"),
    }
}

fn parse_shape(lengths: &str) -> Option<Vec<usize>> {
    // Python 2 wrote long integers as `3L`.
    let parse = |length: &str| length.trim().trim_end_matches('L').parse().ok();
    lengths.split_terminator(',').map(parse).collect()
}

fn check_shape(shape: &[usize]) -> Result<()> {
    let axes = shape.len();
    ensure!(axes <= limits::AXES, "it claims {axes} axes, and the limit is {}", limits::AXES);
    let elements = shape.iter().map(|&length| length.max(1) as u64).fold(1, u64::saturating_mul);
    ensure!(
        elements <= limits::ELEMENTS,
        "it claims the shape {shape:?}, and the limit is {} elements",
        limits::ELEMENTS
    );
    Ok(())
}
