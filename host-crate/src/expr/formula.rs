//! The traits that give arrays, views and expressions their methods.

use selp_kernels::kernels::table::names::*;

use super::{Domain, Encoded, Expr, Node};
use crate::operations::table;
use crate::value::Raw;
use crate::{Array, DType, Elements, Kind, Pass, Result, Value, View, ViewMut};

/// What can stand in an expression: another one, an array, a view, or a scalar.
///
/// A scalar is a parameter of the kernel, so changing it assembles nothing. The exceptions are
/// a division and a logarithm, of whose few forms the scalars' values pick one.
///
/// In generic code, a scalar on the left of an operator needs [`expr`](Self::expr):
///
/// ```
/// use selp::{Real, prelude::*};
///
/// fn complement<'a, T: Real>(share: impl Operand<'a, T>) -> Expr<'a, T> {
///     T::ONE.expr() - share
/// }
///
/// let share = Device::auto()?.upload(&[0.25f64])?;
/// assert_eq!(complement(&share).eval()?.download()?, [0.75]);
/// # Ok::<(), selp::Error>(())
/// ```
pub trait Operand<'a, T: Kind>: sealed::Sealed<T> + Sized {
    /// This, as an expression.
    fn expr(self) -> Expr<'a, T>;
}

mod sealed {
    pub trait Sealed<T> {}
}

impl<T: Element> sealed::Sealed<T> for T {}

impl<'a, T: Element> Operand<'a, T> for T {
    fn expr(self) -> Expr<'a, T> {
        Expr::new(Node::scalar(Raw::of(self)).into(), Ok(Domain::default()))
    }
}

/// The elements as an expression. The caller sees to it that they live for `'a`.
fn load<'a, T: Kind>(elements: &Elements<T>) -> Expr<'a, T> {
    let region = &elements.region;
    Expr::new(Node::array(region.address, region.dtype).into(), Ok(region.domain()))
}

macro_rules! operands {
    ($($type:ty => $expr:expr;)*) => {$(
        impl<'a, T: Kind> sealed::Sealed<T> for $type {}

        impl<'a, T: Kind> Operand<'a, T> for $type {
            fn expr(self) -> Expr<'a, T> {
                $expr(self)
            }
        }
    )*};
}
operands! {
    Expr<'a, T> => std::convert::identity;
    &Expr<'a, T> => Expr::clone;
    View<'a, T> => |view: Self| load(&view);
    &View<'a, T> => |view: Self| load(view);
    &'a ViewMut<'_, T> => |view: Self| load(view);
    &'a Array<T> => |array: Self| load(array);
}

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

    /// [`eval`](Self::eval) into an existing array or view of the same shape. An expression
    /// without arrays fills it.
    fn eval_into<'o>(self, output: impl Into<ViewMut<'o, T>>) -> Result<()> {
        let (expr, output): (Expr<'_, T>, ViewMut<'_, T>) = (self.expr(), output.into());
        Pass::new().store(expr, output).run().map(drop)
    }

    /// Rust's `as`: integers wrap, and a real is truncated and saturates, NaN giving 0.
    /// A condition is 0 or 1, and is made by `!= 0`.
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
        crate::count::count(&<Self as Operand<'a, bool>>::expr(self))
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

/// Expands the table's functions and comparisons into methods.
macro_rules! methods {
    ($($(#[$doc:meta])* $role:ident $name:ident<T: $class:tt> $operands:tt -> $result:ty = $function:path;)*) => {
        $(methods!(@$role $(#[$doc])* $name $class $operands $result);)*
    };
    (@comparison $($row:tt)*) => { methods!(@function $($row)*); };
    (@function $(#[$doc:meta])* $name:ident $class:ident
        ($first:ident: $first_type:ty $(, $operand:ident: $type:ty)*) $result:ty
    ) => {
        $(#[$doc])*
        #[doc = concat!("\n\n`", stringify!($first), "` is `self`.")]
        fn $name(self $(, $operand: impl Operand<'a, $type>)*) -> Expr<'a, $result>
        where
            T: $class,
        {
            Expr::apply::<T, _, _>(&table::$name, [self.expr().into_any() $(, $operand.expr().into_any())*])
        }
    };
    (@$other_role:ident $($row:tt)*) => {};
}

/// The elementwise functions and comparisons, for expressions, arrays and views alike.
///
/// ```
/// use selp::prelude::*;
///
/// let device = Device::auto()?;
/// let (x, y) = (device.upload(&[3.0f32, 0.0])?, device.upload(&[4.0f32, 0.0])?);
/// let cosine = x.div_or_zero(x.hypot(&y));
/// assert_eq!(cosine.eval()?.download()?, [0.6, 0.0]);
/// # Ok::<(), selp::Error>(())
/// ```
///
/// Complex numbers have no order:
/// ```compile_fail,E0277
/// # use selp::{Complex, prelude::*};
/// fn is_less(a: &Array<Complex<f32>>, b: &Array<Complex<f32>>) { let _ = a.lt(b); }
/// ```
pub trait Operations<'a, T: Element>: Formula<'a, T> {
    selp_kernels::operations!(methods);

    /// `self` to a whole power, as the language's `**` computes it.
    fn powi(self, exponent: i32) -> Expr<'a, T>
    where
        T: Field,
    {
        let expr = self.expr();
        expr.with_term(expr.term.with_value(super::power::whole_power(&expr.term.value, exponent)))
    }
}

impl<'a, T: Element, F: Formula<'a, T>> Operations<'a, T> for F {}
