//! Random arrays, and the time of a formula on them.

use std::fmt::Debug;

use anyhow::Result;
use rand::Rng;
use selp::Element;
use selp::prelude::*;

use crate::harness::{check, median_ms, random};

/// As PyTorch's are, calls are queued, so that the time to build each is hidden.
const CALLS: usize = 5;

/// Random values, on the host and on a device.
pub struct Input<T> {
    pub host: Vec<T>,
    pub array: Array<T>,
}

pub fn input<T: Element>(
    device: &Device,
    shape: &[usize],
    seed: u64,
    of: fn(f32) -> T,
) -> Result<Input<T>> {
    let host = random(shape.iter().product(), seed, |random| of(random.random()));
    Ok(Input { array: device.upload(&host)?.reshape(shape)?, host })
}

pub fn reals(device: &Device, shape: &[usize], seed: u64) -> Result<Input<f32>> {
    input(device, shape, seed, |real| real)
}

/// The time to store `formula`. Each element must be `expected` of its index, where that gives one.
pub fn time<T: Element + Debug>(
    device: &Device,
    formula: Expr<'_, T>,
    expected: impl Fn(usize) -> Option<T> + Sync,
) -> Result<f64> {
    time_checking(device, formula, |index, found| expected(index).is_none_or(|own| own == found))
}

/// The same, where each element `is_right`.
pub fn time_checking<T: Element + Debug>(
    device: &Device,
    formula: Expr<'_, T>,
    is_right: impl Fn(usize, T) -> bool + Sync,
) -> Result<f64> {
    let mut output = device.zeros(formula.shape()?)?;
    let calls = if device.is_gpu() { CALLS } else { 1 };
    let ms = median_ms(device, 7, || (0..calls).try_for_each(|_| formula.eval_into(&mut output)))?;
    check("the formula", &output.download()?, is_right)?;
    Ok(ms / calls as f64)
}
