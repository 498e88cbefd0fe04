//! Exact sums of reals and of their squares: which digit is where, and how one value is added.

// Shared with the host crate, through `sums`.
#[doc(hidden)]
pub(super) mod digits;
#[doc(hidden)]
pub(super) mod rounding;

use core::fmt;

use nalgebra::Complex;

use self::digits::{AllDigits, DIGIT_BITS, Digits, Term, add_atomically};
use self::rounding::{mean, nearest, variance};
use crate::device::words::mul_high;
use crate::scalar::layout::Layout;
use crate::scalar::{Field, Real, imag, isnan, real, select};

/// A real sum starts with two digits that count +∞ and -∞. A NaN counts as both.
pub(super) const INFINITIES: u32 = 2;

/// The sum of `f32`s, `f64`s or complex numbers, with no rounding at all.
///
/// So it does not depend on the order of its terms, or on how they are shared among sums that are
/// later merged. It holds up to 2⁶³ terms of any size, in 96 bytes for an `f32` and 560 for an `f64`,
/// and twice that for a complex number. Bytes that are all zero are the sum of no terms.
///
/// ```
/// use selp_kernels::scalar::ExactSum;
///
/// let (mut sum, mut other) = (ExactSum::ZERO, ExactSum::ZERO);
/// sum.add(1e300);
/// sum.add(1.0);
/// other.add(-1e300);
/// sum.merge(&other);
/// assert_eq!(sum.nearest::<f64>(), 1.0);
/// ```
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ExactSum<T: Field>(T::SumDigits);

// SAFETY: it is its one field, which is all digits.
#[doc(hidden)]
unsafe impl<T: Field> AllDigits for ExactSum<T> {}

impl<T: Field> ExactSum<T> {
    /// The sum of no terms.
    pub const ZERO: Self = Self::EMPTY;

    /// The digits of the real part, and of the imaginary part if there is one.
    pub(super) const PART_LEN: u32 = <T::Part as Field>::SumDigits::LEN;

    /// Adds a term.
    #[inline]
    pub fn add(&mut self, term: T) {
        Self::add_parts(term, self.digits_mut());
    }

    /// Adds a term to a sum that other threads add to at the same time.
    ///
    /// # Safety
    /// `sum` is aligned global memory, and is only added to in this way while other threads use it.
    #[inline(always)]
    pub unsafe fn atomic_add(sum: *mut Self, term: T) {
        struct Global(*mut i64, u32);

        impl Digits for Global {
            #[inline(always)]
            fn add_at(&mut self, place: u32, amount: i64) {
                // SAFETY: these are the digits of `sum`, for which the caller vouches.
                unsafe { add_atomically(self.0, self.1, place, [amount, 0, 0]) };
            }
        }
        Self::add_parts(term, &mut Global(sum.cast(), Self::LEN));
    }

    /// Adds all the terms of another sum.
    #[inline]
    pub fn merge(&mut self, other: &Self) {
        self.add_all(other);
    }

    /// The sum, rounded once to either precision. A tie goes to the even neighbour, and zero is +0.
    ///
    /// It is NaN if a term was, or if there were infinities of both signs. `R` is complex if `T` is.
    #[inline]
    pub fn nearest<R: Field>(&self) -> R {
        self.round(nearest)
    }

    /// The sum over `count`, rounded once. It is NaN if `count` is 0.
    #[doc(hidden)]
    #[inline]
    pub fn mean<R: Field>(&self, count: u64) -> R {
        self.round(|digits, exponent| mean(digits, exponent, count))
    }

    const UNIT: i32 = Term::unit_exponent::<T::Part>();

    #[inline(always)]
    fn add_parts(term: T, digits: &mut (impl Digits + ?Sized)) {
        add_real(real(term), digits, 0);
        if T::DTYPE.is_complex() {
            add_real(imag(term), digits, Self::PART_LEN);
        }
    }

    /// A part's counts of infinities, and its other digits.
    #[inline]
    fn part(&self, nth: usize) -> Option<(&[i64; INFINITIES as usize], &[i64])> {
        self.digits().chunks_exact(Self::PART_LEN as usize).nth(nth)?.split_first_chunk()
    }

    #[inline]
    fn round<R: Field>(&self, finite: impl Fn(&[i64], i32) -> R::Part) -> R {
        const { assert!(R::DTYPE.is_complex() == T::DTYPE.is_complex(), "only one type is complex") };
        let part = |nth| match self.part(nth) {
            None => <R::Part>::ZERO,
            Some(([0, 0], digits)) => finite(digits, Self::UNIT),
            Some(([_, 0], _)) => <R::Part>::INFINITY,
            Some(([0, _], _)) => -<R::Part>::INFINITY,
            Some(_) => <R::Part>::NAN,
        };
        R::from_parts(Complex::new(part(0), part(1)))
    }
}

impl<T: Field> Default for ExactSum<T> {
    fn default() -> Self {
        Self::ZERO
    }
}

impl<T: Field> fmt::Debug for ExactSum<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("ExactSum").field(&self.nearest::<T>()).finish()
    }
}

/// Σx and Σx², both exact.
#[derive(Clone, Copy)]
#[repr(C)]
#[doc(hidden)]
pub struct SumAndSquares<T: Real> {
    /// Σx.
    pub sum: ExactSum<T>,
    /// Their unit is the square of the sum's. They mean nothing unless the sum's terms are finite.
    squares: <T as Layout>::SquareDigits,
}

// SAFETY: both fields are all digits.
unsafe impl<T: Real> AllDigits for SumAndSquares<T> {}

impl<T: Real> SumAndSquares<T> {
    /// The variance of `count` terms and its square root, each rounded once. They are NaN if there
    /// is no term, or one that is not finite.
    #[inline]
    pub fn variance_and_std<R: Real>(&self, count: u64) -> [R; 2] {
        match self.sum.part(0) {
            Some(([0, 0], sum)) => variance(sum, self.squares.digits(), ExactSum::<T>::UNIT, count),
            _ => [R::NAN; 2],
        }
    }
}

/// Adds `x` to the real sum that starts at the place `first`.
#[inline(always)]
pub(super) fn add_real<T: Real>(x: T, digits: &mut (impl Digits + ?Sized), first: u32) {
    let Term { whole, position } = Term::of(x);
    let (plus, minus) = (1, 1 << DIGIT_BITS);
    let counts = select(isnan(x), plus | minus, select(whole > 0, plus, minus));
    let term = Term { whole, position: position + INFINITIES * DIGIT_BITS }
        .unless(position == Term::past_finite::<T>(), Term { whole: counts, position: 0 });
    if T::IS_SINGLE { term.add_to::<2>(digits, first) } else { term.add_to::<3>(digits, first) }
}

/// Adds the square of `x` to the digits that start at the place `first`.
#[inline(always)]
pub(super) fn add_square<T: Real>(x: T, digits: &mut (impl Digits + ?Sized), first: u32) {
    const SPLIT: u32 = 53;
    let Term { whole, position } = Term::of(T::magnitude(x));
    let (low, position) = (whole.wrapping_mul(whole), 2 * position);
    Term { whole: low & ((1 << SPLIT) - 1), position }.add_to::<3>(digits, first);
    if !T::IS_SINGLE {
        let high = mul_high(whole as u64, whole as u64) << (64 - SPLIT) | low as u64 >> SPLIT;
        Term { whole: high as i64, position: position + SPLIT }.add_to::<3>(digits, first);
    }
}
