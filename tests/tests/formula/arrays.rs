//! Loads, stores, views and passes: every type, length and alignment.

use selp::prelude::*;
use selp::{Complex, DType, ErrorKind, Pass, Value, lookup};
use selp_tests::{LENGTHS, Sample, assert_same, devices, samples};

/// Picks from two views into a third, and sees that its neighbours are untouched.
fn moves_exactly_its_elements<T: Sample>() {
    const MARGIN: usize = 40;
    let room = LENGTHS[LENGTHS.len() - 1] + MARGIN;
    let (picks, a, b, before) = (
        samples::<bool>(room, 1),
        samples::<T>(room, 2),
        samples::<T>(room, 3),
        samples::<T>(room, 4),
    );
    for device in devices() {
        let arrays = (
            device.upload(&picks).unwrap(),
            device.upload(&a).unwrap(),
            device.upload(&b).unwrap(),
        );
        for [at, b_at, out_at] in [[0, 0, 0], [1, 1, 1], [2, 5, 0], [0, 8, 7]] {
            for &len in LENGTHS {
                let (condition, a_view) =
                    (arrays.0.slice(at..at + len).unwrap(), arrays.1.slice(at..at + len).unwrap());
                let mut expected = before[..len + MARGIN].to_vec();
                let mut output = device.upload(&expected).unwrap();
                let picked = select(condition, a_view, arrays.2.slice(b_at..b_at + len).unwrap());
                picked.eval_into(output.slice_mut(out_at..out_at + len).unwrap()).unwrap();

                for index in 0..len {
                    expected[out_at + index] =
                        if picks[at + index] { a[at + index] } else { b[b_at + index] };
                }
                let what = format!("{device}, {len} of {} at {at}, {b_at} and {out_at}", T::DTYPE);
                assert_same(&output.download().unwrap(), &expected, what);
            }
        }
    }
}

macro_rules! for_every_type {
    ($($name:ident: $type:ty),*) => {
        mod moves_exactly_its_elements {
            use super::Complex;
            $(#[test]
            fn $name() {
                super::moves_exactly_its_elements::<$type>();
            })*
        }
    };
}
for_every_type!(
    bool: bool, u8: u8, i8: i8, u16: u16, i16: i16, u32: u32, i32: i32, u64: u64, i64: i64,
    f32: f32, f64: f64, cf32: Complex<f32>, cf64: Complex<f64>
);

#[test]
fn every_cast_is_rusts_as() {
    macro_rules! casts {
        ($($from:ty)*) => {$(casts!(@ $from: u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);)*};
        (@ $from:ty: $($to:ident)*) => {
            for device in devices() {
                let values = samples::<$from>(4200, 5);
                let array = device.upload(&values).unwrap();
                $(let mut $to = device.zeros::<$to>(&[values.len()]).unwrap();)*
                Pass::new()$(.store(array.cast::<$to>(), &mut $to))*.run().unwrap();
                $(let expected: Vec<$to> = values.iter().map(|&value| value as $to).collect();
                assert_same(&$to.download().unwrap(), &expected, format!("{device}, {array:?} as {}", stringify!($to)));)*
            }
        };
    }
    casts!(u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);
}

#[test]
fn counts_and_tallies_match_a_plain_loop() {
    let values = samples::<f32>(200_003, 6);
    for device in devices() {
        let array = device.upload(&values).unwrap();
        for (start, len) in LENGTHS.iter().chain(&[200_000]).flat_map(|&len| [(0, len), (3, len)]) {
            let view = array.slice(start..start + len).unwrap();
            let expected =
                values[start..start + len].iter().filter(|&&value| value > 1.0).count() as u64;
            assert_eq!(view.gt(1.0).count().unwrap(), expected, "{device}, {len} from {start}");
            let tallies = Pass::new().tally(view.gt(1.0)).tally(!view.gt(1.0)).run().unwrap();
            assert_eq!(tallies, [expected, len as u64 - expected], "{device}, {len} from {start}");
        }
    }
}

#[test]
fn an_update_in_place_reads_each_element_before_writing_it() {
    let (x, y) = (samples::<f64>(70_001, 7), samples::<f64>(70_000, 8));
    let updated = x[1..].iter().zip(&y).map(|(x, y)| x * x - y);
    let expected: Vec<f64> = [x[0]].into_iter().chain(updated).collect();
    for device in devices() {
        let (mut x, y) = (device.upload(&x).unwrap(), device.upload(&y).unwrap());
        x.slice_mut(1..).unwrap().update(|x| x * x - &y).unwrap();
        assert_same(&x.download().unwrap(), &expected, device);

        let indices = device.zeros::<u8>(&[70_001]).unwrap();
        let error = x.update(|x| lookup(x.view(), &indices)).unwrap_err();
        assert!(error.to_string().contains("lookup table"), "{error}");
    }
}

#[test]
fn shapes_are_kept_sliced_and_indexed() {
    for device in devices() {
        let grid = device.upload(&[1i16, 2, 3, 4, 5, -6]).unwrap().reshape(&[3, 2]).unwrap();
        let halves = (grid.slice(1..).unwrap().cast::<f32>() / 2.0).eval().unwrap();
        assert_eq!((halves.shape(), halves.get(&[1, 0]).unwrap()), (&[2, 2][..], 2.5));

        for error in [
            grid.get(&[3, 0]).unwrap_err(),
            grid.get(&[0]).unwrap_err(),
            grid.slice(2..4).unwrap_err(),
            grid.view().reshape(&[4]).unwrap_err(),
            grid.download_into(&mut [0; 5]).unwrap_err(),
        ] {
            assert_eq!(error.kind(), ErrorKind::Shape, "{error}");
        }
        let error = grid.max(grid.view().reshape(&[2, 3]).unwrap()).eval().unwrap_err();
        assert_eq!(error.to_string(), "shapes differ: [3, 2] and [2, 3]");

        let grid = grid.into_any();
        assert_eq!(grid.get(&[2, 1]).unwrap(), Value::Integer(-6));
        let mut bytes = device.zeros_of(DType::Bool, &[3, 2]).unwrap();
        assert_eq!(grid.eval_into(&mut bytes).unwrap_err().kind(), ErrorKind::Type);
        assert_eq!(
            bytes.view_mut().copy_from_bytes(&[2; 6]).unwrap_err().kind(),
            ErrorKind::Argument
        );
        assert_eq!(grid.into_typed::<u16>().unwrap_err().to_string(), "the array is i16, not u16");
    }
}

#[test]
fn a_scalar_fills_an_output_or_is_one_value() {
    for device in devices() {
        let mut array = device.zeros(&[5000]).unwrap();
        (-3i8).expr().eval_into(&mut array).unwrap();
        assert_eq!(array.download().unwrap(), [-3; 5000]);
    }
    assert_eq!(9.0f64.expr().sqrt().eval().unwrap().get(&[]).unwrap(), 3.0);
}

#[test]
fn more_scalars_than_a_kernel_has_parameters_still_work() {
    for device in devices() {
        let x = device.upload(&[0.5f32, 1.5]).unwrap();
        let sum = (1..=600u16).fold(x.expr(), |sum, term| sum + f32::from(term));
        assert_eq!(sum.eval().unwrap().download().unwrap(), [180_300.5, 180_301.5]);
    }
}

#[test]
fn a_graph_past_the_limits_is_an_error_and_overflows_no_stack() {
    let x = Device::cpu().zeros::<f32>(&[300]).unwrap();
    let deep = (0..100_000).fold(x.expr(), |value, _| -value);
    assert!(deep.eval().unwrap_err().to_string().contains("50000 steps"));
    let wide = (0..300).fold(0.0f32.expr(), |sum, at| sum + x.slice(at..=at).unwrap());
    assert!(wide.eval().unwrap_err().to_string().contains("224 arrays"));
}
