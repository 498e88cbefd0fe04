//! Arrays that are copied, or changed in place, by a formula.

use super::{Expr, Formula};
use crate::{Array, Kind, Result, ViewMut};

impl<T: Kind> Array<T> {
    /// A copy on the same device. It does not wait for the GPU.
    #[doc(alias = "clone", alias = "copy")]
    pub fn try_clone(&self) -> Result<Self> {
        self.eval()
    }

    /// Replaces each element by a formula of it, in place. It does not wait for the GPU.
    ///
    /// The result is that of a formula of a copy. One that reads other elements than its own, such
    /// as neighbours, takes a temporary array and a second kernel.
    ///
    /// ```
    /// # use selp::prelude::*;
    /// let device = Device::auto()?;
    /// let (mut position, speed) = (device.upload(&[1.0, 2.0])?, device.upload(&[4.0, 8.0])?);
    /// position.update(|position| position + 0.5 * &speed)?;
    /// assert_eq!(position.download()?, [3.0, 6.0]);
    /// # Ok::<(), selp::Error>(())
    /// ```
    pub fn update<'env>(
        &'env mut self,
        formula: impl for<'x> FnOnce(&'x ViewMut<'env, T>) -> Expr<'x, T>,
    ) -> Result<()> {
        self.view_mut().update(formula)
    }
}

impl<'a, T: Kind> ViewMut<'a, T> {
    /// As [`Array::update`].
    pub fn update(self, formula: impl for<'x> FnOnce(&'x Self) -> Expr<'x, T>) -> Result<()> {
        // The second view is safe: the formula cannot escape the call, and a store goes through a
        // copy where it would race with a load.
        formula(&self).eval_into(ViewMut::new(self.raw.clone()))
    }
}
