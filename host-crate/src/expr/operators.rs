//! Rust's operators on expressions, arrays, views and scalars.

use std::ops::{self, Add, BitAnd, BitOr, BitXor, Div, Mul, Rem, Shl, Shr, Sub};

use selp_kernels::scalar::{Arithmetic, Bitwise, Integer, Ordered};

use super::{Expr, Operand};
use crate::graph::operations::table;
use crate::{Array, Complex, View, ViewMut};

/// Calls `$callback` once for each lazy operand type with elements `$element`.
macro_rules! for_each_lazy {
    ($element:ty, $callback:ident!($($argument:tt)*)) => {
        $callback!(Expr<'a, $element>, $($argument)*);
        $callback!(&Expr<'a, $element>, $($argument)*);
        $callback!(View<'a, $element>, $($argument)*);
        $callback!(&View<'a, $element>, $($argument)*);
        $callback!(&'a ViewMut<'_, $element>, $($argument)*);
        $callback!(&'a Array<$element>, $($argument)*);
    };
}

/// The row of an operator: the second for integers, if it has two.
macro_rules! row {
    ($row:ident) => {
        &table::$row
    };
    ($row:ident | $for_integers:ident) => {
        if T::DTYPE.is_integer() { &table::$for_integers } else { &table::$row }
    };
}

macro_rules! unary {
    ($lazy:ty, $trait:ident $method:ident = $($row:ident)|+, $class:ident) => {
        impl<'a, T: $class> ops::$trait for $lazy {
            type Output = Expr<'a, T>;

            fn $method(self) -> Self::Output {
                Expr::apply::<T, _, _>(row!($($row)|+), [self.expr().into_any()])
            }
        }
    };
}
for_each_lazy!(T, unary!(Neg neg = neg | wrapping_neg, Arithmetic));
for_each_lazy!(T, unary!(Not not = not, Bitwise));

macro_rules! lazy_on_left {
    ($lazy:ty, $trait:ident $method:ident = $($row:ident)|+, $class:ident, $right:ty) => {
        impl<'a, T: $class, R: Operand<'a, $right>> ops::$trait<R> for $lazy {
            type Output = Expr<'a, T>;

            fn $method(self, right: R) -> Self::Output {
                Expr::apply::<T, _, _>(
                    row!($($row)|+),
                    [self.expr().into_any(), right.expr().into_any()],
                )
            }
        }
    };
}

macro_rules! scalar_on_left {
    ($lazy:ty, $trait:ident $method:ident, $scalar:ty) => {
        impl<'a> ops::$trait<$lazy> for $scalar {
            type Output = Expr<'a, $scalar>;

            fn $method(self, right: $lazy) -> Self::Output {
                ops::$trait::$method(Operand::<'a, $scalar>::expr(self), right)
            }
        }
    };
}

macro_rules! assignment {
    ($trait:ident $method:ident = $operator:ident, $class:ident, $right:ty) => {
        impl<'a, T: $class, R: Operand<'a, $right>> ops::$trait<R> for Expr<'a, T> {
            fn $method(&mut self, right: R) {
                *self = self.clone().$operator(right);
            }
        }
    };
}

macro_rules! binary {
    ($class:ident $scalars:tt: $($trait:ident $method:ident, $assign:ident $assign_method:ident = $($row:ident)|+;)*) => {$(
        for_each_lazy!(T, lazy_on_left!($trait $method = $($row)|+, $class, T));
        assignment!($assign $assign_method = $method, $class, T);
        binary!(@scalars $scalars $trait $method);
    )*};
    (@scalars [$($scalar:ty),*] $trait:ident $method:ident) => {$(
        for_each_lazy!($scalar, scalar_on_left!($trait $method, $scalar));
    )*};
}
binary! {
    Arithmetic [u8, i8, u16, i16, u32, i32, u64, i64, f32, f64, Complex<f32>, Complex<f64>]:
    Add add, AddAssign add_assign = add | wrapping_add;
    Sub sub, SubAssign sub_assign = sub | wrapping_sub;
    Mul mul, MulAssign mul_assign = mul | wrapping_mul;
    Div div, DivAssign div_assign = div | wrapping_div;
}
binary! {
    Ordered [u8, i8, u16, i16, u32, i32, u64, i64, f32, f64]:
    Rem rem, RemAssign rem_assign = rem | wrapping_rem;
}
binary! {
    Bitwise [bool, u8, i8, u16, i16, u32, i32, u64, i64]:
    BitAnd bitand, BitAndAssign bitand_assign = and;
    BitOr bitor, BitOrAssign bitor_assign = or;
    BitXor bitxor, BitXorAssign bitxor_assign = xor;
}
for_each_lazy!(T, lazy_on_left!(Shl shl = shl, Integer, u32));
for_each_lazy!(T, lazy_on_left!(Shr shr = shr, Integer, u32));
assignment!(ShlAssign shl_assign = shl, Integer, u32);
assignment!(ShrAssign shr_assign = shr, Integer, u32);
