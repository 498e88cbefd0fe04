//! Rust's operators on expressions, arrays, views and scalars.

use std::ops;

use selp_kernels::scalar::{Bitwise, Field, Integer, Real};

use super::{Expr, Operand};
use crate::operations::table;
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

macro_rules! unary {
    ($lazy:ty, $trait:ident $method:ident, $class:ident) => {
        impl<'a, T: $class> ops::$trait for $lazy {
            type Output = Expr<'a, T>;

            fn $method(self) -> Self::Output {
                Expr::apply::<T, _, _>(&table::$method, [self.expr().into_any()])
            }
        }
    };
}
for_each_lazy!(T, unary!(Neg neg, Field));
for_each_lazy!(T, unary!(Not not, Bitwise));

macro_rules! lazy_on_left {
    ($lazy:ty, $trait:ident $method:ident = $row:ident, $class:ident, $right:ty) => {
        impl<'a, T: $class, R: Operand<'a, $right>> ops::$trait<R> for $lazy {
            type Output = Expr<'a, T>;

            fn $method(self, right: R) -> Self::Output {
                Expr::apply::<T, _, _>(
                    &table::$row,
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

macro_rules! binary {
    ($class:ident $scalars:tt: $($trait:ident $method:ident = $row:ident),*) => {$(
        for_each_lazy!(T, lazy_on_left!($trait $method = $row, $class, T));
        binary!(@scalars $scalars $trait $method);
    )*};
    (@scalars [$($scalar:ty),*] $trait:ident $method:ident) => {$(
        for_each_lazy!($scalar, scalar_on_left!($trait $method, $scalar));
    )*};
}
binary!(Field [f32, f64, Complex<f32>, Complex<f64>]: Add add = add, Sub sub = sub, Mul mul = mul, Div div = div);
binary!(Real [f32, f64]: Rem rem = rem);
binary!(Bitwise [bool, u8, i8, u16, i16, u32, i32, u64, i64]: BitAnd bitand = and, BitOr bitor = or, BitXor bitxor = xor);
for_each_lazy!(T, lazy_on_left!(Shl shl = shl, Integer, u32));
for_each_lazy!(T, lazy_on_left!(Shr shr = shr, Integer, u32));
