//! nalgebra's matrices and ndarray's arrays, in and out.

use selp::nalgebra::{DMatrix, DVector, Matrix2, Matrix2x3, RowVector3, Vector3};
use selp::ndarray::{self, Array2, Array3, ArrayD, Ix2, s};
use selp::{ErrorKind, Result};
use selp_tests::devices;

#[test]
fn a_matrix_keeps_each_element_at_its_index() -> Result<()> {
    let matrix = DMatrix::from_fn(4, 3, |row, column| (10 * row + column) as i16);
    for device in devices() {
        let whole = device.upload_matrix(&matrix)?;
        assert_eq!(whole.shape(), [4, 3]);
        assert_eq!(whole.download()?, [0, 1, 2, 10, 11, 12, 20, 21, 22, 30, 31, 32]);
        let last_rows: Matrix2x3<i16> = whole.slice(2..)?.download_matrix()?;
        assert_eq!(last_rows, Matrix2x3::new(20, 21, 22, 30, 31, 32));

        let corners = device.upload_matrix(&matrix.view_with_steps((0, 0), (2, 2), (2, 1)))?;
        assert_eq!(corners.download()?, [0, 2, 30, 32]);

        for (rows, columns) in [(0, 0), (0, 3), (3, 0), (3, 1)] {
            let zeros = DMatrix::<f32>::zeros(rows, columns);
            let array = device.upload_matrix(&zeros)?;
            let back: DMatrix<f32> = array.download_matrix()?;
            assert_eq!((array.shape(), back), (&[rows, columns][..], zeros));
        }
    }
    Ok(())
}

#[test]
fn a_column_vector_has_one_axis() -> Result<()> {
    for device in devices() {
        let column = device.upload_matrix(&Vector3::new(1.0, 2.0, 3.0))?;
        let back: DVector<f64> = column.download_matrix()?;
        assert_eq!((column.shape(), back.as_slice()), (&[3][..], &[1.0, 2.0, 3.0][..]));
        assert_eq!(device.upload_matrix(&RowVector3::new(1, 2, 3))?.shape(), [1, 3]);
    }
    Ok(())
}

#[test]
fn an_ndarray_keeps_each_element_at_its_index() -> Result<()> {
    let cube = Array3::from_shape_fn((2, 2, 3), |(i, j, k)| (100 * i + 10 * j + k) as u32);
    for device in devices() {
        let whole = device.upload_ndarray(&cube)?;
        assert_eq!((whole.shape(), whole.get(&[1, 0, 2])?), (&[2, 2, 3][..], 102));
        let back: ArrayD<u32> = whole.download_ndarray()?;
        assert_eq!(back, cube.view().into_dyn());

        let reversed = device.upload_ndarray(&cube.slice(s![.., 1, ..;-2]))?;
        assert_eq!(reversed.download()?, [12, 10, 112, 110]);
        let transposed = device.upload_ndarray(&cube.slice(s![0, .., ..]).t())?;
        assert_eq!(transposed.download_ndarray()?, ndarray::array![[0, 10], [1, 11], [2, 12]]);

        let single = device.upload_ndarray(&ndarray::arr0(true))?;
        assert_eq!(single.download_ndarray()?, ndarray::arr0(true));
        let empty = device.upload_ndarray(&Array2::<f32>::zeros((0, 5)))?;
        assert_eq!(empty.download_ndarray::<Ix2>()?.shape(), [0, 5]);
    }
    Ok(())
}

#[test]
fn a_type_that_cannot_have_the_shape_is_refused() -> Result<()> {
    for device in devices() {
        let (wide, cube) = (device.zeros::<f32>(&[2, 3])?, device.zeros::<f32>(&[1, 2, 2])?);
        for (result, words) in [
            (wide.download_matrix().map(|_: Matrix2<f32>| ()), "3 columns"),
            (wide.download_matrix().map(|_: Vector3<f32>| ()), "2 rows"),
            (cube.download_matrix().map(|_: DMatrix<f32>| ()), "[1, 2, 2]"),
            (cube.download_ndarray().map(|_: Array2<f32>| ()), "2 axes"),
        ] {
            let error = result.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Shape);
            assert!(error.to_string().contains(words), "{error}");
        }
    }
    Ok(())
}
