//! Copies to and from nalgebra's matrices, which are column-major where arrays are row-major.

use nalgebra::allocator::Allocator;
use nalgebra::{DefaultAllocator, Dim, Matrix, OMatrix, RawStorage};

use super::{Array, Elements, host_vector};
use crate::error::fail;
use crate::{Device, Element, Result};

impl Device {
    /// Copies a nalgebra matrix or view into a new array of the shape `[rows, columns]`. A type
    /// that always has one column, such as `DVector`, gives one axis. It waits for the copy.
    ///
    /// ```
    /// use selp::nalgebra::{DMatrix, Matrix2x3};
    /// use selp::prelude::*;
    ///
    /// let matrix = Matrix2x3::new(1.0, -2.0, 3.0, -4.0, 5.0, -6.0);
    /// let array = Device::auto()?.upload_matrix(&matrix)?;
    /// assert_eq!(array.get(&[1, 0])?, matrix[(1, 0)]);
    ///
    /// let positive: DMatrix<f64> = array.max(0.0).eval()?.download_matrix()?;
    /// assert_eq!(positive, Matrix2x3::new(1.0, 0.0, 3.0, 0.0, 5.0, 0.0));
    /// # Ok::<(), selp::Error>(())
    /// ```
    pub fn upload_matrix<T: Element, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
        &self,
        matrix: &Matrix<T, R, C, S>,
    ) -> Result<Array<T>> {
        let (rows, columns) = matrix.shape();
        let mut elements = host_vector(rows.saturating_mul(columns))?;
        for row in matrix.row_iter() {
            elements.extend(&row);
        }
        let shape: &[usize] = if C::try_to_usize() == Some(1) { &[rows] } else { &[rows, columns] };
        self.upload(&elements)?.reshape(shape)
    }
}

impl<T: Element> Elements<T> {
    /// Copies them to a new nalgebra matrix of the type that is asked for. One axis is a column.
    /// It waits for the GPU.
    ///
    /// # Errors
    /// Unless there are one or two axes, of lengths that the type can have.
    pub fn download_matrix<R: Dim, C: Dim>(&self) -> Result<OMatrix<T, R, C>>
    where
        DefaultAllocator: Allocator<R, C>,
    {
        let (rows, columns) = match *self.shape() {
            [rows] => (rows, 1),
            [rows, columns] => (rows, columns),
            ref shape => fail!(Shape, "a matrix has one or two axes, and the shape is {shape:?}"),
        };
        let (height, width) = (dimension(rows, "rows")?, dimension(columns, "columns")?);
        Ok(OMatrix::from_row_slice_generic(height, width, &self.download()?))
    }
}

fn dimension<D: Dim>(len: usize, axis: &str) -> Result<D> {
    match D::try_to_usize() {
        Some(fixed) if fixed != len => {
            fail!(Shape, "the array has {len} {axis}, but the matrix type has {fixed}")
        }
        _ => Ok(D::from_usize(len)),
    }
}
