//! The scalar text functions, against `itoa`, `ryu` and `format!`.

use std::fmt::{Display, LowerHex};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use selp_kernels::scalar::text::{
    Decimal, decimal, decimal_len, hex, space_padded, zero_padded, zero_padded_hex,
};
use selp_kernels::scalar::{Integer, cast};

fn check_text<T: Decimal>(x: T, expected: &str) {
    let text = decimal(x);
    assert_eq!(text.as_bytes(), expected.as_bytes(), "{x:?} gave {text:?}");
    assert_eq!(decimal_len(x), expected.len(), "{x:?}");
    assert!(text.to_array().as_ref()[text.len()..].iter().all(|&byte| byte == 0), "{x:?}");
    assert_eq!(text.as_c_str().to_bytes_with_nul().last(), Some(&0), "{x:?}");
}

fn check_integer(x: impl Decimal + itoa::Integer) {
    check_text(x, itoa::Buffer::new().format(x));
}

fn check_float(x: impl Decimal + ryu::Float) {
    check_text(x, ryu::Buffer::new().format(x));
}

fn check_width<const WIDTH: usize>(x: impl Decimal + Integer + Display + LowerHex) {
    let check = |found: Option<_>, expected: String| {
        let found = found.as_ref().map(<_ as AsRef<[u8]>>::as_ref);
        assert_eq!(found, (expected.len() == WIDTH).then_some(expected.as_bytes()), "{x}");
    };
    check(zero_padded::<WIDTH>(x), format!("{x:0WIDTH$}"));
    check(space_padded::<WIDTH>(x), format!("{x:WIDTH$}"));
    check(zero_padded_hex::<WIDTH>(x), format!("{x:0WIDTH$x}"));
}

/// Each power of ten and of two with its neighbours, and samples of every length, in both signs.
fn telling_integers(samples: usize) -> impl Iterator<Item = u64> {
    let mut random = SmallRng::seed_from_u64(2);
    let powers = (0..20).map(|n| 10u64.pow(n)).chain((0..64).map(|n| 1 << n));
    let samples = (0..samples).map(move |_| random.random::<u64>() >> random.random_range(0..64));
    powers.flat_map(|x| [x - 1, x, x + 1]).chain(samples).flat_map(|x| [x, x.wrapping_neg()])
}

#[test]
fn every_8_and_16_bit_integer() {
    for x in 0..=u8::MAX {
        check_integer(x);
        check_integer(x as i8);
    }
    for x in 0..=u16::MAX {
        check_integer(x);
        check_integer(x as i16);
    }
}

#[test]
fn wide_integers() {
    for x in telling_integers(2000) {
        check_integer(x);
        check_integer(x as i64);
        check_integer(x as u32);
        check_integer(x as i32);
    }
}

#[test]
fn fixed_widths_and_hexadecimal() {
    fn check<T: Decimal + Integer + Display + LowerHex>() {
        for x in telling_integers(50).map(cast::<u64, T>) {
            assert_eq!(hex(x).as_str(), format!("{x:x}"));
            check_width::<1>(x);
            check_width::<3>(x);
            check_width::<10>(x);
            check_width::<26>(x);
        }
    }
    check::<u8>();
    check::<i8>();
    check::<i16>();
    check::<u32>();
    check::<i32>();
    check::<u64>();
    check::<i64>();
    assert_eq!(space_padded::<7>(-1.5f32).unwrap().as_c_str(), c"   -1.5");
    assert_eq!(space_padded::<3>(-1.5f64), None);
}

#[test]
fn known_texts() {
    assert_eq!([0u8, 7, 10, 100, 255].map(decimal_len), [1, 1, 2, 3, 3]);
    check_text(i32::MIN, "-2147483648");
    check_text(1.123_456_8f32, "1.1234568");
    check_text(1.123_456_789_123_456_4f64, "1.1234567891234564");
    check_text(-0.0f32, "-0.0");
    check_text(-f32::NAN, "NaN");
    check_text(f64::NEG_INFINITY, "-inf");
}

#[test]
fn max_len_is_the_length_of_the_longest_text() {
    fn check<T: Decimal>(longest: T) {
        assert_eq!(decimal(longest).as_c_str().count_bytes(), T::MAX_LEN);
    }
    check(u8::MAX);
    check(i8::MIN);
    check(u16::MAX);
    check(i16::MIN);
    check(u32::MAX);
    check(i32::MIN);
    check(u64::MAX);
    check(i64::MIN);
    check(-1e12f32);
    check(-f64::MIN_POSITIVE);
}

#[test]
fn floats_at_every_binary_exponent() {
    for bits in (0..512).map(|exponent| exponent << 23) {
        [bits, bits + 1, !bits].map(f32::from_bits).into_iter().for_each(check_float);
    }
    for bits in (0..4096).map(|exponent| exponent << 52) {
        [bits, bits + 1, !bits].map(f64::from_bits).into_iter().for_each(check_float);
    }
}

#[test]
fn floats_with_few_digits() {
    for bits in 0..1000 {
        check_float(f32::from_bits(bits));
        check_float(f64::from_bits(bits.into()));
    }
    let digits = "12345678912345678";
    for exponent in -325i32..309 {
        let most = if exponent.abs() < 50 { digits.len() } else { 2 };
        for text in (1..=most).map(|len| format!("{}e{exponent}", &digits[..len])) {
            check_float(text.parse::<f32>().unwrap());
            check_float(-text.parse::<f64>().unwrap());
        }
    }
}

#[test]
fn random_floats() {
    let mut random = SmallRng::seed_from_u64(3);
    for _ in 0..10_000 {
        check_float(f32::from_bits(random.random()));
        check_float(f64::from_bits(random.random()));
        // Few significant bits make exact ties between two shortest texts.
        let coarse = (random.random::<u64>() >> random.random_range(11..60)) as f64;
        let coarse = coarse * 2f64.powi(random.random_range(-30..30));
        check_float(coarse);
        check_float(coarse as f32);
    }
}
