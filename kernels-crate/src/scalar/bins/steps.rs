//! What bin rules are made of. Each function of a sample never falls as the sample rises, so a
//! rule that is right at every edge, and just below it, is right everywhere.

use crate::device::{Cache, load};
use crate::scalar::{Integer, Number, Ordered, Real, cast, fma, isnan, select};

/// Even bins over the integers `first..=last`, of which there are at most 2³².
/// `slope` and `intercept` have 32 bits of fraction.
#[inline(always)]
pub fn scaled_slot<T: Integer + Number + Ordered>(
    x: T,
    first: T,
    last: T,
    slope: u64,
    intercept: u64,
    bins: u32,
) -> u32 {
    let distance = cast::<T, u32>(x).wrapping_sub(cast(first));
    let inside = (u64::from(distance).wrapping_mul(slope).wrapping_add(intercept) >> 32) as u32;
    select(x < first, 0, select(x > last, bins.wrapping_add(1), inside.min(bins)))
}

/// `x` held to `0..=last` and rounded, as a real and as an integer. NaN gives 0.
/// `last` is a whole number of at most 2²³ for `f32`.
#[inline(always)]
fn round_within<T: Real>(x: T, last: T) -> (T, u32)
where
    T::Bits: Number,
{
    // From here up, reals are the whole numbers, and their low bits count them.
    let whole = T::from_f64(if size_of::<T>() == 4 { 1u64 << 23 } else { 1 << 52 } as f64);
    let x = select(x > T::ZERO, x, T::ZERO);
    let shifted = select(x < last, x, last) + whole;
    (shifted - whole, cast::<_, u32>(shifted.to_bits()).wrapping_sub(cast(whole.to_bits())))
}

/// The even edge that is nearest to `x`, up to `last`. One comparison with it gives the slot.
#[inline(always)]
pub fn nearest_edge<T: Real>(x: T, origin: T, scale: T, last: T) -> u32
where
    T::Bits: Number,
{
    round_within((x - origin) * scale, last).1
}

/// Even bins with no table: edge `i` is `(start + i * width) / bins`, worked out in `W`.
/// `end` is the least sample above the bins.
#[inline(always)]
#[allow(clippy::too_many_arguments, reason = "an operation's operands are single values")]
pub fn even_slot<T: Real + Number, W: Real + Number>(
    x: T,
    origin: T,
    scale: T,
    end: T,
    start: W,
    width: W,
    reciprocal: W,
    bins: u32,
) -> u32
where
    T::Bits: Number,
{
    let (real_bins, last) = (cast::<_, W>(bins as i32), cast::<_, T>(bins as i32) - T::ONE);
    let (nearest, slot) = round_within((x - origin) * scale, last);
    let numerator = fma(cast(nearest), width, start);
    // One step of Newton's method rounds the quotient as a division would.
    let estimate = numerator * reciprocal;
    let edge = fma(fma(estimate, W::ZERO - real_bins, numerator), reciprocal, estimate);
    let reached = slot + u32::from(x >= cast(edge)) + u32::from(x >= end);
    select(isnan(x), bins.wrapping_add(2), reached)
}

/// The greatest `f64` that rounds to `x`, if that is normal. So `x` has reached a rounded edge just
/// when this has reached the exact one, however many edges round alike.
#[inline(always)]
pub fn upper_bound(x: f32) -> f64 {
    const HALF_A_STEP: u64 = 1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS - 1);
    // A tie goes to the even one, so an odd one stops short of it.
    let reach = HALF_A_STEP - u64::from(x.to_bits() & 1);
    let bits = f64::from(x).to_bits();
    let bound = f64::from_bits(select(x < 0.0, bits.wrapping_sub(reach), bits.wrapping_add(reach)));
    select((x != 0.0) & crate::scalar::isfinite(x), bound, x.into())
}

/// How far `x` is past `origin`, which is finite, or else +0.
#[inline(always)]
pub fn distance<T: Real + Number>(x: T, origin: T) -> f32 {
    let distance: f32 = cast(x - origin);
    select(distance > 0.0, distance, 0.0)
}

/// The cell of a guide table. Cells are even up to a distance of `bias`, which is positive, and
/// from there on double in width as the distance does.
#[inline(always)]
pub fn cell(distance: f32, bias: f32, shift: u32) -> u32 {
    (distance + bias).to_bits().wrapping_sub(bias.to_bits()).wrapping_shr(shift)
}

/// The number of edges in the cells before that of `x`, where a search can start.
///
/// # Safety
/// `guide` is the address of `last + 1` readable `u32`s.
#[inline(always)]
pub unsafe fn guided_slot<T: Real + Number>(
    x: T,
    origin: T,
    bias: f32,
    shift: u32,
    last: u32,
    guide: u64,
) -> u32 {
    let cell = cell(distance(x, origin), bias, shift).min(last);
    // SAFETY: the caller's contract.
    unsafe { load((guide as *const u32).add(cell as usize), Cache::ReadOnly) }
}

/// A step of a binary search: `slot + step` if `x` has reached that many edges, else `slot`.
///
/// # Safety
/// `edges` is the address of at least `slot + step` readable edges, and `step` is not 0.
#[inline(always)]
pub unsafe fn search_step<T: Ordered>(x: T, edges: u64, slot: u32, step: u32) -> u32 {
    let further = slot.wrapping_add(step);
    // SAFETY: the caller's contract.
    let edge = unsafe { load((edges as *const T).add(further as usize - 1), Cache::ReadOnly) };
    select(x >= edge, further, slot)
}

/// The slot from a search's result, which may have run past the `edges` into their padding.
#[inline(always)]
pub fn searched_slot<T: Ordered>(x: T, slot: u32, edges: u32, bins: u32) -> u32 {
    select(crate::scalar::eq(x, x), slot.min(edges), bins.wrapping_add(2))
}

/// `index % channels`, for 1 to 4 channels, with no division.
#[inline(always)]
pub fn channel_of(index: u64, channels: u32) -> u32 {
    // 2³² leaves 1 over 3, so the halves of the index can be added. That vectorises.
    let parts = ((index >> 32) as u32 % 3) + (index as u32 % 3);
    select(channels == 3, parts % 3, index as u32 & channels.wrapping_sub(1))
}

/// `slot * stride + offset`, wrapping: a slot among those of several channels or axes.
#[inline(always)]
pub fn place(slot: u32, stride: u32, offset: u32) -> u32 {
    slot.wrapping_mul(stride).wrapping_add(offset)
}
