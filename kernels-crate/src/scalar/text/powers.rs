//! The leading bits of powers of ten, rounded up, worked out while compiling.

/// Limbs of 32 bits, the lowest first. There are enough for 10^324 times 2^128, and to leave 128
/// bits after dividing by 10^292.
type Big = [u32; 40];

const fn times_ten(x: &mut Big) {
    let (mut index, mut carry) = (0, 0);
    while index < x.len() {
        carry += 10 * x[index] as u64;
        x[index] = carry as u32;
        carry >>= 32;
        index += 1;
    }
}

const fn divide_by_ten(x: &mut Big) {
    let (mut index, mut remainder) = (x.len(), 0);
    while index > 0 {
        index -= 1;
        remainder = remainder << 32 | x[index] as u64;
        x[index] = (remainder / 10) as u32;
        remainder %= 10;
    }
}

/// The 128 bits from the highest set one down.
const fn leading_bits(x: &Big) -> u128 {
    let mut top = x.len() - 1;
    while x[top] == 0 {
        top -= 1;
    }
    let spare = x[top].leading_zeros();
    let high = (x[top] as u128) << 96 | (x[top - 1] as u128) << 64;
    let low = (x[top - 2] as u128) << 32 | x[top - 3] as u128;
    (high | low) << spare | (x[top - 4] as u128) >> (32 - spare)
}

/// The leading 128 bits of `N` powers from `10^lowest` on, rounded up, as high and low halves.
const fn powers<const N: usize>(lowest: i32) -> [[u64; 2]; N] {
    /// 5^55 is the last power of five that has at most 128 bits.
    const LAST_EXACT: usize = 55;
    const fn halves(x: u128) -> [u64; 2] {
        [(x >> 64) as u64, x as u64]
    }
    let unit = -lowest as usize;
    let mut table = [[0; 2]; N];
    let (mut growing, mut shrinking): (Big, Big) = ([0; _], [0; _]);
    growing[4] = 1;
    shrinking[shrinking.len() - 1] = 1;
    let mut exponent = 0;
    while unit + exponent < N {
        table[unit + exponent] = halves(leading_bits(&growing) + (exponent > LAST_EXACT) as u128);
        times_ten(&mut growing);
        exponent += 1;
    }
    exponent = 1;
    while exponent <= unit {
        divide_by_ten(&mut shrinking);
        table[unit - exponent] = halves(leading_bits(&shrinking) + 1);
        exponent += 1;
    }
    table
}

/// An entry, or the last one where `index` is outside the table.
#[inline(always)]
pub fn entry<T: Copy, const N: usize>(table: &[T; N], index: i32) -> T {
    // SAFETY: the index is below N. rust-cuda would keep a bounds check all the same.
    unsafe { *table.get_unchecked((index as u32).min(N as u32 - 1) as usize) }
}

/// The leading 64 bits of `10^exponent`, for an exponent from -31 to 45.
#[inline(always)]
pub fn power_64(exponent: i32) -> u64 {
    const LOWEST: i32 = -31;
    const COUNT: usize = 77;
    static POWERS: [u64; COUNT] = {
        let wide = powers::<COUNT>(LOWEST);
        let (mut table, mut index) = ([0; COUNT], 0);
        while index < COUNT {
            table[index] = wide[index][0] + (wide[index][1] != 0) as u64;
            index += 1;
        }
        table
    };
    entry(&POWERS, exponent - LOWEST)
}

/// The leading 128 bits of `10^exponent`, the high half first, for an exponent from -292 to 324.
#[inline(always)]
pub fn power_128(exponent: i32) -> [u64; 2] {
    const LOWEST: i32 = -292;
    const COUNT: usize = 617;
    static POWERS: [[u64; 2]; COUNT] = powers(LOWEST);
    entry(&POWERS, exponent - LOWEST)
}
