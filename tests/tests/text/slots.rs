use selp::ErrorKind;
use selp::prelude::*;
use selp::text::{max_len, slots, slots_into};
use selp_tests::{LENGTHS, devices, samples};

use crate::{Printed, assert_text, for_each_type, needed};

fn check<T: Printed>(len: usize, width: usize) {
    let values = samples::<T>(len, 8);
    let texts: Vec<String> =
        values.iter().map(|&x| if x == T::default() { String::new() } else { x.text() }).collect();
    let expected: String = texts.iter().map(|text| format!("{text:\0<width$}")).collect();
    let lens: Vec<u8> = texts.iter().map(|text| text.len() as u8).collect();
    for device in devices() {
        let found = slots(device.upload(&values).unwrap().with_nodata(0), width).unwrap();
        let what = format!("{len} of {} in {width} on {device}", T::DTYPE);
        assert_eq!(found.text.shape(), [len, width]);
        assert_text(&found.text.download().unwrap(), expected.as_bytes(), &what);
        assert_text(&found.lens.download().unwrap(), &lens, &what);
    }
}

#[test]
fn every_type_fits_its_longest_text() {
    fn check_type<T: Printed>() {
        check::<T>(1100, max_len(T::DTYPE).unwrap());
    }
    for_each_type!(check_type);
}

#[test]
fn every_length_and_odd_widths() {
    for &len in LENGTHS {
        check::<u8>(len, 3);
        check::<u8>(len, 4);
    }
    check::<u8>(70_001, 4);
    check::<i16>(300, 67);
    check::<f64>(300, 255);
}

#[test]
fn a_value_that_is_too_wide_is_an_error_and_is_not_cut() {
    for device in devices() {
        let x = device.upload(&[12i32, -123, 7, 123_456, 999]).unwrap();
        assert_eq!(slots(&x, 6).unwrap().lens.download().unwrap(), [2, 4, 1, 6, 3]);

        let (mut text, mut lens) =
            (device.upload(&[b'#'; 16]).unwrap(), device.zeros(&[5]).unwrap());
        let error = slots_into(&x, 3, &mut text, &mut lens).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Overflow);
        assert!(error.to_string().contains("has 6 bytes"), "{error}");
        assert_text(&text.download().unwrap(), b"12\0\0\0\x007\0\0\0\0\0999#", device);
    }
}

#[test]
fn bad_widths_and_short_buffers_are_errors() {
    for device in devices() {
        let (x, bytes) = (device.upload(&[1u8; 5]).unwrap(), |len| device.zeros(&[len]).unwrap());
        for width in [0, 256, usize::MAX] {
            assert_eq!(slots(&x, width).unwrap_err().kind(), ErrorKind::Argument);
        }
        assert_eq!(needed(slots_into(&x, 4, &mut bytes(19), &mut bytes(5)).unwrap_err()), 20);
        assert_eq!(needed(slots_into(&x, 4, &mut bytes(20), &mut bytes(4)).unwrap_err()), 5);
    }
}
