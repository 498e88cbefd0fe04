//! Reducers that are expressions: over all elements, along axes, by groups and in windows.

use super::kinds::{Ranked, Reducible};
use crate::graph::reduce::{self, QuantileMethod, Reducer, Scope};
use crate::graph::{Shaped, Term};
use crate::{DType, Edge, Expr, Formula, Kind, Operand, Result};

/// Where a lazy reducer finds its values. Each method gives an [`Over`], whose methods reduce.
///
/// A result is an expression like any other. It runs as a stage when something needs it, and stays
/// on the device. [`only_where`](super::Reductions::only_where) puts it under a condition.
///
/// ```
/// use selp::{Edge, prelude::*};
///
/// let device = Device::auto()?;
/// let x = device.upload(&[1.0f32, 2.0, 6.0, 3.0, 8.0, 4.0])?.reshape(&[2, 3])?;
/// let zone = device.upload(&[7, 7, -1])?;
///
/// assert_eq!((&x - x.over_all().mean()).eval()?.download()?, [-3.0, -2.0, 2.0, -1.0, 4.0, 0.0]);
/// assert_eq!(x.over_axis(1).median().eval()?.download()?, [2.0, 4.0]);
/// assert_eq!(x.over_groups(&zone).max().eval()?.download()?, [8.0, 8.0, 6.0, 8.0, 8.0, 6.0]);
/// assert_eq!(x.over_window(&[3], Edge::Nodata).sum().eval()?.download()?, [3.0, 9.0, 8.0, 11.0, 15.0, 12.0]);
/// # Ok::<(), selp::Error>(())
/// ```
pub trait Scopes<'a, T: Kind>: Formula<'a, T> {
    /// All elements. The result has no axes, and so broadcasts.
    fn over_all(self) -> Over<'a, T> {
        Over { values: self.expr(), scope: Ok(Scope::Axes { axes: None, keeps_axes: false }) }
    }

    /// The elements along one axis, which the result lacks. A negative axis counts from the last.
    fn over_axis(self, axis: isize) -> Over<'a, T> {
        self.over_axes(&[axis])
    }

    /// The elements along several axes at once.
    fn over_axes(self, axes: &[isize]) -> Over<'a, T> {
        Over {
            values: self.expr(),
            scope: Ok(Scope::Axes { axes: Some(axes.into()), keeps_axes: false }),
        }
    }

    /// The elements that share a key, which is an integer or a condition. Each element gets its
    /// group's result, or nodata if its key is that. There may be 2²⁴ groups.
    #[doc(alias = "group_by", alias = "zonal")]
    fn over_groups<K: Kind>(self, keys: impl Operand<'a, K>) -> Over<'a, T> {
        let keys = keys.expr();
        Over { values: self.expr().beside(&keys), scope: keys.shaped().map(Scope::Keys) }
    }

    /// The elements that share a label from 0 up to `count`, at most 2²⁴. The result has one axis,
    /// with an element for each label. Any other label leaves its element out.
    #[doc(alias = "bincount", alias = "segment_sum")]
    fn over_labels<K: Kind>(self, labels: impl Operand<'a, K>, count: usize) -> Over<'a, T> {
        let labels = labels.expr();
        Over {
            values: self.expr().beside(&labels),
            scope: labels.shaped().map(|labels| Scope::Labels(labels, count)),
        }
    }

    /// The neighbours of each element, with a side for each of the last axes. A side is odd and at
    /// most 255, and the window of a median or a quantile has at most 1,024 elements.
    #[doc(alias = "rolling", alias = "focal", alias = "filter")]
    fn over_window(self, sides: &[usize], edge: Edge) -> Over<'a, T> {
        Over { values: self.expr(), scope: Ok(Scope::Window(sides.into(), edge)) }
    }

    /// The running sums in row-major order, in the same shape. Nodata is skipped, and stays nodata.
    ///
    /// Reals are added in `f64`, in an order that is the same on every device. Integers are exact,
    /// or an [`Overflow`](crate::ErrorKind::Overflow) when the sums are evaluated.
    #[doc(alias = "scan", alias = "prefix_sum")]
    fn cumsum(self) -> Expr<'a, T::Total>
    where
        T: Reducible,
    {
        reduced(self.expr(), Reducer::Sum, |x| reduce::cumsum(&x, None))
    }

    /// The running sums along one axis.
    fn cumsum_axis(self, axis: isize) -> Expr<'a, T::Total>
    where
        T: Reducible,
    {
        reduced(self.expr(), Reducer::Sum, |x| reduce::cumsum(&x, Some(axis)))
    }
}

impl<'a, T: Kind, F: Formula<'a, T>> Scopes<'a, T> for F {}

/// Some values and a scope, from [`Scopes`].
///
/// All reducers skip nodata. Over no values, a sum and a count are 0, `any` is false, `all` is true,
/// and the others are nodata. NaN is kept, but by a median and a quantile, which skip it.
#[must_use = "a scope does nothing until it is reduced"]
pub struct Over<'a, T> {
    values: Expr<'a, T>,
    scope: Result<Scope>,
}

/// What `make` gives, in the type that `reducer` has. An error waits for the evaluation.
fn reduced<'a, T: Kind, U: Kind>(
    values: Expr<'a, T>,
    reducer: Reducer,
    make: impl FnOnce(Shaped) -> Result<Shaped>,
) -> Expr<'a, U> {
    let shaped = values.shaped();
    values
        .with_term(Term::nodata(reducer.dtype(values.dtype(), DType::F64)))
        .reshaped(|_| make(shaped?))
}

macro_rules! reducers {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $reducer:expr $(, where $class:path)?;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self $(, $argument: $type)*) -> Expr<'a, $result> $(where T: $class)? {
            reduced(self.values.clone(), $reducer, |x| reduce::reduce(&x, $reducer, &self.scope.clone()?, DType::F64))
        }
    )*};
}

impl<'a, T: Reducible> Over<'a, T> {
    /// Leaves each axis that is reduced in the result, with the length 1.
    pub fn keepdims(mut self) -> Self {
        if let Ok(Scope::Axes { keeps_axes, .. }) = &mut self.scope {
            *keeps_axes = true;
        }
        self
    }

    reducers! {
        /// The exact sum, rounded once. A window adds in a fixed order instead. A sum of integers
        /// that its type cannot hold is an [`Overflow`](crate::ErrorKind::Overflow).
        sum() -> T::Total = Reducer::Sum;
        /// The exact mean, rounded once, but in a window.
        mean() -> T::Average = Reducer::Mean;
        /// The mean square of the distances from the mean. It divides by n.
        var() -> T::Average = Reducer::Var, where Ranked;
        /// The square root of the [`var`](Self::var).
        std() -> T::Average = Reducer::Std, where Ranked;
        /// The least value. -0 is below +0.
        min() -> T = Reducer::Min, where Ranked;
        /// The greatest value.
        max() -> T = Reducer::Max, where Ranked;
        /// The first index of the least value, or of a NaN. Along axes it counts only those, and in
        /// any other scope it is the row-major index in the whole array.
        argmin() -> i64 = Reducer::ArgMin, where Ranked;
        /// The first index of the greatest value, or of a NaN.
        argmax() -> i64 = Reducer::ArgMax, where Ranked;
        /// The exact median.
        median() -> T::Average = Reducer::Quantile(0.5, None), where Ranked;
        /// The exact quantile of a probability from 0 to 1, by NumPy's `linear` method.
        quantile(probability: f64) -> T::Average = Reducer::Quantile(probability, None), where Ranked;
        /// The same by any method, and in `f64`, as [`quantiles`](super::Reductions::quantiles) gives it.
        quantile_by(probability: f64, method: QuantileMethod) -> f64 =
            Reducer::Quantile(probability, Some(method)), where Ranked;
    }
}

impl<'a> Over<'a, bool> {
    reducers! {
        /// The number of elements for which the condition holds.
        count() -> i64 = Reducer::Count;
        /// Whether it holds for any.
        any() -> bool = Reducer::Any;
        /// Whether it fails for none.
        all() -> bool = Reducer::All;
    }
}

impl<T: Kind> Clone for Over<'_, T> {
    fn clone(&self) -> Self {
        Self { values: self.values.clone(), scope: self.scope.clone() }
    }
}

impl<T: Kind> std::fmt::Debug for Over<'_, T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Over").field("values", &self.values).finish_non_exhaustive()
    }
}
