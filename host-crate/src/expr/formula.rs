//! The trait that evaluates arrays, views and expressions.

use selp_kernels::scalar::Number;

use super::{Encoded, Expr, Operand, Pass, StridedMut};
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
    /// Computes a new array, in one kernel. It does not wait for the GPU.
    ///
    /// Nodata is written as NaN. An integer or a condition that may be nodata is an error:
    /// [`fill`](Self::fill) it first.
    fn eval(self) -> Result<Array<T>> {
        let expr = self.expr();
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
        let condition = <Self as Operand<'a, bool>>::expr(self);
        crate::sink::count::count(condition.domain()?, &condition.term.holds())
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
