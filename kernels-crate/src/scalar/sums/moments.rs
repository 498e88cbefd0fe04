//! All the statistics of real numbers, from one pass.
//!
//! In plain words: keep the count, the extremes, Σx and Σx², the sums to twice the precision of an
//! `f64`. That is ample for `f32` samples. `f64` samples are first moved and scaled, exactly, so
//! that a large mean does not swamp their spread and their squares stay in range.

use super::{Extremes, Key, Reduction, Sample, Wide, chains, from_order_key, join, order_key};
use crate::device::unrolled;
use crate::scalar::layout::{power_of_two, stored_exponent};
use crate::scalar::{Real, abs, cast, fma, nanmax, nanmin, select};

/// The units of some sums: a sample `x` counts as `x / unit - origin`, which has no rounding error.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// A power of two.
    pub unit: f64,
    per_unit: f64,
    pub origin: f64,
}

impl Frame {
    /// The frame for samples with these extremes. It follows from them alone, so it is not stored.
    #[inline(always)]
    pub fn of<T: Real>([least, greatest]: [T; 2]) -> Self {
        if T::IS_SINGLE {
            return Self { unit: 1.0, per_unit: 1.0, origin: 0.0 };
        }
        let (least, greatest): (f64, f64) = (cast(least), cast(greatest));
        let exponent = stored_exponent(nanmax(abs(least), abs(greatest))).clamp(-1022, 1022);
        let per_unit = power_of_two::<f64>(-exponent);
        // Within a factor of two, differences are exact. Further apart, the mean is not large.
        let are_close = greatest - least <= nanmin(abs(least), abs(greatest));
        let origin = select(are_close, least * per_unit, 0.0);
        Self { unit: power_of_two(exponent), per_unit, origin }
    }

    #[inline(always)]
    fn measure<T: Real>(&self, x: T) -> f64 {
        if T::IS_SINGLE { cast(x) } else { fma(cast(x), self.per_unit, -self.origin) }
    }
}

/// The sums are in the [`Frame`] of the extremes, and mean nothing if one of those is infinite.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Moments<T: Real> {
    pub extremes: Extremes<T::Bits>,
    pub sum: Wide,
    pub squares: Wide,
}

impl<T: Real> Moments<T> {
    /// The least and the greatest sample, or NaN where there is none.
    #[inline(always)]
    pub fn ends(&self) -> [T; 2] {
        [from_order_key(self.extremes.least), from_order_key(self.extremes.greatest)]
    }

    /// The sums with `distance` added to every sample.
    #[inline(always)]
    pub fn shifted(self, distance: f64) -> Self {
        let sum = self.sum + Wide::product(self.extremes.count as f64, distance);
        Self { sum, squares: self.squares + (self.sum + sum).times(distance), ..self }
    }

    /// The sums in the frame of more samples.
    #[inline(always)]
    fn in_frame(self, wider: &Frame) -> Self {
        if T::IS_SINGLE {
            return self;
        }
        let own = Frame::of(self.ends());
        let ratio = select(self.extremes.count > 0, own.unit * wider.per_unit, 0.0);
        let (sum, squares) = (self.sum.scaled(ratio), self.squares.scaled(ratio * ratio));
        Self { sum, squares, ..self }.shifted(fma(own.origin, ratio, -wider.origin))
    }
}

impl<T: Real<Bits: Key>> Reduction for Moments<T> {
    type Value = T;

    const EMPTY: Self = Self { extremes: Extremes::EMPTY, sum: Wide::ZERO, squares: Wide::ZERO };

    #[inline(always)]
    fn of<const N: usize, const WAYS: usize>(
        samples: [Sample<T>; N],
        index: impl Fn(u32) -> u64,
    ) -> Self {
        let keys = unrolled(|lane| (order_key(samples[lane].0), samples[lane].1));
        let extremes = Extremes::of::<N, WAYS>(keys, index);
        let ends = Self { extremes, ..Self::EMPTY }.ends();
        let frame = Frame::of(ends);
        let terms: [f64; N] = unrolled(
            #[inline(always)]
            |lane| match samples[lane] {
                (x, is_present) if T::IS_SINGLE => cast(select(is_present, x, T::ZERO)),
                (x, is_present) => select(is_present, frame.measure(x), 0.0),
            },
        );
        let reach = nanmax(nanmax(abs(frame.measure(ends[0])), abs(frame.measure(ends[1]))), 0.0);
        Self {
            extremes,
            sum: bounded_sum::<N, WAYS>(reach, |lane, sum| terms[lane] + sum),
            squares: bounded_sum::<N, WAYS>(reach * reach, |lane, sum| {
                fma(terms[lane], terms[lane], sum)
            }),
        }
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        let extremes = self.extremes.merge(other.extremes);
        let frame = Frame::of(Self { extremes, ..self }.ends());
        let (a, b) = (self.in_frame(&frame), other.in_frame(&frame));
        Self { extremes, sum: a.sum + b.sum, squares: a.squares + b.squares }
    }
}

/// The sum of `N` terms of a magnitude up to `bound`. `add(lane, x)` is a term plus `x`, rounded once.
///
/// Each chain starts from a bias that outweighs all its terms, so what a step loses is found in two
/// operations rather than five, and the bias comes off exactly.
#[inline(always)]
fn bounded_sum<const N: usize, const WAYS: usize>(
    bound: f64,
    add: impl Fn(usize, f64) -> f64,
) -> Wide {
    let bias = bound * (4 * N) as f64;
    let sums = chains::<_, N, WAYS>(
        Wide { rounded: bias, error: -0.0 },
        #[inline(always)]
        |sum, lane| {
            let rounded = add(lane, sum.rounded);
            Wide { rounded, error: sum.error + add(lane, sum.rounded - rounded) }
        },
    );
    let unbiased: [_; WAYS] =
        unrolled(|way| Wide { rounded: sums[way].rounded - bias, ..sums[way] });
    join(unbiased, |a, b| a + b)
}
