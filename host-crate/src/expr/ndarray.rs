//! ndarray's views as operands and outputs on the CPU, with no copy.

use ndarray::{ArrayView, ArrayViewMut, Dimension};

use super::{Expr, StridedMut};
use crate::array::Strided;
use crate::{Device, Element};

fn strided<T: Element>(first: *const T, shape: &[usize], strides: &[isize]) -> Strided {
    let address = first.expose_provenance() as u64;
    Strided { address, dtype: T::DTYPE, shape: shape.into(), strides: strides.into() }
}

impl<'a, T: Element> Expr<'a, T> {
    /// An ndarray view in any layout, as an operand on the CPU. Nothing is copied. It needs the
    /// feature `ndarray`. For a GPU there is [`Device::upload_ndarray`].
    ///
    /// ```
    /// use selp::ndarray::{Array2, array};
    /// use selp::{StridedMut, prelude::*};
    ///
    /// let (grid, mut roots) = (array![[1.0f32, 4.0], [9.0, 16.0]], Array2::zeros((2, 2)));
    /// Expr::from_ndarray(grid.t()).sqrt().eval_into(StridedMut::from_ndarray(roots.view_mut()))?;
    /// assert_eq!(roots, array![[1.0, 3.0], [2.0, 4.0]]);
    /// # Ok::<(), selp::Error>(())
    /// ```
    pub fn from_ndarray<D: Dimension>(view: ArrayView<'a, T, D>) -> Self {
        Self::of_array(&Device::cpu(), strided(view.as_ptr(), view.shape(), view.strides()))
    }
}

impl<'a, T: Element> StridedMut<'a, T> {
    /// An ndarray view in any layout, as an output on the CPU. It needs the feature `ndarray`.
    pub fn from_ndarray<D: Dimension>(mut view: ArrayViewMut<'a, T, D>) -> Self {
        Self::new(Device::cpu(), strided(view.as_mut_ptr(), view.shape(), view.strides()))
    }
}
