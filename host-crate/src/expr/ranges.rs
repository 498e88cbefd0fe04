//! Expressions that are made of coordinates alone, and take no memory.

use selp_kernels::scalar::{Ordered, cast};

use super::{Expr, Formula, Operations, select};
use crate::error::fail;
use crate::graph::{Domain, Node, coordinate};
use crate::{Device, Real, Result, Value};

impl Device {
    /// Each element's position on one axis of `shape`, from 0. A negative axis counts from the last.
    ///
    /// ```
    /// # use selp::prelude::*;
    /// let device = Device::auto()?;
    /// let is_diagonal = device.index(&[2, 2], 0).eq(device.index(&[2, 2], 1));
    /// assert_eq!(is_diagonal.eval()?.download()?, [true, false, false, true]);
    /// assert_eq!(device.arange(9, 0, -4).eval()?.download()?, [9, 5, 1]);
    /// assert_eq!(device.linspace(0.0, 1.0, 3).eval()?.download()?, [0.0, 0.5, 1.0]);
    /// # Ok::<(), selp::Error>(())
    /// ```
    pub fn index(&self, shape: &[usize], axis: isize) -> Expr<'static, i64> {
        self.positions(|| Ok(shape.to_vec()), axis)
    }

    /// From `start` in steps of `step`, up to but without `stop`, on one axis. Integers are exact,
    /// and reals are worked out in `f64`.
    pub fn arange<T: Ordered>(&self, start: T, stop: T, step: T) -> Expr<'static, T> {
        let nth =
            self.positions(|| Ok(vec![steps_between([start, stop, step].map(Value::from))?]), 0);
        match T::DTYPE.is_integer() {
            true => nth.cast::<T>() * step + start,
            false => (nth.cast::<f64>() * cast::<T, f64>(step) + cast::<T, f64>(start)).cast(),
        }
    }

    /// `len` evenly spaced values from `start` to exactly `stop`, on one axis. They are worked out
    /// in `f64`.
    pub fn linspace<T: Real>(&self, start: T, stop: T, len: usize) -> Expr<'static, T> {
        let (nth, last) = (self.index(&[len], 0), len.max(2) - 1);
        let (start, stop) = (cast::<T, f64>(start), cast::<T, f64>(stop));
        let spaced = nth.cast::<f64>() * ((stop - start) / last as f64) + start;
        select(nth.eq(last as i64), stop, spaced).cast()
    }

    fn positions(
        &self,
        shape: impl FnOnce() -> Result<Vec<usize>>,
        axis: isize,
    ) -> Expr<'static, i64> {
        let zero = Expr::new(Node::constant(0i64).into(), Ok(Domain::on(self)));
        zero.reshaped(|_| coordinate(&shape()?, axis))
    }
}

fn steps_between([start, stop, step]: [Value; 3]) -> Result<usize> {
    let count = match (start, stop, step) {
        (Value::Integer(start), Value::Integer(stop), Value::Integer(step)) if step != 0 => {
            let distance = ((stop - start) * step.signum()).max(0);
            usize::try_from(distance.unsigned_abs().div_ceil(step.unsigned_abs())).ok()
        }
        (Value::Real(start), Value::Real(stop), Value::Real(step)) if step.is_finite() => {
            Some(((stop - start) / step).ceil())
                .filter(|count| count.is_finite())
                .map(|count| count as usize)
        }
        _ => None,
    };
    match count {
        Some(count) => Ok(count),
        None => fail!(Shape, "no number of steps of {step} leads from {start} to {stop}"),
    }
}
