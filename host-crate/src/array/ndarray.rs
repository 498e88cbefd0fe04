//! Copies to and from ndarray's arrays.

use ndarray::{ArrayRef, Dimension};

use super::{Array, Elements, host_vector};
use crate::error::fail;
use crate::{Device, Element, Result};

impl Device {
    /// Copies an ndarray array or view, in any layout, into a new array of its shape. It waits for
    /// the copy, and needs the feature `ndarray`.
    ///
    /// ```
    /// use selp::ndarray::{Array2, array};
    /// use selp::prelude::*;
    ///
    /// let grid = array![[1.0f32, 4.0], [9.0, 16.0]];
    /// let transposed = Device::auto()?.upload_ndarray(&grid.t())?;
    /// let roots: Array2<f32> = transposed.sqrt().eval()?.download_ndarray()?;
    /// assert_eq!(roots, array![[1.0, 3.0], [2.0, 4.0]]);
    /// # Ok::<(), selp::Error>(())
    /// ```
    pub fn upload_ndarray<T: Element, D: Dimension>(
        &self,
        array: &ArrayRef<T, D>,
    ) -> Result<Array<T>> {
        let uploaded = match array.as_slice() {
            Some(elements) => self.upload(elements)?,
            None => {
                let mut elements = host_vector(array.len())?;
                array.iter().for_each(|&element| elements.push(element));
                self.upload(&elements)?
            }
        };
        uploaded.reshape(array.shape())
    }
}

impl<T: Element> Elements<T> {
    /// Copies them to a new ndarray array of their shape. It waits for the GPU, and needs the
    /// feature `ndarray`.
    ///
    /// # Errors
    /// If `D` has another number of axes. `IxDyn` takes any.
    pub fn download_ndarray<D: Dimension>(&self) -> Result<ndarray::Array<T, D>> {
        let shape = self.shape();
        if let Some(axes) = D::NDIM.filter(|&axes| axes != shape.len()) {
            fail!(Shape, "the shape is {shape:?}, but the ndarray type has {axes} axes");
        }
        let mut dimension = D::zeros(shape.len());
        dimension.as_array_view_mut().iter_mut().zip(shape).for_each(|(axis, &len)| *axis = len);
        match ndarray::Array::from_shape_vec(dimension, self.download()?) {
            Ok(array) => Ok(array),
            Err(error) => fail!(Shape, "ndarray refuses the shape {shape:?}: {error}"),
        }
    }
}
