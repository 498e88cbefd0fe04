//! Shapes, and how they broadcast.

use std::sync::Arc;

use crate::array::byte_len;
use crate::error::fail;
use crate::{DType, Result};

/// The length of each axis. Their product is an `isize`.
pub(crate) type Shape = Arc<[usize]>;

/// `shape`, unless its elements could not be counted.
pub(crate) fn checked_shape(shape: impl Into<Shape>) -> Result<Shape> {
    let shape = shape.into();
    if byte_len(DType::U8, &shape).is_none() {
        fail!(Shape, "the shape {shape:?} has too many elements");
    }
    Ok(shape)
}

/// Whether `from` broadcasts to `to`, which does not stretch.
pub(crate) fn stretches_to(from: &[usize], to: &[usize]) -> bool {
    from.len() <= to.len() && from.iter().rev().zip(to.iter().rev()).all(|(a, b)| a == b || *a == 1)
}

/// The shape that both stretch to, as in NumPy.
pub(crate) fn stretched(a: &[usize], b: &[usize]) -> Option<Vec<usize>> {
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    let mut shape = long.to_vec();
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        *len = if *len == 1 { other } else { *len };
    }
    stretches_to(short, &shape).then_some(shape)
}

/// The same, or an error.
pub(crate) fn broadcast(a: &[usize], b: &[usize]) -> Result<Shape> {
    let Some(shape) = stretched(a, b) else { fail!(Shape, "shapes differ: {a:?} and {b:?}") };
    checked_shape(shape)
}
