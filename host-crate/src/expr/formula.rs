//! The trait that evaluates arrays, views and expressions.

use std::sync::Arc;

use selp_kernels::scalar::Number;

use super::{Encoded, Expr, Operand, Pass, Selection, StridedMut};
use crate::plan::Job;
use crate::{Array, DType, Element, Kind, Result, Value, View, ViewMut};

// References only, so that a method call never moves an expression.
impl<'a, T: Kind> Formula<'a, T> for &Expr<'a, T> {}
impl<'a, T: Kind> Formula<'a, T> for &View<'a, T> {}
impl<'a, T: Kind> Formula<'a, T> for &'a ViewMut<'_, T> {}
impl<'a, T: Kind> Formula<'a, T> for &'a Array<T> {}

/// Evaluation, casts and nodata, for expressions, arrays and views alike.
///
/// ```
/// use selp::prelude::*;
///
/// let device = Device::auto()?;
/// let band = device.upload(&[0u16, 100, 400])?;
/// let scaled = band.with_nodata(0).cast::<f32>() / 100.0;
/// assert_eq!((scaled.is_nodata().count()?, scaled.gt(2.0).count()?), (1, 1));
///
/// let mut output = device.zeros(&[3])?;
/// scaled.fill(-1.0).eval_into(&mut output)?;
/// assert_eq!(output.download()?, [-1.0, 1.0, 4.0]);
/// # Ok::<(), selp::Error>(())
/// ```
pub trait Formula<'a, T: Kind>: Operand<'a, T> {
    /// Computes a new array, in one kernel after any stages. Only some stages wait for the GPU.
    ///
    /// Nodata is written as NaN. An integer or a condition that may be nodata is an error:
    /// [`fill`](Self::fill) it first.
    fn eval(self) -> Result<Array<T>> {
        let mut expr = self.expr();
        if expr.term.value.has_stages()
            && !matches!(expr.term.value.source(), crate::graph::Source::Apply(..))
            && expr.term.valid.is_none()
            && expr.term.unstored().is_none()
        {
            expr = expr.ready()?;
            if let Some(array) = take_result(&mut expr)? {
                return Ok(array);
            }
        }
        let domain = expr.domain()?;
        let mut array = Array::allocate(&domain.device(), expr.dtype(), domain.shape())?;
        expr.eval_into(&mut array)?;
        Ok(array)
    }

    /// [`eval`](Self::eval) into an existing array or view, to whose shape the expression
    /// broadcasts.
    fn eval_into<'o>(self, output: impl Into<StridedMut<'o, T>>) -> Result<()> {
        let (expr, output): (Expr<'_, T>, StridedMut<'_, T>) = (self.expr(), output.into());
        Pass::new().store(expr, output).run().map(drop)
    }

    /// Rust's `as`: integers wrap, and a real is truncated and saturates, NaN giving 0.
    /// A condition is 0 or 1, and is made by `!= 0`. An `f16` or a `bf16` is the nearest one.
    fn cast<U: Number>(self) -> Expr<'a, U>
    where
        T: Number,
    {
        let expr = self.expr();
        expr.with_term(expr.term.cast(U::DTYPE))
    }

    /// The number of elements for which the condition holds, nodata aside. It waits for the GPU.
    fn count(self) -> Result<u64>
    where
        Self: Operand<'a, bool>,
    {
        let condition = <Self as Operand<'a, bool>>::expr(self).ready()?;
        crate::sink::count::count(condition.domain()?, &condition.term.holds())
    }

    /// The elements where `condition` holds, in row-major order, on one axis. It waits for the GPU.
    /// A [`Selection`] keeps several arrays under one condition.
    ///
    /// ```
    /// # use selp::prelude::*;
    /// let x = Device::auto()?.upload(&[3, -1, 4])?;
    /// assert_eq!((&x * 2).compress(x.gt(0))?.download()?, [6, 8]);
    /// assert_eq!(x.gt(0).nonzero()?.download()?, [0, 2]);
    /// # Ok::<(), selp::Error>(())
    /// ```
    #[doc(alias = "filter", alias = "copy_if", alias = "extract")]
    fn compress(self, condition: impl Operand<'a, bool>) -> Result<Array<T>> {
        Ok(Selection::new(condition).keep(self).run()?.remove(0).retyped())
    }

    /// The row-major indices where the condition holds. It waits for the GPU.
    fn nonzero(self) -> Result<Array<i64>>
    where
        Self: Operand<'a, bool>,
    {
        Selection::new(self).keep_indices().run()?.remove(0).into_typed()
    }

    /// The same values, but nodata where they equal `nodata`, which may be NaN.
    ///
    /// Nodata spreads through every operation. A value that the type cannot hold matches nothing.
    fn with_nodata(self, nodata: impl Into<Value>) -> Expr<'a, T> {
        let expr = self.expr();
        expr.with_term(expr.term.with_nodata(nodata.into()))
    }

    /// Where the value is nodata.
    #[allow(clippy::wrong_self_convention, reason = "`Self` is a reference")]
    fn is_nodata(self) -> Expr<'a, bool> {
        let expr = self.expr();
        expr.with_term(expr.term.is_nodata())
    }

    /// The same values, with `filler` in place of nodata.
    fn fill(self, filler: impl Operand<'a, T>) -> Expr<'a, T>
    where
        T: Element,
    {
        let operands = [self.expr().into_any(), filler.expr().into_any()];
        Expr::combine(operands[0].term.fill(&operands[1].term), operands)
    }

    /// The values as a file of type `dtype` stores them, with `nodata` marking nodata.
    ///
    /// An integer type rounds to nearest, ties to even, and saturates; NaN becomes its nodata.
    /// Without a `nodata`, a real type uses NaN and an integer type 0.
    ///
    /// ```
    /// # use selp::{DType, prelude::*};
    /// let x = Device::auto()?.upload(&[2.5f32, f32::NAN, 999.0])?;
    /// let encoded = x.encode(DType::U8, Some(255.into()))?;
    /// assert_eq!(encoded.values.into_typed::<u8>()?.eval()?.download()?, [2, 255, 255]);
    /// assert_eq!(encoded.collisions.unwrap().count()?, 1);
    /// # Ok::<(), selp::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `dtype` cannot hold `nodata`, or the values are complex and it is not.
    fn encode(self, dtype: DType, nodata: Option<Value>) -> Result<Encoded<'a>> {
        Encoded::new(&self.expr().into_any(), dtype, nodata)
    }
}

/// The array that a stage has just made, if `expr` is nothing more, and nothing else holds it.
fn take_result<T: Kind>(expr: &mut Expr<'_, T>) -> Result<Option<Array<T>>> {
    let job = Job::new(expr.domain()?, &[&expr.term.value])?;
    let (Ok(domain), [access], 1) =
        (&mut expr.domain, &job.accesses[..], job.plan.general.steps.len())
    else {
        return Ok(None);
    };
    let is_it = |array: &&Arc<Array>| {
        let is_whole = (array.raw.address, array.len(), array.dtype())
            == (job.address(access), job.len, access.dtype);
        is_whole
            && access.is_contiguous()
            && job.plan.interior.is_none()
            && Arc::strong_count(array) == 1
    };
    let own = domain.results.as_ref().filter(|results| Arc::strong_count(results) == 1);
    let Some(array) = own.and_then(|results| results.arrays().find(is_it)).cloned() else {
        return Ok(None);
    };
    domain.results = None;
    Arc::into_inner(array).map(|array| array.retyped().reshape(domain.shape())).transpose()
}
