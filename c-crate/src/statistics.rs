//! Statistics and quantiles of a formula.

use selp::reduce::{QuantileMethod, Reductions};

use crate::device::{call_on, selp_device};
use crate::formula::selp_formula;
use crate::number::selp_number;
use crate::pointers::{list, place, reference, write_sized};
use crate::status::{refuse, selp_status};

/// A quantile between two values is interpolated, as in NumPy.
pub const SELP_QUANTILE_LINEAR: u32 = 0;
/// A quantile between two values is the lower.
pub const SELP_QUANTILE_LOWER: u32 = 1;
/// A quantile between two values is the higher.
pub const SELP_QUANTILE_HIGHER: u32 = 2;

/// What `selp_stats` finds. With no values, the sum is 0 and the rest are none, -1 or NaN.
#[repr(C)]
pub struct selp_statistics {
    pub size: usize,
    /// The values that are neither NaN nor nodata. The rest are of these.
    pub count: u64,
    pub missing: u64,
    pub min: selp_number,
    pub max: selp_number,
    /// The first row-major index of each.
    pub argmin: i64,
    pub argmax: i64,
    pub sum: selp_number,
    pub mean: f64,
    /// It divides by `count`.
    pub variance: f64,
    pub standard_deviation: f64,
}

/// Fills `statistics`, whose `size` you have set, in one pass over a formula's values. They are not
/// complex. It waits for the GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_stats(
    device: *const selp_device,
    formula: *const selp_formula,
    statistics: *mut selp_statistics,
) -> selp_status {
    let find = |device: &selp_device, size| {
        let found = unsafe { reference(formula, "formula")?.values(device)? }.stats()?;
        let index = |index: Option<usize>| index.map_or(-1, |index| index as i64);
        Ok(selp_statistics {
            size,
            count: found.count(),
            missing: found.missing(),
            min: selp_number::of(found.min()),
            max: selp_number::of(found.max()),
            argmin: index(found.argmin()),
            argmax: index(found.argmax()),
            sum: selp_number::of(Some(found.sum()?)),
            mean: found.mean().unwrap_or(f64::NAN),
            variance: found.variance().unwrap_or(f64::NAN),
            standard_deviation: found.std().unwrap_or(f64::NAN),
        })
    };
    unsafe {
        call_on(device, |device| write_sized(statistics, "statistics", |size| find(device, size)))
    }
}

/// Finds the exact quantile of a formula's values at each of `count` probabilities from 0 to 1.
/// Both lists are on the host. NaN and nodata are left out. It waits for the GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_quantiles(
    device: *const selp_device,
    formula: *const selp_formula,
    method: u32,
    probabilities: *const f64,
    count: usize,
    quantiles: *mut selp_number,
) -> selp_status {
    let find = |device: &selp_device| {
        let method = match method {
            SELP_QUANTILE_LINEAR => QuantileMethod::Linear,
            SELP_QUANTILE_LOWER => QuantileMethod::Lower,
            SELP_QUANTILE_HIGHER => QuantileMethod::Higher,
            _ => refuse!(SELP_ERROR_ARGUMENT, "{method} is not a method of quantiles"),
        };
        let probabilities = unsafe { list(probabilities, count, "probabilities")? };
        let values = unsafe { reference(formula, "formula")?.values(device)? };
        for (nth, quantile) in values.quantiles(probabilities, method)?.into_iter().enumerate() {
            // A null list fails at its first item.
            let place = unsafe { place(quantiles.wrapping_add(nth), "quantiles")? };
            place.write(selp_number::of(Some(quantile)));
        }
        Ok(())
    };
    unsafe { call_on(device, find) }
}
