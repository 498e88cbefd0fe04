//! Running sums.

use selp::prelude::*;
use selp::{DType, ErrorKind, Result, stream};
use selp_tests::devices;

use crate::{assert_same, evaluated, streamed};

/// Shapes for each kernel, with an axis or none.
const LINES: [(&[usize], Option<isize>); 7] = [
    (&[70_001], None),
    (&[9, 3000], None),
    (&[3, 9000], Some(1)),
    (&[9000, 3], Some(0)),
    (&[4, 70, 50], Some(1)),
    (&[500, 5], Some(-1)),
    (&[0, 5], Some(0)),
];

fn sums<'a>(x: &Expr<'a>, axis: Option<isize>) -> Expr<'a> {
    axis.map_or(x.cumsum(), |axis| x.cumsum_axis(axis))
}

/// How far an element is from the one before it in its line, and that line's length.
fn line(shape: &[usize], axis: Option<isize>) -> (usize, usize) {
    let axis = axis.map(|axis| axis.rem_euclid(shape.len() as isize) as usize);
    axis.map_or((1, shape.iter().product()), |axis| {
        (shape[axis + 1..].iter().product(), shape[axis])
    })
}

#[test]
fn reals_rise_stand_still_at_zeros_and_have_the_same_bits_everywhere() -> Result<()> {
    for ((shape, axis), dtype) in
        LINES.into_iter().flat_map(|lines| [(lines, DType::F32), (lines, DType::F64)])
    {
        let len = shape.iter().product::<usize>();
        let term =
            |nth: usize| f64::from(((nth as f32).sin().max(0.0) * 9.0).powi(nth as i32 % 7) / 3.0);
        let (terms, (stride, line_len), mut first) =
            (Vec::from_iter((0..len).map(term)), line(shape, axis), None);
        for device in devices() {
            let x = device.upload(&terms)?.reshape(shape)?.encode(dtype, None)?.values.eval()?;
            let input = stream::input(0, dtype, shape);
            let pieces = [2999, 31].map(|piece_len| {
                streamed(device, &sums(&input, axis), &[&x], piece_len.max(len / 40), 0)
            });
            for found in [evaluated(device, &sums(&x.expr(), axis))].into_iter().chain(pieces) {
                let found = found?;
                assert_same(
                    &found,
                    first.get_or_insert(found.clone()),
                    format_args!("{device}, {shape:?}, {dtype}"),
                );
            }
        }
        let found = Vec::from_iter(
            first.unwrap().1.into_iter().map(|sum| crate::naive::real(sum.unwrap())),
        );
        let mut plain = terms.clone();
        for nth in (0..len).filter(|nth| nth / stride % line_len > 0) {
            plain[nth] += plain[nth - stride];
            assert!(if terms[nth] == 0.0 {
                found[nth] == found[nth - stride]
            } else {
                found[nth] >= found[nth - stride]
            });
            assert!(
                (found[nth] - plain[nth]).abs()
                    <= plain[nth] * if dtype == DType::F32 { 6e-8 } else { 1e-11 }
            );
        }
    }
    Ok(())
}

#[test]
fn integers_are_exact_and_nodata_stays() -> Result<()> {
    for (shape, axis) in LINES {
        let terms = Vec::from_iter(
            (0..shape.iter().product::<usize>() as i64).map(|nth| (nth * 7919 % 101 - 50) << 40),
        );
        let ((stride, line_len), mut plain) = (line(shape, axis), terms.clone());
        (0..terms.len())
            .filter(|nth| nth / stride % line_len > 0)
            .for_each(|nth| plain[nth] += plain[nth - stride]);
        let expected = (
            shape.to_vec(),
            terms.iter().zip(plain).map(|(&term, sum)| (term != 0).then(|| sum.into())).collect(),
        );
        for device in devices() {
            let x = device.upload(&terms)?.reshape(shape)?.into_any();
            assert_same(
                &evaluated(device, &sums(&x.with_nodata(0), axis))?,
                &expected,
                format_args!("{device}, {shape:?}"),
            );
        }
    }
    Ok(())
}

#[test]
fn a_sum_that_overflows_on_the_way_is_an_error() -> Result<()> {
    for (device, zeros) in devices().iter().flat_map(|device| [(device, 0), (device, 9000)]) {
        let signed = device.upload(&[vec![i64::MAX], vec![0; zeros], vec![1, -1]].concat())?;
        assert_eq!(signed.cumsum().eval().unwrap_err().kind(), ErrorKind::Overflow);
        assert_eq!(signed.flip(0).cumsum().eval()?.get(&[zeros + 2])?, i64::MAX);
        assert_eq!(signed.cast::<u64>().cumsum().eval().unwrap_err().kind(), ErrorKind::Overflow);
    }
    Ok(())
}

#[cfg(feature = "cuda")]
#[test]
fn more_than_four_billion_conditions_are_kept_and_counted() -> Result<()> {
    let (gpu, last) = (selp_tests::gpu(), 1i64 << 32);
    let nth = gpu.arange(0, last + 1, 1);
    let is_end = nth.eq(0) | nth.eq(last);
    assert_eq!(is_end.nonzero()?.download()?, [0, last]);
    // The sums take 32 GiB at once, so they go by in pieces.
    let (sums, mut end) = (is_end.cumsum(), 0);
    stream::Stream::new(gpu, last as usize + 1).holding(&sums).piece_len(1 << 27).run(|piece| {
        end = piece.cut(&sums)?.eval()?.get(&[piece.range.len() - 1])?;
        Ok::<_, selp::Error>(())
    })?;
    assert_eq!(end, 2);
    Ok(())
}
