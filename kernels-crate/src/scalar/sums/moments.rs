//! All the statistics of real numbers, from one pass.
//!
//! In plain words: keep the count, the extremes, Σx and Σx², the sums to twice the precision of an
//! `f64`. That is ample for `f32` samples. `f64` samples are first moved and scaled, exactly, so
//! that a large mean does not swamp their spread and their squares stay in range.

use super::{Extremes, Key, Reduction, Samples, Wide, from_order_key};
use crate::scalar::layout::{power_of_two, stored_exponent};
use crate::scalar::{Real, abs, cast, fma, isnan, nanmax, nanmin, select};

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

/// A sample is NaN exactly where it is absent.
///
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
    fn of(samples: &impl Samples<T>) -> Self {
        let extremes = Extremes::new(samples.count(), samples.real_ends());
        let [least, greatest] = Self { extremes, ..Self::EMPTY }.ends();
        let frame = Frame::of([least, greatest]);
        let reach = nanmax(nanmax(abs(frame.measure(least)), abs(frame.measure(greatest))), 0.0);
        Self {
            extremes,
            sum: bounded_sum(samples, &frame, reach, |x, sum| x + sum),
            squares: bounded_sum(samples, &frame, reach * reach, |x, sum| fma(x, x, sum)),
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

/// The sum of a term for each sample, of a magnitude up to `bound`. `add(x, sum)` is the term for
/// `x` plus `sum`, rounded once.
///
/// A chain starts from a bias that outweighs all its terms, so what a step loses is found in two
/// operations rather than five, and the bias comes off exactly.
#[inline(always)]
fn bounded_sum<T: Real>(
    samples: &impl Samples<T>,
    frame: &Frame,
    bound: f64,
    add: impl Fn(f64, f64) -> f64,
) -> Wide {
    samples.sum_chains(
        bound * (4 * samples.chain_len()) as f64,
        #[inline(always)]
        |sum, (x, is_present)| {
            let x = match T::IS_SINGLE {
                true => cast(select(is_present, x, T::ZERO)),
                // Asking again is cheaper than keeping every lane's answer until the frame is known.
                false => select(isnan(frame.measure(x)), 0.0, frame.measure(x)),
            };
            let rounded = add(x, sum.rounded);
            Wide { rounded, error: sum.error + add(x, sum.rounded - rounded) }
        },
    )
}
