//! Operands for tests, whose quotients and roots lie nearest to a midpoint between floats.
//!
//! Floats have `digits` bits, and a midpoint is an odd whole number of one more.

/// The inverse of an odd number modulo 2⁶⁴. Each of Newton's steps doubles the bits that are right.
fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |x, _| x.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(x))))
}

/// Whole dividends and divisors for which `midpoint * divisor` misses the dividend, shifted up, by
/// at most 5. The divisors are `count` from each end of a binade, and `count` spread over it.
pub fn hard_quotients(digits: u32, count: u64) -> impl Iterator<Item = (f64, f64)> {
    let least = 1u64 << (digits - 1);
    let spread = move |nth: u64| nth.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (65 - digits);
    let fractions = (0..count).flat_map(move |nth| [2 * nth, least - 1 - 2 * nth, spread(nth)]);
    fractions.map(move |fraction| least | fraction | 1).flat_map(move |divisor| {
        [-5i64, -3, -1, 1, 3, 5].into_iter().filter_map(move |miss| {
            let low_bits = (miss as u64).wrapping_mul(inverse(divisor)) % (2 * least);
            let product = i128::from(2 * least + low_bits) * i128::from(divisor);
            let dividend = ((product - i128::from(miss)) >> digits) as u64;
            (dividend >> dividend.trailing_zeros() < 2 * least)
                .then_some((dividend as f64, divisor as f64))
        })
    })
}

/// Every float from 1 to 4 that, as a whole number, misses the square of a midpoint by less than
/// `8 * reach`.
pub fn hard_squares(digits: u32, reach: i64) -> impl Iterator<Item = f64> {
    // The square of an odd number is 1 modulo 8.
    (-reach..reach).map(|nth| i128::from(8 * nth + 1)).flat_map(move |miss| {
        // Hensel's lifting finds a square root of the miss, a bit at a time.
        let lift = |root: i128, bit| root + (((root * root - miss) >> bit & 1) << (bit - 1));
        let root = (3..=digits).fold(1, lift);
        let least = 1i128 << digits;
        [least + root, 2 * least - root].into_iter().filter_map(move |midpoint| {
            let square = midpoint * midpoint - miss;
            (square >> square.trailing_zeros() < least)
                .then(|| square as f64 / (least * least) as f64)
        })
    })
}
