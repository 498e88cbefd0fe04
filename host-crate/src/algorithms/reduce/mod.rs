//! Sums, statistics and quantiles of any formula, which is fused with them and never stored.
//!
//! ```
//! use selp::prelude::*;
//!
//! let device = Device::auto()?;
//! let lai = device.upload(&[0.0f32, 0.5, 4.0, 2.0])?;
//!
//! assert_eq!(lai.recip_or_zero().sum()?, 2.75);
//! assert_eq!(lai.only_where(lai.gt(1.0)).mean()?, 3.0);
//! assert_eq!(lai.stats()?.argmax(), Some(2));
//! # Ok::<(), selp::Error>(())
//! ```

mod extremes;
mod groups;
mod kinds;
mod quantile;
mod scopes;
mod stats;
mod sum;

use extremes::{End, extreme, finite_ends};
pub use groups::Groups;
use kinds::FromValue;
pub use kinds::{Ranked, Reducible, Summable};
pub use quantile::{QuantileMethod, QuantileSearch};
pub use scopes::{Over, Scopes};
pub use stats::Stats;

use crate::graph::{Domain, Term, all, not_nan, real_constant};
use crate::{Any, Expr, Formula, Kind, Operand, Result};

/// Reductions of expressions, arrays and views alike. Each waits for the GPU.
///
/// All of them skip nodata. NaN is kept, as in NumPy, unless a method says otherwise. Indices are
/// row-major, and a tie goes to the first.
pub trait Reductions<'a, T: Kind>: Formula<'a, T> {
    /// The same values, but nodata wherever `condition` fails or is nodata, so that reductions
    /// leave those elements out.
    fn only_where(self, condition: impl Operand<'a, bool>) -> Expr<'a, T> {
        let (expr, condition) = (self.expr(), condition.expr());
        let valid = all([&expr.term.valid, &Some(condition.term.holds())]);
        Expr::new(Term { valid, ..expr.term }, Domain::join(&expr.domain, &condition.domain))
    }

    /// The sum, which is 0 for no values. [`Summable`] lists its types.
    ///
    /// A sum of reals is the exact sum, rounded once, so it has the same bits on every device. A sum
    /// of integers is exact, or an [`Overflow`](crate::ErrorKind::Overflow) if its type cannot hold it.
    fn sum(self) -> Result<T::Sum>
    where
        T: Summable,
    {
        FromValue::from_value(sum::sum(&self.expr().into_any().ready()?)?.sum)
    }

    /// The exact mean, rounded once. It is NaN for no values.
    fn mean(self) -> Result<T::Mean>
    where
        T: Summable,
    {
        FromValue::from_value(sum::sum(&self.expr().into_any().ready()?)?.mean)
    }

    /// The exact mean square of the distances from the mean, rounded once. It is NaN for no values.
    fn variance(self) -> Result<f64>
    where
        T: Ranked,
    {
        Ok(stats_keeping_nan(&self.expr().into_any().ready()?)?.variance().unwrap_or(f64::NAN))
    }

    /// The square root of the [`variance`](Self::variance). It divides by n, not by n - 1.
    fn std(self) -> Result<f64>
    where
        T: Ranked,
    {
        Ok(stats_keeping_nan(&self.expr().into_any().ready()?)?.std().unwrap_or(f64::NAN))
    }

    /// The least value, if there is any. -0 is below +0.
    #[doc(alias = "min", alias = "amin")]
    fn min_value(self) -> Result<Option<T::Value>>
    where
        T: Ranked,
    {
        Ok(extreme(&self.expr().into_any().ready()?, End::Least)?
            .map(|(value, _)| value.typed::<T>()))
    }

    /// The greatest value, if there is any.
    #[doc(alias = "max", alias = "amax")]
    fn max_value(self) -> Result<Option<T::Value>>
    where
        T: Ranked,
    {
        Ok(extreme(&self.expr().into_any().ready()?, End::Greatest)?
            .map(|(value, _)| value.typed::<T>()))
    }

    /// The index of the least value, or of the first NaN.
    fn argmin(self) -> Result<Option<usize>>
    where
        T: Ranked,
    {
        Ok(extreme(&self.expr().into_any().ready()?, End::Least)?.map(|(_, index)| index))
    }

    /// The index of the greatest value, or of the first NaN.
    fn argmax(self) -> Result<Option<usize>>
    where
        T: Ranked,
    {
        Ok(extreme(&self.expr().into_any().ready()?, End::Greatest)?.map(|(_, index)| index))
    }

    /// The least and the greatest value that is neither infinite nor NaN, if there is any.
    fn finite_range(self) -> Result<Option<(T::Value, T::Value)>>
    where
        T: Ranked,
    {
        let ends = finite_ends(&self.expr().into_any().ready()?)?;
        Ok(ends.map(|ends| ends.map(|(value, _)| value.typed::<T>()).into()))
    }

    /// Whether the condition holds anywhere.
    fn any(self) -> Result<bool>
    where
        Self: Operand<'a, bool>,
    {
        Ok(self.count()? > 0)
    }

    /// Whether the condition fails nowhere.
    fn all(self) -> Result<bool>
    where
        Self: Operand<'a, bool>,
    {
        Ok((!<Self as Operand<'a, bool>>::expr(self)).count()? == 0)
    }

    /// All the statistics but the quantiles, from one pass. NaN is skipped and counted.
    fn stats(self) -> Result<Stats<T>>
    where
        T: Ranked,
    {
        Stats::of(&self.expr().into_any().ready()?)
    }

    /// The [`stats`](Self::stats) of the elements that share each key, which is an integer or a
    /// condition. A nodata key leaves its element out. There may be 2²⁴ groups.
    #[doc(alias = "group_by", alias = "zonal")]
    fn stats_by<K: Kind>(self, keys: impl Operand<'a, K>) -> Result<Groups<T>>
    where
        T: Ranked,
    {
        Groups::of(&self.expr().into_any(), &keys.expr().into_any())
    }

    /// The exact quantile for each probability from 0 to 1. NaN is skipped, and without any value
    /// each quantile is NaN.
    ///
    /// Nothing is sorted or copied. The formula runs once for about each 11 bits of its type, and
    /// the quantiles share those passes.
    ///
    /// ```
    /// use selp::prelude::*;
    /// use selp::reduce::QuantileMethod;
    ///
    /// let x = Device::auto()?.upload(&[9.0f32, 1.0, 4.0, 2.0])?;
    /// assert_eq!(x.quantiles(&[0.0, 0.5], QuantileMethod::Linear)?, [1.0, 3.0]);
    /// assert_eq!(x.quantiles(&[0.5], QuantileMethod::Lower)?, [2.0]);
    /// # Ok::<(), selp::Error>(())
    /// ```
    fn quantiles(self, probabilities: &[f64], method: QuantileMethod) -> Result<Vec<T::Quantile>>
    where
        T: Ranked,
    {
        quantile::quantiles(&self.expr().ready()?, probabilities, method)
    }
}

impl<'a, T: Kind, F: Formula<'a, T>> Reductions<'a, T> for F {}

/// Statistics whose variance is NaN if a value is. An infinity stands in, as it has that effect.
fn stats_keeping_nan(expr: &Expr<'_>) -> Result<Stats<Any>> {
    let value = &expr.term.value.widened();
    let Some(is_number) = not_nan(value) else { return Stats::of(expr) };
    let value = is_number.select(value, &real_constant(f64::INFINITY, value.dtype()));
    Stats::of(&expr.with_term(expr.term.with_value(value)))
}
