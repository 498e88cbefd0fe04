//! Views, as changes of coordinates. One serves an expression and an output alike.

use std::ops::RangeBounds;
use std::sync::Arc;

use super::pick::Pick;
use super::shape::Shape;
use crate::Result;
use crate::array::{Strided, Strides, range_of_axis};
use crate::error::fail;

/// The shape of a view, and where its elements are in the operand.
pub(crate) struct Remap {
    pub shape: Shape,
    /// For each axis of the operand, from the last.
    pub picks: Arc<[Pick]>,
}

/// The axis of `shape` that `axis` names, where a negative one counts from the last.
pub(crate) fn axis_of(shape: &[usize], axis: isize) -> Result<usize> {
    among(shape.len(), shape, axis)
}

fn among(count: usize, shape: &[usize], axis: isize) -> Result<usize> {
    match if axis < 0 { count.checked_add_signed(axis) } else { Some(axis as usize) } {
        Some(found) if found < count => Ok(found),
        _ => fail!(Shape, "the axis {axis} is out of range for the shape {shape:?}"),
    }
}

impl Remap {
    /// A view of `shape`. `pick` takes each of the operand's `axes`, counted from the first, and a
    /// function that counts the view's axes from the last.
    pub fn new(
        axes: usize,
        shape: impl Into<Shape>,
        pick: impl Fn(usize, &dyn Fn(usize) -> usize) -> Pick,
    ) -> Self {
        let shape = shape.into();
        let from_last = |axis| shape.len() - 1 - axis;
        // Broadcasting may stretch an axis of length 1, so nothing may follow one.
        let settled = |pick| match pick {
            Pick::Same { axis } | Pick::Shifted { axis, .. } if shape[from_last(axis)] == 1 => {
                Pick::Fixed(0)
            }
            Pick::Stepped { axis, start, .. } if shape[from_last(axis)] <= 1 => {
                Pick::Fixed(start as usize)
            }
            pick => pick,
        };
        Self { picks: (0..axes).rev().map(|axis| settled(pick(axis, &from_last))).collect(), shape }
    }

    /// The view whose axis `n` is the operand's `axes[n]`.
    pub fn permute(shape: &[usize], axes: &[isize]) -> Result<Self> {
        let order: Vec<usize> =
            axes.iter().map(|&axis| axis_of(shape, axis)).collect::<Result<_>>()?;
        let place = |axis| order.iter().position(|&own| own == axis);
        let places: Option<Vec<usize>> = (0..shape.len()).map(place).collect();
        let Some(places) = places.filter(|_| order.len() == shape.len()) else {
            fail!(Shape, "{axes:?} does not name each axis of the shape {shape:?} once");
        };
        let permuted: Shape = order.iter().map(|&axis| shape[axis]).collect();
        Ok(Self::new(shape.len(), permuted, |own, axis| Pick::Same { axis: axis(places[own]) }))
    }

    pub fn transpose(shape: &[usize]) -> Result<Self> {
        Self::permute(shape, &Vec::from_iter((0..shape.len() as isize).rev()))
    }

    /// Each `step`th position of `range`, from its end if `step` is negative.
    pub fn slice(
        shape: &[usize],
        axis: isize,
        range: impl RangeBounds<usize>,
        step: isize,
    ) -> Result<Self> {
        let cut = axis_of(shape, axis)?;
        if step == 0 {
            fail!(Shape, "a slice of axis {axis} of the shape {shape:?} cannot have the step 0");
        }
        let range = range_of_axis(range, shape[cut]).map_err(|error| {
            crate::Error::new(error.kind(), format!("{error}: axis {axis} of the shape {shape:?}"))
        })?;
        let mut sliced = shape.to_vec();
        sliced[cut] = range.len().div_ceil(step.unsigned_abs());
        let start = match range.len() {
            0 => 0,
            _ if step < 0 => range.end - 1,
            _ => range.start,
        } as isize;
        let is_whole = step == 1 && sliced[cut] == shape[cut];
        Ok(Self::new(shape.len(), sliced, |own, axis| match own == cut && !is_whole {
            true => Pick::Stepped { axis: axis(own), start, step },
            false => Pick::Same { axis: axis(own) },
        }))
    }

    /// One position of an axis, which is dropped.
    pub fn index_axis(shape: &[usize], axis: isize, index: usize) -> Result<Self> {
        let dropped = axis_of(shape, axis)?;
        if index >= shape[dropped] {
            fail!(Shape, "the index {index} is not inside axis {axis} of the shape {shape:?}");
        }
        let rest = [&shape[..dropped], &shape[dropped + 1..]].concat();
        Ok(Self::new(shape.len(), rest, |own, axis| match own == dropped {
            true => Pick::Fixed(index),
            false => Pick::Same { axis: axis(own - usize::from(own > dropped)) },
        }))
    }

    /// A new axis of length 1, which is `axis` of the result.
    pub fn insert_axis(shape: &[usize], axis: isize) -> Result<Self> {
        let new = among(shape.len() + 1, shape, axis)?;
        let longer = [&shape[..new], &[1], &shape[new..]].concat();
        Ok(Self::new(shape.len(), longer, |own, axis| Pick::Same {
            axis: axis(own + usize::from(own >= new)),
        }))
    }

    /// The same view of an array, for one that was made by a function of this file.
    pub fn of_array(&self, array: &Strided) -> Strided {
        let (mut strides, mut first) = (Strides::from_elem(0, self.shape.len()), 0isize);
        for (pick, &stride) in self.picks.iter().zip(array.strides.iter().rev()) {
            let (axis, start, step) = match *pick {
                Pick::Fixed(start) => (None, start as isize, 0),
                Pick::Same { axis } => (Some(axis), 0, 1),
                Pick::Stepped { axis, start, step } => (Some(axis), start, step),
                Pick::Shifted { .. } | Pick::Computed { .. } => unreachable!("no view has these"),
            };
            first = first.wrapping_add(start.wrapping_mul(stride));
            if let Some(axis) = axis {
                strides[self.shape.len() - 1 - axis] = step.wrapping_mul(stride);
            }
        }
        let bytes = first.wrapping_mul(array.dtype.size() as isize);
        let address = array.address.wrapping_add_signed(bytes as i64);
        Strided { address, dtype: array.dtype, shape: self.shape.clone(), strides }
    }
}
