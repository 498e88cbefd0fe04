use proptest::prelude::*;
use selp::prelude::*;
use selp::text::Csv;
use selp::{Complex, ErrorKind};
use selp_tests::{LENGTHS, devices, samples, seeded};

use crate::{Printed, assert_text, for_each_type, needed};

fn plain_loop<T: Printed>(
    values: impl IntoIterator<Item = Option<T>>,
    columns: usize,
    delimiters: [&str; 2],
) -> Vec<u8> {
    let mut text = Vec::new();
    for (count, value) in (1..).zip(values) {
        value.into_iter().for_each(|value| value.print(&mut text));
        text.extend(delimiters[usize::from(count % columns == 0)].bytes());
    }
    text
}

#[track_caller]
fn check<T: Printed>(values: &[T], columns: usize) {
    let expected = plain_loop(values.iter().copied().map(Some), columns, [",", "\n"]);
    for device in devices() {
        let text = Csv::new().columns(columns).unwrap().format(&device.upload(values).unwrap());
        let what = format!("{} of {} on {device}", values.len(), T::DTYPE);
        assert_text(&text.unwrap().download().unwrap(), &expected, what);
    }
}

#[test]
fn every_type() {
    fn check_samples<T: Printed>() {
        check(&samples::<T>(2100, 1), 7);
    }
    for_each_type!(check_samples);
}

#[test]
fn every_length() {
    LENGTHS.iter().for_each(|&len| check(&samples::<i16>(len, 2), 10));
}

#[test]
fn every_8_and_16_bit_value() {
    check(&Vec::from_iter(0..=u8::MAX), 16);
    check(&Vec::from_iter(i8::MIN..=i8::MAX), 16);
    check(&Vec::from_iter(0..=u16::MAX), 256);
    check(&Vec::from_iter(i16::MIN..=i16::MAX), 256);
}

/// Whole runs lie just inside and just outside each narrower type, where the CPU changes its path.
#[test]
fn powers_of_ten_and_two_with_their_neighbours() {
    let tens = (0..20).map(|n| 10u64.pow(n)).flat_map(|x| [x - 1, x, x + 1]);
    let runs = [0, 15, 16, 31, 32, 63]
        .into_iter()
        .flat_map(|n| (0..512).map(move |k| (1u64 << n).wrapping_add(k).wrapping_sub(256)));
    let values: Vec<u64> = runs
        .clone()
        .chain(runs.map(|x| !x))
        .chain(tens.flat_map(|x| [x, x.wrapping_neg()]))
        .collect();
    check(&values, 3);
    check(&Vec::from_iter(values.iter().map(|&x| x as i64)), 3);
    check(&Vec::from_iter(values.iter().map(|&x| x as u32)), 3);
    check(&Vec::from_iter(values.iter().map(|&x| x as i32)), 3);
}

#[test]
fn rows_follow_the_shape() {
    for device in devices() {
        let x = device.upload(&[1.123_456_789_123_456_4, 2.0, -3.5, f64::NAN]).unwrap();
        let text = |shape: &[usize]| {
            let text = Csv::new().format(x.view().reshape(shape).unwrap()).unwrap();
            String::from_utf8(text.download().unwrap()).unwrap()
        };
        assert_eq!(text(&[4]), "1.1234567891234564\n2.0\n-3.5\nNaN\n");
        assert_eq!(text(&[4, 1]), text(&[4]));
        assert_eq!(text(&[1, 4]), "1.1234567891234564,2.0,-3.5,NaN\n");
        assert_eq!(text(&[2, 1, 2]), "1.1234567891234564,2.0\n-3.5,NaN\n");

        let mut buffer = device.zeros(&[12]).unwrap();
        assert_eq!(Csv::new().format_into(i32::MIN, &mut buffer).unwrap(), 12);
        assert_eq!(buffer.download().unwrap(), b"-2147483648\n");
    }
}

#[test]
fn a_formula_over_several_chunks() {
    let (a, b) = (samples::<u8>(140_000, 3), samples::<i16>(140_000, 4));
    let values =
        a.iter().zip(&b).map(|(&a, &b)| (a != 3).then_some(if a < 9 { b } else { a.into() }));
    let expected = plain_loop(values, 999, [",", "\n"]);
    for device in devices() {
        let (a, b) = (device.upload(&a).unwrap(), device.upload(&b).unwrap());
        let formula = select(a.with_nodata(3).lt(9), &b, a.cast::<i16>());
        let text = Csv::new().columns(999).unwrap().format(formula).unwrap();
        assert_text(&text.download().unwrap(), &expected, device);
    }
}

/// Enough values for the kernel that only large arrays get, from a view that is not aligned.
#[cfg(feature = "cuda")]
#[test]
fn large_arrays_of_every_type_huge() {
    fn check_large<T: Printed>() {
        let (values, gpu) = (samples::<T>((1 << 20) + 4321, 5), selp_tests::gpu());
        check(&values[..1 << 20], 1000);

        let (array, nodata) = (gpu.upload(&values).unwrap(), T::default());
        let expected =
            plain_loop(values[1..].iter().map(|&x| (x != nodata).then_some(x)), 5, ["\t", ";"]);
        let csv = Csv::new().separator("\t").and_then(|csv| csv.row_end(";")?.columns(5)).unwrap();
        let (view, room) = (array.slice(1..).unwrap(), expected.len() / 2);
        assert_text(
            &csv.format(view.with_nodata(0)).unwrap().download().unwrap(),
            &expected,
            T::DTYPE,
        );
        let mut short = gpu.zeros(&[room]).unwrap();
        assert_eq!(
            needed(csv.format_into(view.with_nodata(0), &mut short).unwrap_err()),
            expected.len()
        );
        assert_text(&short.download().unwrap(), &expected[..room], T::DTYPE);
    }
    for_each_type!(check_large);
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn pieces_join_into_the_whole_text(
        len in 0..2500usize,
        cut in any::<prop::sample::Index>(),
        columns in prop_oneof![1..5usize, 1..3000usize],
        delimiters in ["[ ,;\t]{0,8}", "[\r\n§]{0,4}"],
    ) {
        let (values, cut) = (samples::<i32>(len, len as u64), cut.index(len + 1));
        let [separator, row_end] = delimiters.each_ref().map(String::as_str);
        let expected = plain_loop(values.iter().map(|&x| (x != 1).then_some(x)), columns, [separator, row_end]);
        let csv = Csv::new().separator(separator)?.row_end(row_end)?.columns(columns)?;
        for device in devices() {
            let (array, mut text) = (device.upload(&values)?, device.zeros(&[expected.len()])?);
            let first = csv.format_into(array.slice(..cut)?.with_nodata(1), &mut text)?;
            let second = csv.after(cut).format_into(array.slice(cut..)?.with_nodata(1), text.slice_mut(first..)?)?;
            prop_assert_eq!(first + second, expected.len());
            assert_text(&text.download()?, &expected, device);
        }
    }
}

#[test]
fn a_short_buffer_gives_the_size_needed_and_keeps_its_neighbours() {
    let values = samples::<u32>(3000, 6);
    let expected = plain_loop(values.iter().copied().map(Some), 1, [",", "\n"]);
    for device in devices() {
        let array = device.upload(&values).unwrap();
        assert_eq!(Csv::new().measure(&array).unwrap(), expected.len());
        for room in [0, 1, 100, expected.len() / 2, expected.len() - 1] {
            let mut wanted = vec![b'#'; expected.len() + 99];
            let mut buffer = device.upload(&wanted).unwrap();
            let error = Csv::new().format_into(&array, buffer.slice_mut(5..5 + room).unwrap());
            assert_eq!(needed(error.unwrap_err()), expected.len());
            wanted[5..5 + room].copy_from_slice(&expected[..room]);
            assert_text(&buffer.download().unwrap(), &wanted, format!("{room} bytes on {device}"));
        }
    }
}

#[test]
fn what_cannot_be_printed_is_an_error() {
    assert_eq!(Csv::new().separator("123456789").unwrap_err().kind(), ErrorKind::Argument);
    assert_eq!(Csv::new().columns(0).unwrap_err().kind(), ErrorKind::Argument);
    for device in devices() {
        let z = device.upload(&[Complex::new(1.0f32, 2.0)]).unwrap();
        assert_eq!(Csv::new().format(&z).unwrap_err().kind(), ErrorKind::Type);
        let mut on_cpu = Device::cpu().zeros(&[9]).unwrap();
        assert_eq!(Csv::new().format_into(z.real(), &mut on_cpu).is_err(), device.is_gpu());
    }
}
