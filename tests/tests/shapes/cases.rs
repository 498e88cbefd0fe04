//! Small inputs that are easy to get wrong, and the errors.

use selp::histogram::Samples;
use selp::ndarray::{Array3, s};
use selp::prelude::*;
use selp::{Edge, ErrorKind, Pass, Result, StridedMut};
use selp_tests::devices;

fn numbered(device: &Device, shape: &[usize]) -> Result<Array<i32>> {
    device.upload(&Vec::from_iter(0..shape.iter().product::<usize>() as i32))?.reshape(shape)
}

#[test]
fn one_element_stretches() -> Result<()> {
    for device in devices() {
        let one = device.upload(&[1.0f32])?;
        assert_eq!(one.as_strided(0, &[1000], &[0])?.eval()?.download()?, [1.0; 1000]);
        let mut filled = device.zeros(&[10, 100])?;
        one.eval_into(&mut filled)?;
        assert_eq!(filled.download()?, [1.0; 1000]);
    }
    Ok(())
}

#[test]
fn an_output_that_is_read_elsewhere_gets_the_result_of_a_copy() -> Result<()> {
    const SIDE: i32 = 300;
    let each = |value: fn(i32, i32) -> i32| {
        Vec::from_iter((0..SIDE * SIDE).map(|nth| value(nth / SIDE, nth % SIDE)))
    };
    for device in devices() {
        let mut a = numbered(device, &[SIDE as usize; 2])?;
        let symmetric = each(|row, column| (SIDE + 1) * (row + column));
        assert_eq!((&a + a.transpose()).eval()?.download()?, symmetric);
        a.update(|a| a + a.transpose())?;
        assert_eq!(a.download()?, symmetric);

        a.update(|a| a - a.index_axis(0, 0))?;
        assert_eq!(a.download()?, each(|row, _| (SIDE + 1) * row));
        a.update(|a| a.neighbor(&[-1, 0], Edge::Wrap))?;
        assert_eq!(a.download()?, each(|row, _| (SIDE + 1) * ((row + SIDE - 1) % SIDE)));
    }
    Ok(())
}

#[test]
fn one_pass_swaps_two_arrays_in_place() -> Result<()> {
    for device in devices() {
        let (mut a, mut b) = (numbered(device, &[5000])?, device.zeros(&[5000])?);
        let counts = Pass::new().update([&mut a, &mut b], |[a, b]| [b.expr(), a.expr()]).run()?;
        assert_eq!(
            (counts, a.download()?, b.download()?),
            (vec![], vec![0; 5000], Vec::from_iter(0..5000))
        );
    }
    Ok(())
}

#[test]
fn empty_axes_and_single_values_are_as_in_numpy() -> Result<()> {
    for device in devices() {
        let (empty, single) = (numbered(device, &[0, 3])?, device.upload(&[5])?.reshape(&[])?);
        assert_eq!((&empty + numbered(device, &[1, 3])?.flip(1)).eval()?.shape(), [0, 3]);
        assert_eq!(empty.transpose().neighbor(&[1, 1], Edge::Wrap).eval()?.shape(), [3, 0]);
        assert_eq!((empty.flip(0).row().sum()?, empty.at(0).is_nodata().count()?), (0, 1));
        assert!((&empty + &numbered(device, &[2, 3])?).eval().is_err());

        assert_eq!((&single * &numbered(device, &[2])?).eval()?.download()?, [0, 5]);
        assert_eq!(
            (single.transpose().shape()?, single.insert_axis(0).shape()?),
            (&[][..], &[1][..])
        );
        assert_eq!(single.at(0).eval()?.get(&[])?, 5);
    }
    Ok(())
}

#[test]
fn coordinates_are_exact_past_32_bits() -> Result<()> {
    const SHAPE: [usize; 2] = [70_001, 90_001];
    for device in devices() {
        let flat = device.index(&SHAPE, 0) * SHAPE[1] as i64 + device.index(&SHAPE, 1);
        let indices = [0, (1 << 32) - 1, 1 << 32, 70_001 * 90_001 - 1i64];
        assert_eq!(flat.at(&device.upload(&indices)?).fill(-1).eval()?.download()?, indices);
        assert_eq!(flat.flip(0).flip(1).at(0).eval()?.get(&[])?, indices[3]);
    }
    Ok(())
}

#[test]
#[cfg(feature = "cuda")]
fn each_coordinate_of_more_than_32_bits_of_elements_is_right_huge() -> Result<()> {
    const SHAPE: [usize; 2] = [66_001, 66_016];
    let (gpu, len) = (selp_tests::gpu(), (SHAPE[0] * SHAPE[1]) as i64);
    let flat = gpu.index(&SHAPE, 0) * SHAPE[1] as i64 + gpu.index(&SHAPE, 1);
    let stats = flat.stats()?;
    assert_eq!((stats.max(), stats.argmax()), (Some(len - 1), Some(len as usize - 1)));

    let bytes = (&flat % 251).cast::<u8>().eval()?;
    let below = bytes.neighbor(&[1, 1], Edge::Nodata).fill(255).eval()?;
    let is_right = below.eq(((flat + SHAPE[1] as i64 + 1) % 251).cast::<u8>());
    assert_eq!(is_right.count()?, (SHAPE[0] as u64 - 1) * (SHAPE[1] as u64 - 1));
    Ok(())
}

#[test]
fn ranges_are_those_of_numpy() -> Result<()> {
    for device in devices() {
        assert_eq!(device.arange(-128i8, 127, 100).eval()?.download()?, [-128, -28, 72]);
        assert_eq!(device.arange(1.0, 0.0, -0.375).eval()?.download()?, [1.0, 0.625, 0.25]);
        assert_eq!(device.arange(3, 3, 1).shape()?, [0]);
        assert_eq!(device.linspace(0.1f32, 0.7, 1).eval()?.download()?, [0.1]);
        let spaced = device.linspace(0.1, 0.7, 50).eval()?;
        assert_eq!((spaced.get(&[0])?, spaced.get(&[49])?, spaced.device()), (0.1, 0.7, device));
    }
    Ok(())
}

#[test]
fn ndarray_views_keep_their_strides() -> Result<()> {
    let cube = Array3::from_shape_fn((3, 40, 50), |(a, b, c)| (a * 10_000 + b * 100 + c) as i32);
    let view = cube.slice(s![..;-1, 3..;2, 1..]).permuted_axes([2, 0, 1]);
    let mut doubled = Array3::zeros((19, 3, 49));
    (Expr::from_ndarray(view) * 2)
        .eval_into(StridedMut::from_ndarray(doubled.view_mut().reversed_axes()))?;
    assert_eq!(doubled.t(), &view * 2);
    Ok(())
}

#[test]
fn a_histogram_takes_a_region_of_a_view() -> Result<()> {
    for device in devices() {
        let a = numbered(device, &[40, 60])?;
        let corner = Samples::new(a.transpose()).window(58.., 1..3)?;
        assert_eq!(corner.finite_range()?, Some((118.into(), 179.into())));
        assert_eq!(corner.histogram(&Bins::even(2, 100..200)?)?.download()?.bins, [2, 2]);
    }
    Ok(())
}

#[test]
fn neighbours_of_neighbours_share_their_work() -> Result<()> {
    let mut row = Device::cpu().arange(-40, 41, 1).eq(0).cast::<u64>();
    for _ in 0..40 {
        row = row.neighbor(&[-1], Edge::Nodata).fill(0) + row.neighbor(&[1], Edge::Nodata).fill(0);
    }
    // The middle of row 40 of Pascal's triangle, to which there are 2⁴⁰ ways through the graph.
    assert_eq!(row.eval()?.get(&[40])?, 137_846_528_820);

    // Each of these edges makes a place of its own.
    for _ in 0..40 {
        row = row.neighbor(&[-1], Edge::Reflect) + row.neighbor(&[1], Edge::Nearest);
    }
    assert!(row.eval().unwrap_err().to_string().contains("evaluate a part of it first"));
    Ok(())
}

#[test]
fn each_error_names_its_shapes_before_any_launch() -> Result<()> {
    for device in devices() {
        let (mut a, b) = (numbered(device, &[2, 3])?, numbered(device, &[2])?);
        let mut wide = device.zeros(&[3])?;
        let error = |expr: Expr<'_, i32>| expr.shape().map(drop);
        for (outcome, words) in [
            (error(&a + &b), "[2, 3] and [2]"),
            (error(a.flip(2)), "axis 2 is out of range for the shape [2, 3]"),
            (error(a.insert_axis(-4)), "axis -4 is out of range for the shape [2, 3]"),
            (error(a.slice_axis(0, .., 0)), "[2, 3] cannot have the step 0"),
            (error(a.slice_axis(1, 2..4, 1)), "axis 1 of the shape [2, 3]"),
            (error(a.index_axis(0, 2)), "index 2 is not inside axis 0 of the shape [2, 3]"),
            (error(a.permute(&[0, 0])), "each axis of the shape [2, 3]"),
            (error(a.permute(&[0, 1, 0])), "each axis of the shape [2, 3]"),
            (error(a.broadcast_to(&[3])), "[2, 3] does not broadcast to [3]"),
            (error(a.broadcast_to(&[usize::MAX, 2, 3])), "too many elements"),
            (error(a.neighbor(&[1, 1, 1], Edge::Wrap)), "more axes than the shape [2, 3]"),
            (error(a.at_axis(&b, 0)), "[3] and [2]"),
            (error(selp::stack([&a, &b])), "[2, 3] and [2]"),
            (error(selp::stack([0; 0])), "at least one part"),
            (error(device.arange(0, 5, 0)), "steps of 0"),
            (a.as_strided(1, &[2, 2], &[3, 2]).map(drop), "outside an array of the shape [2, 3]"),
            (a.as_strided(0, &[2], &[-1]).map(drop), "outside an array of the shape [2, 3]"),
            (a.as_strided(0, &[2], &[isize::MAX]).map(drop), "outside an array"),
            (a.as_strided(0, &[2], &[]).map(drop), "a stride for each axis"),
            (a.eval_into(&mut wide), "[2, 3] and [3]"),
            (a.strided_mut().flip(5).map(drop), "axis 5"),
        ] {
            let error = outcome.expect_err(words);
            assert!(
                error.kind() == ErrorKind::Shape && error.to_string().contains(words),
                "{error}"
            );
        }
    }
    Ok(())
}
