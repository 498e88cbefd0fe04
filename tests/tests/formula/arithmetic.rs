//! Arithmetic on integers, and division that rounds down.

use selp::prelude::*;
use selp::scalar::Integer;
use selp::{Bindings, Program, Result, Value};
use selp_tests::{Sample, assert_same, devices, samples};

/// Against `i128`, on samples, and on multiples of the divisor and their neighbours.
fn check<T: Integer + Sample + Into<i128>>(wrapped: fn(i128) -> T) -> Result<()> {
    let (mut a, mut b) = (samples::<T>(6000, 1), samples::<T>(6000, 2));
    for nth in 2000..6000 {
        let divisor = b[nth].into() >> (nth % (8 * size_of::<T>()));
        let near = (nth % 3) as i128 - 1;
        (a[nth], b[nth]) =
            (wrapped(a[nth].into() / divisor.max(1) * divisor + near), wrapped(divisor));
    }
    let ends = [T::min_value(), T::max_value(), wrapped(-1), T::zero(), T::one()];
    ends.iter().flat_map(|&x| ends.map(|y| (x, y))).for_each(|(x, y)| _ = (a.push(x), b.push(y)));

    fn floored(a: i128, b: i128) -> Option<i128> {
        (a * b.signum()).checked_div_euclid(b.abs())
    }
    for device in devices() {
        let (x, y) = (device.upload(&a)?, device.upload(&b)?);
        type Exact = fn(i128, i128) -> i128;
        let cases: [(&str, Expr<'_, T>, Exact); 9] = [
            ("+", &x + &y, |a, b| a + b),
            ("-", &x - &y, |a, b| a - b),
            ("*", &x * &y, i128::wrapping_mul),
            ("/", &x / &y, |a, b| a.checked_div(b).unwrap_or(0)),
            ("%", &x % &y, |a, b| a.checked_rem(b).unwrap_or(0)),
            ("negation", -&x, |a, _| -a),
            ("abs", Operations::abs(&x), |a, _| a.abs()),
            ("floor_div", x.floor_div(&y), |a, b| floored(a, b).unwrap_or(0)),
            ("modulo", x.modulo(&y), |a, b| floored(a, b).map_or(0, |quotient| a - quotient * b)),
        ];
        for (name, expr, plain) in cases {
            let expected = a.iter().zip(&b).map(|(&a, &b)| wrapped(plain(a.into(), b.into())));
            assert_same(
                &expr.eval()?.download()?,
                &Vec::from_iter(expected),
                format_args!("{name}, {}", T::DTYPE),
            );
        }
    }
    Ok(())
}

#[test]
fn integers_wrap_and_divide_exactly() -> Result<()> {
    macro_rules! for_types {
        ($($type:ty)*) => {$(check::<$type>(|wide| wide as $type)?;)*};
    }
    for_types!(u8 i8 u16 i16 u32 i32 u64 i64);
    Ok(())
}

#[test]
fn reals_divide_as_in_python() -> Result<()> {
    const INF: f64 = f64::INFINITY;
    // `divmod` of the first two. A divisor of 0 is as in NumPy.
    let cases = [
        [7.5, 2.0, 3.0, 1.5],
        [-7.5, 2.0, -4.0, 0.5],
        [7.5, -2.0, -4.0, -0.5],
        [-6.0, 3.0, -2.0, 0.0],
        [6.0, -3.0, -2.0, -0.0],
        [0.0, -3.0, -0.0, -0.0],
        [1.0, 0.1, 9.0, 0.099_999_999_999_999_95],
        [-1e-300, 1.0, -1.0, 1.0],
        [-1.0, INF, -1.0, INF],
        [1.0, INF, 0.0, 1.0],
        [INF, 2.0, f64::NAN, f64::NAN],
        [-1.0, 0.0, -INF, f64::NAN],
    ];
    let [a, b, quotients, remainders] = [0, 1, 2, 3].map(|nth| cases.map(|case| case[nth]));
    for device in devices() {
        let (a, b) = (device.upload(&a)?, device.upload(&b)?);
        assert_same(&a.floor_div(&b).eval()?.download()?, &quotients, "floor_div");
        assert_same(&a.modulo(&b).eval()?.download()?, &remainders, "modulo");
    }
    Ok(())
}

#[test]
fn programs_have_exact_functions_and_keep_their_operators() -> Result<()> {
    const TIME: i64 = 1_766_745_600_000_000_001;
    for device in devices() {
        let (hash, least) = (device.upload(&[0xdead_beef_u32])?, device.upload(&[i32::MIN])?);
        let (start, end, byte) =
            (device.upload(&[TIME])?, device.upload(&[TIME + 89])?, device.upload(&[5u8])?);
        let bindings =
            Bindings::new().input("hash", &hash).input("least", &least).input("byte", &byte);
        let bindings = bindings.input("start", &start).input("end", &end);
        for (text, expected) in [
            ("wrapping_mul(hash, 0x85ebca6b)", Value::from(0x9bac_63e5_u32)),
            ("wrapping_sub(end, start)", 89.into()),
            ("floor_div(least, -1)", i32::MIN.into()),
            ("floor_div(byte, 0)", 0.into()),
            ("floor_div(byte, -2)", (-3).into()),
            ("mod(-7, byte)", 3.into()),
            ("mod(-7.5, byte)", 2.5.into()),
            ("wrapping_add(byte, 255)", 4.into()),
            ("wrapping_add(byte, -6)", 255.into()),
            ("wrapping_add(200, 100)", 300.into()),
            ("byte + 255", 260.0.into()),
            ("byte / 2", 2.5.into()),
        ] {
            assert_eq!(
                Program::parse(text)?.bind(&bindings)?.last().expr().eval()?.get(&[0])?,
                expected,
                "{text}"
            );
        }
        let error = Program::parse("wrapping_add(byte, 0.5)")?.bind(&bindings).unwrap_err();
        assert!(error.to_string().contains("needs integers"), "{error}");
    }
    Ok(())
}

#[test]
fn bits_go_there_and_back() -> Result<()> {
    for device in devices() {
        let bits = samples::<u32>(999, 3);
        let (words, reals) = (device.upload(&bits)?, device.upload(&[-2.0f64])?);
        assert_eq!(words.from_bits::<f32>().eval()?.to_bits().eval()?.download()?, bits);
        assert_eq!((reals.to_bits() >> 52).eval()?.download()?, [0xc00]);
    }
    Ok(())
}

/// The CPU runs each such pair in one loop, once an array is long.
#[test]
fn two_operations_in_a_row_round_twice() -> Result<()> {
    fn check<T: Sample + selp::Real>() -> Result<()> {
        let apply = |sign, a: T, b: T| match sign {
            '+' => a + b,
            '-' => a - b,
            _ => a * b,
        };
        let [a, b, c] = [1, 2, 3].map(|seed| samples::<T>(5001, seed));
        let cpu = Device::cpu();
        let arrays = [cpu.upload(&a)?, cpu.upload(&b)?, cpu.upload(&c)?];
        let inputs = ["a", "b", "c"].into_iter().zip(&arrays);
        let bindings = inputs.fold(Bindings::new(), |all, (name, own)| all.input(name, own));
        for (first, second) in "+-*".chars().flat_map(|own| "+-*".chars().map(move |it| (own, it)))
        {
            let inner = |at: usize| apply(first, a[at], b[at]);
            let left = (0..a.len()).map(|at| apply(second, inner(at), c[at]));
            let right = (0..a.len()).map(|at| apply(second, c[at], inner(at)));
            for (text, expected) in [
                (format!("(a {first} b) {second} c"), Vec::from_iter(left)),
                (format!("c {second} (a {first} b)"), Vec::from_iter(right)),
            ] {
                let formula = Program::parse(&text)?.bind(&bindings)?.last().expr();
                let found = formula.into_typed::<T>()?.eval()?.download()?;
                assert_same(&found, &expected, text);
            }
        }
        Ok(())
    }
    check::<f32>().and(check::<f64>())
}
