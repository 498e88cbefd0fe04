//! What can be an operand.

use super::Expr;
use crate::graph::{Domain, Node};
use crate::value::Raw;
use crate::{Array, Element, Elements, Kind, View, ViewMut};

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
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot stand for elements of `{T}` in a formula",
    label = "this must be a `{T}`, or a reference to an array, a view or an expression of `{T}`",
    note = "types do not mix: convert a number with `as`, and an array with `.cast()`. A sum or a mean is an `f64`",
    note = "to multiply complex values by real ones, use `.scale(…)`"
)]
pub trait Operand<'a, T: Kind>: sealed::Sealed<T> + Sized {
    /// This, as an expression.
    fn expr(self) -> Expr<'a, T>;
}

mod sealed {
    pub trait Sealed<T> {}
}

impl<T: Element> sealed::Sealed<T> for T {}

#[diagnostic::do_not_recommend]
impl<'a, T: Element> Operand<'a, T> for T {
    fn expr(self) -> Expr<'a, T> {
        Expr::new(Node::scalar(Raw::of(self)).into(), Ok(Domain::default()))
    }
}

/// The elements as an expression. The caller sees to it that they live for `'a`.
fn load<'a, T: Kind>(elements: &Elements<T>) -> Expr<'a, T> {
    Expr::of_array(elements.device(), elements.raw.strided())
}

macro_rules! operands {
    ($($type:ty => $expr:expr;)*) => {$(
        impl<'a, T: Kind> sealed::Sealed<T> for $type {}

        #[diagnostic::do_not_recommend]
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
