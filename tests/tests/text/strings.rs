use selp::prelude::*;
use selp::text::{Strings, strings, strings_into};
use selp_tests::{LENGTHS, devices, samples};

use crate::{Printed, for_each_type, needed};

/// Each value's text, or `None` where its bit is clear.
fn unpack(strings: &Strings) -> Vec<Option<String>> {
    let text = String::from_utf8(strings.text.download().unwrap()).unwrap();
    let offsets = strings.offsets.download().unwrap();
    assert_eq!((offsets[0], offsets[offsets.len() - 1]), (0, text.len() as i64));
    let bitmap = strings.validity.as_ref().map(|bitmap| bitmap.download().unwrap());
    let value = |(index, ends): (usize, &[i64])| {
        let is_valid = bitmap.as_ref().is_none_or(|bits| bits[index / 8] >> (index % 8) & 1 == 1);
        is_valid.then(|| text[ends[0] as usize..ends[1] as usize].to_owned())
    };
    offsets.windows(2).enumerate().map(value).collect()
}

/// Calls `visit` with each device's strings of some samples, and with what they should be.
fn with_samples<T: Printed>(len: usize, visit: impl Fn(&Strings, &[Option<String>])) {
    let values = samples::<T>(len, 7);
    let expected: Vec<_> = values.iter().map(|&x| (x != T::default()).then(|| x.text())).collect();
    for device in devices() {
        visit(&strings(device.upload(&values).unwrap().with_nodata(0)).unwrap(), &expected);
    }
}

fn check<T: Printed>(len: usize) {
    with_samples::<T>(len, |found, expected| {
        assert!(unpack(found) == expected, "{len} of {}: {found:?}", T::DTYPE)
    });
}

#[test]
fn every_type() {
    fn check_type<T: Printed>() {
        check::<T>(1100);
    }
    for_each_type!(check_type);
}

#[test]
fn every_length() {
    LENGTHS.iter().copied().chain([70_001]).for_each(check::<u8>);
}

#[cfg(feature = "arrow")]
#[test]
fn arrow_validates_the_buffers() {
    use arrow_array::{Array as _, LargeStringArray};
    use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};

    let validate = |strings: &Strings, expected: &[Option<String>]| {
        let buffer = |bytes: &Array<u8>| Buffer::from_vec(bytes.download().unwrap());
        let offsets = OffsetBuffer::new(strings.offsets.download().unwrap().into());
        let nulls = strings.validity.as_ref().map(buffer);
        let nulls = nulls.map(|bits| NullBuffer::new(BooleanBuffer::new(bits, 0, expected.len())));
        let array = LargeStringArray::try_new(offsets, buffer(&strings.text), nulls).unwrap();
        array.to_data().validate_full().unwrap();
        assert_eq!(array, LargeStringArray::from(expected.to_vec()));
    };
    with_samples::<u8>(0, validate);
    with_samples::<i64>(2049, validate);
    with_samples::<f32>(1100, validate);
}

#[test]
fn there_is_a_bitmap_only_where_there_may_be_nodata() {
    for device in devices() {
        let x = device.upload(&[1.5f32; 9]).unwrap();
        let plain = strings(&x).unwrap();
        assert!(plain.validity.is_none());
        assert_eq!(unpack(&plain), vec![Some("1.5".into()); 9]);
        assert_eq!(unpack(&strings(x.with_nodata(1.5)).unwrap()), vec![None; 9]);
    }
}

#[test]
fn each_short_buffer_gives_the_size_needed() {
    for device in devices() {
        let x = device.upload(&[100u8; 9]).unwrap();
        let attempt = |[text, offsets, validity]: [usize; 3]| {
            let (mut text, mut offsets) = (device.zeros(&[text])?, device.zeros(&[offsets])?);
            strings_into(&x, &mut text, &mut offsets, Some(&mut device.zeros(&[validity])?))
        };
        assert_eq!(attempt([27, 10, 2]).unwrap(), 27);
        assert_eq!(needed(attempt([26, 10, 2]).unwrap_err()), 27);
        assert_eq!(needed(attempt([27, 9, 2]).unwrap_err()), 10);
        assert_eq!(needed(attempt([27, 10, 1]).unwrap_err()), 2);
    }
}
