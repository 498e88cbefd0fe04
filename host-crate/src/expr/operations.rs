//! The elementwise functions, as methods.

use selp_kernels::kernels::table::names::*;
use selp_kernels::scalar::Arithmetic;

use super::{Expr, Formula, Operand};
use crate::graph::operations::table;
use crate::graph::whole_power;

/// Expands the table's functions and comparisons into methods.
macro_rules! methods {
    ($($(#[$doc:meta])* $role:ident $name:ident<T: $class:tt> $operands:tt -> $result:ty = $function:path;)*) => {
        $(methods!(@$role $(#[$doc])* $name $class $operands $result);)*
    };
    // This one takes integers too, so it is written out.
    (@function $(#[$doc:meta])* abs $($rest:tt)*) => {};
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

    /// The magnitude. That of a signed type's least integer wraps to itself.
    fn abs(self) -> Expr<'a, <T as Arithmetic>::Magnitude>
    where
        T: Arithmetic,
    {
        let row = if T::DTYPE.is_integer() { &table::wrapping_abs } else { &table::abs };
        Expr::apply::<T, _, _>(row, [self.expr().into_any()])
    }

    /// The bits of a real. Those of a NaN that arithmetic made may differ between devices.
    #[allow(clippy::wrong_self_convention, reason = "`Self` is a reference")]
    fn to_bits(self) -> Expr<'a, <T as Real>::Bits>
    where
        T: Real,
    {
        Expr::apply::<T, _, _>(&table::to_bits, [self.expr().into_any()])
    }

    /// The real that has these bits: an `f32` for a `u32`, and an `f64` for a `u64`.
    #[allow(clippy::wrong_self_convention, reason = "named as the reals' own function is")]
    fn from_bits<R: Real<Bits = T>>(self) -> Expr<'a, R> {
        Expr::apply::<R, _, _>(&table::from_bits, [self.expr().into_any()])
    }

    /// Each part of `self` times a real. This is how complex values and real ones multiply.
    ///
    /// ```
    /// # use selp::{Complex, prelude::*};
    /// let z = Device::auto()?.upload(&[Complex::new(1.0f32, -2.0)])?;
    /// let doubled = z.scale(2.0).cast_complex::<f64>();
    /// assert_eq!(doubled.eval()?.download()?, [Complex::new(2.0, -4.0)]);
    /// # Ok::<(), selp::Error>(())
    /// ```
    fn scale(self, factor: impl Operand<'a, Part<T>>) -> Expr<'a, T>
    where
        T: Field,
    {
        let (expr, factor) = (self.expr(), factor.expr());
        let scaled = match T::DTYPE.is_complex() {
            true => (expr.real() * &factor).complex(expr.imag() * &factor).into_any(),
            false => (expr.real() * &factor).into_any(),
        };
        Expr::new(scaled.term, scaled.domain)
    }

    /// Real or complex values as complex ones of the precision `R`.
    fn cast_complex<R: Real>(self) -> Expr<'a, Complex<R>>
    where
        T: Field,
    {
        let expr = self.expr();
        expr.with_term(expr.term.cast(Complex::<R>::DTYPE))
    }

    /// [`complex`](Self::complex), as the type that generic code knows as `T::Complex`.
    fn with_imag(self, im: impl Operand<'a, T>) -> Expr<'a, <T as Real>::Complex>
    where
        T: Real,
    {
        Expr::apply::<T, _, _>(&table::complex, [self.expr().into_any(), im.expr().into_any()])
    }

    /// `self` to a whole power, as the language's `**` computes it.
    fn powi(self, exponent: i32) -> Expr<'a, T>
    where
        T: Field,
    {
        let expr = self.expr();
        expr.with_term(expr.term.with_value(whole_power(&expr.term.value, exponent)))
    }
}

impl<'a, T: Element, F: Formula<'a, T>> Operations<'a, T> for F {}
