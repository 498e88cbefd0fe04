//! Even bins for `selp.cuh`: the library's slots, with no table and no work on the host.
//!
//! A sample's place among the edges is estimated in `f64`, which finds the nearest edge. An exact
//! comparison with that edge then gives the slot. The `scale` of bins that are not allowed is NaN,
//! and makes every sample missing.

use crate::device::unroll;
use crate::device::words::mul_high;
use crate::scalar::sums::sum_error;
use crate::scalar::{Integer, Number, Ordered, Real, abs, cast, fma, isfinite, isnan};
use crate::scalar::{nextafter, select};

/// As in the library. An estimated place is then within 2⁻²¹ of the true one.
const MOST_BINS: u32 = 1 << 28;
/// No product of a count and a limit below this overflows.
const LARGEST_LIMIT: f64 = 1e290;
/// What [`estimated_slot`] gives for a sample that is too near an edge.
pub const UNSURE: u32 = u32::MAX;

#[inline(always)]
fn scale_or_nan(bins: u32, width: f64, has_limits: bool) -> f64 {
    let scale = f64::from(bins) / width;
    select(has_limits & (bins <= MOST_BINS) & (scale > 0.0) & isfinite(scale), scale, f64::NAN)
}

/// The edge that is nearest to a place. NaN gives 0.
#[inline(always)]
fn nearest_edge(place: f64, bins: u32) -> u32 {
    cast::<_, u32>(place + 0.5).min(bins)
}

/// The slot of a sample that has or has not reached `edge`.
#[inline(always)]
fn slot(place: f64, edge: u32, has_reached: bool, closes: bool, bins: u32) -> u32 {
    let slot = select(closes, bins, edge.wrapping_add(has_reached.into()));
    select(isnan(place), bins.wrapping_add(2), slot)
}

#[inline(always)]
fn distance<T: Number>(from: T, to: T) -> u64 {
    cast::<T, u64>(to).wrapping_sub(cast(from))
}

/// The bins for each integer.
#[inline(always)]
pub fn integer_scale<T: Integer + Number + Ordered>(bins: u32, lo: T, hi: T) -> f64 {
    scale_or_nan(bins, cast(distance(lo, hi)), lo < hi)
}

/// The slot of an integer.
#[inline(always)]
pub fn integer_slot<T: Integer + Number + Ordered>(
    x: T,
    bins: u32,
    lo: T,
    hi: T,
    closed: bool,
    scale: f64,
) -> u32 {
    let (past, width) = (select(x < lo, 0, distance(lo, x)), distance(lo, hi));
    let place = cast::<_, f64>(past) * scale;
    let edge = nearest_edge(place, bins);
    let product = |a: u64, b: u32| (mul_high(a, b.into()), a.wrapping_mul(b.into()));
    let ((high, low), (edge_high, edge_low)) = (product(past, bins), product(width, edge));
    let has_reached = (x >= lo) & ((high > edge_high) | (high == edge_high) & (low >= edge_low));
    slot(place, edge, has_reached, closed & (x == hi), bins)
}

/// Half of the bins for each unit, as a boundary is doubled.
#[inline(always)]
pub fn real_scale<T: Real + Number>(bins: u32, lo: f64, hi: f64) -> f64 {
    let largest = select(size_of::<T>() == 4, cast(T::MAX), LARGEST_LIMIT);
    scale_or_nan(bins, 2.0 * (hi - lo), (abs(lo) < largest) & (abs(hi) < largest))
}

/// Edges are rounded to `T`, so `x` has reached those up to halfway to the next `T`. That boundary
/// is exactly `base + gap / 2`, for the `(base, gap)` that this gives.
#[inline(always)]
fn boundary<T: Real + Number>(x: T) -> (f64, f64) {
    let (base, gap): (f64, f64) = (cast(x), cast(nextafter(x, T::INFINITY) - x));
    let gap = select(isfinite(gap), gap, 0.0);
    if size_of::<T>() == 4 { (fma(gap, 0.5, base), 0.0) } else { (base, gap) }
}

/// The slot, and whether the estimate alone proves it. Where it does not, `has_reached` decides
/// for the nearest edge.
#[inline(always)]
fn real_slot<T: Real + Number>(
    x: T,
    (bins, lo, hi, closed, scale): (u32, f64, f64, bool, f64),
    has_reached: impl FnOnce(u32) -> bool,
) -> (u32, bool) {
    let (base, gap) = boundary(x);
    let place = fma(base - lo, 2.0, gap) * scale;
    let edge = nearest_edge(place, bins);
    let past = place - f64::from(edge);
    let is_near = abs(past) < 1.0 / f64::from(1 << 20);
    let has_reached = select(is_near, has_reached(edge), past > 0.0);
    (slot(place, edge, has_reached, closed & (x == cast::<_, T>(hi)), bins), !is_near)
}

/// The slot of a real, or [`UNSURE`].
#[inline(always)]
pub fn estimated_slot<T: Real + Number>(
    x: T,
    bins: u32,
    lo: f64,
    hi: f64,
    closed: bool,
    scale: f64,
) -> u32 {
    let (slot, is_sure) = real_slot(
        x,
        (bins, lo, hi, closed, scale),
        #[inline(always)]
        |_| false,
    );
    select(is_sure, slot, UNSURE)
}

/// The slot of any real.
#[inline(always)]
pub fn exact_slot<T: Real<Bits: Number> + Number>(
    x: T,
    bins: u32,
    lo: f64,
    hi: f64,
    closed: bool,
    scale: f64,
) -> u32 {
    real_slot(
        x,
        (bins, lo, hi, closed, scale),
        #[inline(always)]
        |edge| has_reached(x, edge, bins, lo, hi),
    )
    .0
}

/// Whether `x` is not below the rounded value of `((bins - edge) * lo + edge * hi) / bins`.
#[inline(always)]
fn has_reached<T: Real<Bits: Number> + Number>(
    x: T,
    edge: u32,
    bins: u32,
    lo: f64,
    hi: f64,
) -> bool {
    // A product with a whole number loses nothing to underflow, so its two parts are exact.
    let product = |whole: f64, real: f64| [whole * real, fma(whole, real, -(whole * real))];
    let ((base, gap), bins, edge) = (boundary(x), f64::from(bins), f64::from(edge));
    let ([a, b], [c, d]) = (product(2.0 * bins, base), product(2.0 * (edge - bins), lo));
    let [e, f] = product(-2.0 * edge, hi);
    let excess = leading_part([a, b, c, d, e, f, bins * gap]);
    // An edge on the boundary rounds to the even neighbour.
    (excess > 0.0) | (excess == 0.0) & (cast::<_, u32>(x.to_bits()) & 1 == 0)
}

/// A number with the sign of the exact sum. Error-free additions turn the terms into parts whose
/// bits do not overlap, from the least to the greatest (Shewchuk's expansion).
#[inline(always)]
fn leading_part<const N: usize>(mut parts: [f64; N]) -> f64 {
    unroll::<N>(
        #[inline(always)]
        |new| {
            unroll::<N>(
                #[inline(always)]
                |old| {
                    if old < new {
                        let (a, b) = (parts[new], parts[old]);
                        (parts[new], parts[old]) = (a + b, sum_error(a, b));
                    }
                },
            );
        },
    );
    let mut leading = 0.0;
    unroll::<N>(
        #[inline(always)]
        |nth| leading = select(parts[nth] != 0.0, parts[nth], leading),
    );
    leading
}

for_ptx_build! {
    macro_rules! bodies_of {
        ($type:ident, $limit:ty, $scale:path, $($name:literal = $slot:path),*) => {
            body!(
                concat!("even_bins_scale_", stringify!($type)),
                (bins: u32, lo: $limit, hi: $limit) -> f64 = $scale
            );
            $(body!(
                concat!("even_bins_", $name, "_", stringify!($type)),
                (x: $type, bins: u32, lo: $limit, hi: $limit, closed: bool, scale: f64) -> u32 = $slot
            );)*
        };
    }
    bodies_of!(i64, i64, integer_scale, "slot" = integer_slot);
    bodies_of!(u64, u64, integer_scale, "slot" = integer_slot);
    bodies_of!(f32, f64, real_scale::<f32>, "slot" = exact_slot, "estimate" = estimated_slot);
    bodies_of!(f64, f64, real_scale::<f64>, "slot" = exact_slot, "estimate" = estimated_slot);
}
