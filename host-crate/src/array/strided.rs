//! Elements at even distances along each axis, with no owner and no static type.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::raw::{RawArray, byte_len};
use crate::error::fail;
use crate::{DType, Result};

/// For each axis, the elements from one position to the next.
pub(crate) type Strides = SmallVec<[isize; 4]>;

#[derive(Clone)]
pub(crate) struct Strided {
    /// That of the element whose coordinates are all 0. It is aligned to an element's size.
    pub address: u64,
    pub dtype: DType,
    pub shape: Arc<[usize]>,
    pub strides: Strides,
}

/// The strides of row-major elements with no gaps.
fn contiguous_strides(shape: &[usize]) -> Strides {
    let (mut strides, mut stride) = (Strides::from_elem(0, shape.len()), 1);
    for (own, &len) in strides.iter_mut().zip(shape).rev() {
        (*own, stride) = (stride, stride * len as isize);
    }
    strides
}

impl RawArray {
    pub fn strided(&self) -> Strided {
        let (shape, strides) = (self.shape.clone(), contiguous_strides(&self.shape));
        Strided { address: self.address, dtype: self.dtype, shape, strides }
    }

    /// Some of the elements, from the one with the row-major index `first`.
    pub fn as_strided(&self, first: usize, shape: &[usize], strides: &[isize]) -> Result<Strided> {
        let Range { start, end } = extent(self.dtype, shape, strides)?;
        if start < end && (first as i128 + start < 0 || first as i128 + end > self.len() as i128) {
            fail!(
                Shape,
                "from element {first}, the shape {shape:?} with the strides {strides:?} reaches \
                 outside an array of the shape {:?}",
                self.shape
            );
        }
        let offset = if start < end { first * self.dtype.size() } else { 0 };
        Strided::new(self.address + offset as u64, self.dtype, shape, strides)
    }
}

/// From the lowest element's offset to one past the highest's.
fn extent(dtype: DType, shape: &[usize], strides: &[isize]) -> Result<Range<i128>> {
    if strides.len() != shape.len() {
        fail!(Shape, "the shape {shape:?} needs a stride for each axis, and has {strides:?}");
    }
    match byte_len(dtype, shape) {
        None => fail!(Shape, "the shape {shape:?} has too many elements of {dtype}"),
        Some(0) => Ok(0..0),
        // No sum overflows, as the lengths' product is an `isize`.
        Some(_) => {
            let spans = shape.iter().zip(strides).map(|(&len, &by)| (len as i128 - 1) * by as i128);
            Ok(spans.fold(0..1, |all, span| all.start + span.min(0)..all.end + span.max(0)))
        }
    }
}

impl Strided {
    /// An error if the elements would pass an end of the address space.
    pub fn new(address: u64, dtype: DType, shape: &[usize], strides: &[isize]) -> Result<Self> {
        let Range { start, end } = extent(dtype, shape, strides)?;
        let is_an_address = |offset: i128| {
            let bytes = offset.checked_mul(dtype.size() as i128);
            bytes.is_some_and(|bytes| {
                i64::try_from(i128::from(address) + bytes).is_ok_and(|at| at >= 0)
            })
        };
        if !(is_an_address(start) && is_an_address(end)) {
            fail!(
                Shape,
                "no memory at {address:#x} can hold {dtype} in the shape {shape:?} with the \
                 strides {strides:?}"
            );
        }
        Ok(Self { address, dtype, shape: shape.into(), strides: strides.into() })
    }

    /// From the lowest element to the end of the highest.
    pub fn bytes(&self) -> Range<u64> {
        let size = self.dtype.size() as u64;
        let mut bytes = self.address..self.address + size;
        for (&len, &stride) in self.shape.iter().zip(&self.strides) {
            let Some(last) = len.checked_sub(1) else { return self.address..self.address };
            // Only the strides of an empty array can be so long that this wraps.
            let span = (last as u64).wrapping_mul(stride as u64).wrapping_mul(size);
            let end = if stride < 0 { &mut bytes.start } else { &mut bytes.end };
            *end = end.wrapping_add(span);
        }
        bytes
    }

    /// An output needs an address of its own for each element. So each axis, from the shortest
    /// stride to the longest, must step past all that those before it span.
    pub fn expect_distinct(&self) -> Result<()> {
        let axes = self.strides.iter().zip(self.shape.iter()).filter(|(_, len)| **len > 1);
        let mut axes: Vec<_> = axes.map(|(stride, &len)| (stride.unsigned_abs(), len)).collect();
        axes.sort_unstable();
        let step_past = |spanned: usize, &(stride, len): &(usize, usize)| {
            (stride > spanned).then(|| spanned + stride * (len - 1))
        };
        if !self.shape.contains(&0) && axes.iter().try_fold(0, step_past).is_none() {
            fail!(
                Shape,
                "the shape {:?} with the strides {:?} may write an element twice",
                self.shape,
                self.strides
            );
        }
        Ok(())
    }
}
