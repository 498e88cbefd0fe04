//! Exact quantiles, by radix selection.
//!
//! A quantile is the value of one rank, or lies between those of two. A rank's key is found a digit
//! at a time, from the top: each pass counts the next digit of the keys that begin as it does.

mod rank;
mod round;

use std::fmt;
use std::marker::PhantomData;

pub use crate::graph::reduce::QuantileMethod;
use rank::Place;
use round::{Digits, Round};

use super::kinds::{FromValue, Ranked};
use crate::error::fail;
use crate::graph::Keys;
use crate::{Any, Expr, Operand, Result, Value};

/// This keeps every slot of a pass within a `u32`.
const MOST_QUANTILES: usize = 1 << 24;

/// Exact quantiles of elements that come in pieces, and can be gone through again.
///
/// It takes one pass for each 16 bits of the elements' type, and a few more for dozens of
/// quantiles. The pieces may differ in size and device from pass to pass. For elements that are all
/// on a device, [`quantiles`](super::Reductions::quantiles) is faster.
///
/// ```
/// use selp::prelude::*;
/// use selp::reduce::{QuantileMethod, QuantileSearch};
///
/// let device = Device::auto()?;
/// let mut search = QuantileSearch::new(&[0.5, 1.0], QuantileMethod::Linear)?;
/// let quantiles = loop {
///     for piece in [9.0f32, 1.0, 4.0, 2.0].chunks(3) {
///         search.add(&device.upload(piece)?)?;
///     }
///     if let Some(quantiles) = search.end_pass()? {
///         break quantiles;
///     }
/// };
/// assert_eq!(quantiles, [3.0, 9.0]);
/// # Ok::<(), selp::Error>(())
/// ```
pub struct QuantileSearch<T = Any> {
    probabilities: Vec<f64>,
    method: QuantileMethod,
    digits: Digits,
    /// None until the first piece shows the type.
    pass: Option<Round>,
    /// Set by the first pass: where each quantile lies, and the ranks that those places need.
    places: Vec<Place>,
    ranks: Vec<Sought>,
    found: Option<Vec<Value>>,
    element: PhantomData<T>,
}

/// A rank, and what is known of its key.
struct Sought {
    rank: u64,
    /// The digits so far, with zeros after them.
    prefix: u64,
    /// Its rank among the keys that have this prefix.
    rank_in_prefix: u64,
}

impl<T: Ranked> QuantileSearch<T> {
    /// A search for the quantiles of these probabilities, each from 0 to 1.
    pub fn new(probabilities: &[f64], method: QuantileMethod) -> Result<Self> {
        Self::with_digits(probabilities, method, Digits::FEW_PASSES)
    }

    fn with_digits(probabilities: &[f64], method: QuantileMethod, digits: Digits) -> Result<Self> {
        if probabilities.len() > MOST_QUANTILES {
            fail!(
                Argument,
                "one search can find {MOST_QUANTILES} quantiles, not {}",
                probabilities.len()
            );
        }
        if let Some(outside) = probabilities.iter().find(|p| !(0.0..=1.0).contains(*p)) {
            fail!(Argument, "a quantile must be from 0 to 1, and {outside} is not");
        }
        Ok(Self {
            probabilities: probabilities.to_vec(),
            method,
            digits,
            pass: None,
            places: Vec::new(),
            ranks: Vec::new(),
            found: probabilities.is_empty().then(Vec::new),
            element: PhantomData,
        })
    }

    /// Counts a piece in the current pass, skipping NaN and nodata. It waits for the GPU.
    pub fn add<'a>(&mut self, piece: impl Operand<'a, T>) -> Result<()> {
        let piece = piece.expr().into_any().ready()?;
        let keys = Keys::of(piece.dtype())?;
        if self.found.is_some() {
            return Ok(());
        }
        self.pass.get_or_insert_with(|| Round::first(keys, self.digits)).add(&piece)
    }

    /// Gives the quantiles in the order of their probabilities, or `None` if all the elements must
    /// be added once more. Without any value, each quantile is NaN.
    ///
    /// It is an error if this pass's counts do not fit those of the one before.
    pub fn end_pass(&mut self) -> Result<Option<Vec<T::Quantile>>> {
        if self.found.is_none() {
            self.found = self.narrow()?;
        }
        let typed = |found: &Vec<Value>| found.iter().copied().map(FromValue::from_value).collect();
        self.found.as_ref().map(typed).transpose()
    }

    /// Adds a digit to each rank's key, and gives the quantiles if that was the last.
    fn narrow(&mut self) -> Result<Option<Vec<Value>>> {
        if self.places.is_empty() {
            match self.pass.as_ref().map_or(0, Round::counted) {
                0 => return Ok(Some(vec![Value::Real(f64::NAN); self.probabilities.len()])),
                count => self.choose_ranks(count),
            }
        }
        let pass = self.pass.as_mut().expect("something was counted");
        let keys = pass.keys;
        if let Some(next) = pass.advance(&mut self.ranks, self.digits)? {
            *pass = next;
            return Ok(None);
        }
        let value = |rank| {
            let sought = &self.ranks[self.ranks.partition_point(|sought| sought.rank < rank)];
            keys.value(sought.prefix).value()
        };
        Ok(Some(self.places.iter().map(|place| place.value(value)).collect()))
    }

    fn choose_ranks(&mut self, count: u64) {
        let place = |&probability: &f64| Place::new(probability, count, self.method);
        self.places = self.probabilities.iter().map(place).collect();
        let mut ranks: Vec<u64> = self.places.iter().flat_map(|place| place.ranks).collect();
        ranks.sort_unstable();
        ranks.dedup();
        let sought = |rank| Sought { rank, prefix: 0, rank_in_prefix: rank };
        self.ranks = ranks.into_iter().map(sought).collect();
    }
}

impl<T> fmt::Debug for QuantileSearch<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("QuantileSearch")
            .field("probabilities", &self.probabilities)
            .field("method", &self.method)
            .finish_non_exhaustive()
    }
}

pub(super) fn quantiles<T: Ranked>(
    expr: &Expr<'_, T>,
    probabilities: &[f64],
    method: QuantileMethod,
) -> Result<Vec<T::Quantile>> {
    expr.domain()?;
    let mut search = QuantileSearch::with_digits(probabilities, method, Digits::FAST_PASSES)?;
    loop {
        search.add(expr)?;
        if let Some(quantiles) = search.end_pass()? {
            return Ok(quantiles);
        }
    }
}
