//! The sink that writes arrays a row at a time, and the reducers that its formulas may hold.
//!
//! A warp has a whole row in its lanes. So a formula such as `x / sum(x)` along rows reads and
//! writes each element once, where stages would go through memory several times.

use super::formula::{Lines, Spaced, SpacedFormula};
use crate::block::reduce::across;
use crate::device::words::opaque;
use crate::device::{WARP, block_index, lane_index, thread_index, unroll};
use crate::scalar::layout::power_of_two;
use crate::scalar::sums::{Key, Term, add_to_odd};
use crate::scalar::{isfinite, select};

/// Threads in a block.
pub const THREADS: u32 = 128;
/// The lanes that the reducers are compiled for. A thread gives zeros for those that it lacks.
pub const LANES: [u32; 2] = [8, 32];
/// The base-2 logarithm of the longest row.
const ROW_BITS: i32 = (LANES[1] * WARP).ilog2() as i32;

/// # Safety
/// The rows are `formula`'s, whose lanes hold one, and the grid has a warp for each.
#[inline(always)]
pub unsafe fn store(rows: Lines, formula: impl SpacedFormula<()>) {
    let row =
        u64::from(block_index()) * u64::from(THREADS / WARP) + u64::from(thread_index() / WARP);
    if row < rows.outer {
        let (base, last) = (row * rows.len, rows.len as u32 - 1);
        // SAFETY: the lanes are inside their row.
        unsafe {
            formula.spaced::<0>(Spaced { base, stride: 1, first: lane_index(), step: WARP, last })
        };
    }
}

/// `combine` of `map` of the lanes of all threads of the warp, for each of them.
#[inline(always)]
unsafe fn fold<L: Copy, T: Copy, const N: usize>(
    lanes: [L; N],
    map: impl Fn(L) -> T,
    combine: impl Fn(T, T) -> T,
) -> T {
    let mut own = map(lanes[0]);
    unroll::<N>(
        #[inline(always)]
        |lane| {
            if lane > 0 {
                own = combine(own, map(lanes[lane]));
            }
        },
    );
    // SAFETY: the caller's contract.
    unsafe { across(WARP, own, combine) }
}

/// # Safety
/// Every thread of the warp makes this call.
#[inline(always)]
pub unsafe fn greatest<K: Key, const N: usize>(lanes: [K; N]) -> K {
    // SAFETY: the caller's contract.
    unsafe { fold(lanes, |key| key, K::max) }
}

/// The sum, wrapping.
///
/// # Safety
/// Every thread of the warp makes this call.
#[inline(always)]
pub unsafe fn total<const N: usize>(lanes: [u64; N]) -> u64 {
    // SAFETY: the caller's contract.
    unsafe { fold(lanes, |word| word, u64::wrapping_add) }
}

/// The exact sum, rounded as [`add_to_odd`] does.
///
/// Each term is cut in two at one bit, and the two halves are summed apart. Neither sum is rounded,
/// unless the terms' exponents are far apart.
///
/// # Safety
/// Every thread of the warp makes this call.
#[inline(always)]
pub unsafe fn sum<const N: usize>(lanes: [f32; N]) -> f64 {
    const WIDEST: u32 = 2 * (52 - ROW_BITS as u32) - f32::MANTISSA_DIGITS;
    let magnitude = |x: f32| x.to_bits() << 1;
    // SAFETY: the caller's contract, and all threads take one branch.
    unsafe {
        let greatest = fold(lanes, magnitude, u32::max) >> 24;
        // A zero wraps around, and so is not the least.
        let least = fold(lanes, |x| magnitude(x).wrapping_sub(1), u32::min) >> 24;
        if greatest > least + WIDEST && greatest < 255 {
            return sum_by_digits(lanes);
        }
        let bias = 1.5 * power_of_two::<f64>(greatest as i32 - 127 + ROW_BITS + 2);
        let (mut high, mut low) = (bias, 0.0);
        unroll::<N>(|lane| {
            let (term, before) = (f64::from(lanes[lane]), high);
            high += term;
            low += term - (high - before);
        });
        let [high, low] = [high - bias, low].map(
            #[inline(always)]
            |own| across(WARP, own, |a, b| a + b),
        );
        select(isfinite(high), add_to_odd(high, low), high)
    }
}

/// The same for any finite terms, a digit at a time. Digits have signs, so that none cancels another.
#[inline(always)]
unsafe fn sum_by_digits<const N: usize>(lanes: [f32; N]) -> f64 {
    let (mut sum, mut carry, mut place) = (0.0, 0i64, 0);
    while place < opaque(10) {
        // Left to see them, the compiler would keep every lane's amounts in registers.
        let amount = |x: f32| {
            let term = Term::of(f32::from_bits(opaque(x.to_bits() ^ place) ^ place));
            let [low, high] = term.amounts::<2>();
            select(term.place() == place, low, select(term.place() + 1 == place, high, 0))
        };
        // SAFETY: the caller's contract.
        let whole = carry + unsafe { fold(lanes, amount, i64::wrapping_add) };
        let unit = power_of_two::<f64>(Term::unit_exponent::<f32>() + 32 * place as i32);
        sum = add_to_odd(sum, f64::from(whole as i32) * unit);
        (carry, place) = ((whole - i64::from(whole as i32)) >> 32, place + 1);
    }
    sum
}

for_ptx_build! {
    use super::pasted::{Pasted, Registers};
    use crate::device::entry::entry_point;

    entry_point!("store_rows", threads = THREADS, blocks = 3, |rows: Lines| store(rows, Pasted));

    macro_rules! bodies {
        ($($name:literal: $reducer:ident($type:ty);)*) => {$(
            entry_point!(concat!("body_", $name, "_x8"), | | $reducer(<[$type; 8]>::take()).give());
            entry_point!(concat!("body_", $name, "_x32"), | | $reducer(<[$type; 32]>::take()).give());
        )*};
    }
    bodies! {
        "warp_row_greatest_u32": greatest(u32);
        "warp_row_greatest_u64": greatest(u64);
        "warp_row_total_u64": total(u64);
        "warp_row_sum_f32": sum(f32);
    }
}
