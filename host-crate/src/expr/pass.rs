//! Several outputs of one kernel.

use std::fmt;

use smallvec::SmallVec;

use super::{Expr, Operand, StridedMut};
use crate::error::fail;
use crate::graph::{Domain, Node, Term, stretches_to};
use crate::stage::resolve_and_store;
use crate::value::Raw;
use crate::{DType, Kind, Result, Value, ViewMut};

/// Several outputs from one kernel. What their expressions share is read and computed once.
///
/// The outputs have one shape, to which the expressions and conditions broadcast.
///
/// ```
/// use selp::{Pass, prelude::*};
///
/// let device = Device::auto()?;
/// let x = device.upload(&[-2.0f32, 3.0])?;
/// let (mut squares, mut signs) = (device.zeros(&[2])?, device.zeros(&[2])?);
///
/// let (square, negative) = (&x * &x, x.lt(0.0));
/// let pass = Pass::new().store(&square, &mut squares).store(&negative, &mut signs);
/// let tallies = pass.tally(square.gt(5.0)).run()?;
///
/// assert_eq!((squares.download()?, signs.download()?), (vec![4.0, 9.0], vec![true, false]));
/// assert_eq!(tallies, [1]);
/// # Ok::<(), selp::Error>(())
/// ```
#[derive(Default)]
#[must_use = "a pass does nothing until it is run"]
pub struct Pass<'a> {
    stores: Vec<(Expr<'a>, StridedMut<'a>)>,
    tallies: Vec<Expr<'a, bool>>,
}

impl<'a> Pass<'a> {
    /// A pass with no outputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an output, which is written as [`Formula::eval_into`](crate::Formula::eval_into) does.
    pub fn store<T: Kind>(
        mut self,
        value: impl Operand<'a, T>,
        output: impl Into<StridedMut<'a, T>>,
    ) -> Self {
        self.stores.push((value.expr().into_any(), output.into().into_any()));
        self
    }

    /// Adds outputs that are replaced by a formula of them all, as
    /// [`Array::update`](crate::Array::update) replaces one. Every expression sees the old values.
    ///
    /// ```
    /// # use selp::{Pass, prelude::*};
    /// let device = Device::auto()?;
    /// let (mut x, mut v) = (device.upload(&[1.0])?, device.upload(&[4.0])?);
    /// Pass::new().update([&mut x, &mut v], |[x, v]| [x + v * 0.5, v - x * 0.5]).run()?;
    /// assert_eq!((x.download()?, v.download()?), (vec![3.0], vec![3.5]));
    /// # Ok::<(), selp::Error>(())
    /// ```
    pub fn update<T: Kind, const N: usize>(
        mut self,
        arrays: [impl Into<ViewMut<'a, T>>; N],
        formula: impl for<'x> FnOnce(&'x [ViewMut<'a, T>; N]) -> [Expr<'x, T>; N],
    ) -> Self {
        let arrays = arrays.map(Into::into);
        // The expressions can borrow only the arrays, which the pass keeps, and what outlives it.
        let values = formula(&arrays).map(|value| Expr::new(value.term, value.domain));
        self.stores
            .extend(values.into_iter().zip(arrays.map(|array| array.into_strided().into_any())));
        self
    }

    /// Also counts where `condition` holds, nodata aside. This suits what is rare, such as a
    /// warning's cause; [`Formula::count`](crate::Formula::count) is faster for what is not.
    pub fn tally(mut self, condition: impl Operand<'a, bool>) -> Self {
        self.tallies.push(condition.expr());
        self
    }

    /// Runs the kernel, and gives the tallies in order. It waits for the GPU only if there are any.
    pub fn run(self) -> Result<Vec<u64>> {
        let domain = self.domain()?;
        let mut stores = SmallVec::<[_; 2]>::new();
        let is_alone = self.stores.len() + self.tallies.len() == 1;
        for (expr, output) in self.stores {
            let is_whole =
                is_alone && expr.term.value.has_stages() && expr.shape()? == domain.shape();
            let term = is_whole.then(|| expr.term.unstored()).flatten().unwrap_or(expr.term);
            stores.push((storable(term, output.array.dtype)?, output.array));
        }
        let tallies = Vec::from_iter(self.tallies.iter().map(|expr| expr.term.holds()));
        resolve_and_store(&domain, &stores, &tallies)
    }

    fn domain(&self) -> Result<Domain> {
        let mut domain = Domain::default();
        for (expr, output) in &self.stores {
            domain.include(expr.domain()?)?;
            domain.include_device(&output.device)?;
        }
        for condition in &self.tallies {
            domain.include(condition.domain()?)?;
        }
        for (nth, (_, output)) in self.stores.iter().enumerate() {
            let (all, own) = (domain.shape(), output.shape());
            if all != own {
                if nth > 0 || !stretches_to(all, own) {
                    fail!(Shape, "shapes differ: {all:?} and {own:?}");
                }
                domain.shape = Some(output.array.shape.clone());
            }
        }
        Ok(domain)
    }
}

/// The values to write, with NaN for nodata.
pub(super) fn storable(term: Term, output: DType) -> Result<Node> {
    let dtype = term.dtype();
    if dtype != output {
        fail!(Type, "the expression is {dtype}, but its output is {output}");
    }
    let Some(valid) = &term.valid else { return Ok(term.value) };
    let Some(nan) = Raw::from_value(Value::Real(f64::NAN), dtype) else {
        fail!(Type, "the expression may be nodata, for which {dtype} has no NaN: `fill` it first");
    };
    Ok(valid.select(&term.value, &Node::raw_constant(nan)))
}

impl fmt::Debug for Pass<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Pass")
            .field("stores", &self.stores)
            .field("tallies", &self.tallies)
            .finish()
    }
}
