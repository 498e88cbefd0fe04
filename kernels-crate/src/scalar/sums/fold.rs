//! How a run of samples that share a slot goes into its [`Record`].

use core::marker::PhantomData;

use super::band::{add_samples, add_samples_and_squares};
use super::{AllDigits, Digits, ExactSum, Merge, Record, Samples};
use crate::scalar::{Element, Real};

/// A kind of record. Its samples are zero where they are absent.
pub trait Fold {
    type Value: Element;
    const RECORD: Record;

    /// The head of `samples`, whose terms are added to the words after the head.
    fn take(samples: &impl Samples<Self::Value>, digits: &mut (impl Digits + ?Sized)) -> u64;
}

/// The sum of words, wrapping.
pub struct WordSum;

impl Fold for WordSum {
    type Value = u64;
    const RECORD: Record = Record::head(Merge::Add);

    #[inline(always)]
    fn take(samples: &impl Samples<u64>, _: &mut (impl Digits + ?Sized)) -> u64 {
        samples.total(|(word, _)| word)
    }
}

/// The greatest word.
pub struct GreatestWord;

impl Fold for GreatestWord {
    type Value = u64;
    const RECORD: Record = Record::head(Merge::Greatest);

    #[inline(always)]
    fn take(samples: &impl Samples<u64>, _: &mut (impl Digits + ?Sized)) -> u64 {
        samples.greatest(|word| word)
    }
}

/// A count and the exact sum of reals, and that of their squares too if that is asked for.
pub struct RealSums<T, const HAS_SQUARES: bool>(PhantomData<T>);

impl<T: Real, const HAS_SQUARES: bool> Fold for RealSums<T, HAS_SQUARES> {
    type Value = T;
    const RECORD: Record = Record::full::<T>(HAS_SQUARES);

    #[inline(always)]
    fn take(samples: &impl Samples<T>, digits: &mut (impl Digits + ?Sized)) -> u64 {
        let count = samples.count();
        match HAS_SQUARES {
            true => add_samples_and_squares(samples, |x| x, digits, ExactSum::<T>::LEN),
            false => add_samples(samples, |x| x, digits, 0),
        }
        count
    }
}
