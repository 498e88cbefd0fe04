//! Arrays at any strides, as operands and as outputs.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::Expr;
use crate::array::Strided;
use crate::graph::Remap;
use crate::{Any, Array, Device, Elements, Kind, Result, ViewMut};

/// An output that may be transposed, stepped, reversed or cut along any axis.
///
/// [`Array::strided_mut`] and [`ViewMut::into_strided`] make one. Its methods are those of
/// [`Indexing`](crate::Indexing), but give their errors at once.
///
/// ```
/// use selp::prelude::*;
///
/// let device = Device::auto()?;
/// let mut pixels = device.zeros::<u8>(&[2, 3])?;
/// device.upload(&[7, 9])?.eval_into(pixels.strided_mut().index_axis(-1, 1)?)?;
/// assert_eq!(pixels.download()?, [0, 7, 0, 0, 9, 0]);
/// # Ok::<(), selp::Error>(())
/// ```
pub struct StridedMut<'a, T = Any> {
    pub(super) device: Device,
    pub(super) array: Strided,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T: Kind> StridedMut<'a, T> {
    /// The caller sees to it that `array` holds `T` on `device`, has each element once, and is
    /// borrowed for writing for `'a`.
    pub(crate) fn new(device: Device, array: Strided) -> Self {
        Self { device, array, borrow: PhantomData }
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.array.shape
    }

    /// The axes in reverse order.
    pub fn transpose(self) -> Result<Self> {
        self.view(Remap::transpose)
    }

    /// The view whose axis `n` is `axes[n]` of this.
    pub fn permute(self, axes: &[isize]) -> Result<Self> {
        self.view(|shape| Remap::permute(shape, axes))
    }

    /// Each `step`th position of a range of one axis. A negative step starts from the range's end.
    pub fn slice_axis(
        self,
        axis: isize,
        range: impl RangeBounds<usize>,
        step: isize,
    ) -> Result<Self> {
        self.view(|shape| Remap::slice(shape, axis, range, step))
    }

    /// One axis reversed.
    pub fn flip(self, axis: isize) -> Result<Self> {
        self.slice_axis(axis, .., -1)
    }

    /// One position of an axis, which is dropped.
    pub fn index_axis(self, axis: isize, index: usize) -> Result<Self> {
        self.view(|shape| Remap::index_axis(shape, axis, index))
    }

    /// With a new axis of length 1, which is `axis` of the result.
    pub fn insert_axis(self, axis: isize) -> Result<Self> {
        self.view(|shape| Remap::insert_axis(shape, axis))
    }

    /// The same output, with its type known only at run time.
    pub fn into_any(self) -> StridedMut<'a> {
        StridedMut::new(self.device, self.array)
    }

    fn view(self, remap: impl FnOnce(&[usize]) -> Result<Remap>) -> Result<Self> {
        Ok(Self { array: remap(self.shape())?.of_array(&self.array), ..self })
    }
}

impl<T: Kind> Elements<T> {
    /// Some of the elements, as an expression of any shape. It starts at the row-major index
    /// `first`. A stride counts elements, and may be 0 or negative.
    ///
    /// ```
    /// # use selp::prelude::*;
    /// let x = Device::auto()?.upload(&[1, 2, 3, 4])?;
    /// let pairs = x.as_strided(0, &[3, 2], &[1, 1])?;
    /// assert_eq!(pairs.eval()?.download()?, [1, 2, 2, 3, 3, 4]);
    /// # Ok::<(), selp::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the strides reach outside the elements, or there is not one for each axis.
    pub fn as_strided(
        &self,
        first: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Expr<'_, T>> {
        Ok(Expr::of_array(self.device(), self.raw.as_strided(first, shape, strides)?))
    }
}

impl<T: Kind> Array<T> {
    /// Borrows all of it as an output, of which any view can be taken.
    pub fn strided_mut(&mut self) -> StridedMut<'_, T> {
        self.view_mut().into_strided()
    }
}

impl<'a, T: Kind> ViewMut<'a, T> {
    /// The same elements as an output, of which any view can be taken.
    pub fn into_strided(self) -> StridedMut<'a, T> {
        StridedMut::new(self.device().clone(), self.raw.strided())
    }
}

impl<'a, T: Kind, V: Into<ViewMut<'a, T>>> From<V> for StridedMut<'a, T> {
    fn from(view: V) -> Self {
        view.into().into_strided()
    }
}

impl<'a, T: Kind> From<&'a mut StridedMut<'_, T>> for StridedMut<'a, T> {
    fn from(output: &'a mut StridedMut<'_, T>) -> Self {
        Self::new(output.device.clone(), output.array.clone())
    }
}

impl<T: Kind> fmt::Debug for StridedMut<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Strided { dtype, shape, strides, .. } = &self.array;
        write!(formatter, "{dtype}{shape:?} with the strides {strides:?} on {}", self.device)
    }
}
