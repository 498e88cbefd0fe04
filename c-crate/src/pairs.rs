//! A rule over all pairs of points.

use selp::Formula;
use selp::pairs::Pairs;

use crate::device::{call_on, selp_device};
use crate::formula::selp_formula;
use crate::pointers::reference;
use crate::status::{Outcome, about, refuse, selp_status};
use crate::tensor::{DLTensor, borrow};

/// For `selp_pairs`: the sum of a target's terms, or 0.
pub const SELP_PAIRS_SUM: u32 = 0;
/// The least term, or NaN.
pub const SELP_PAIRS_MIN: u32 = 1;
/// The greatest term, or NaN.
pub const SELP_PAIRS_MAX: u32 = 2;
/// The first source with the least term, or -1.
pub const SELP_PAIRS_ARGMIN: u32 = 3;
/// The first source with the greatest term, or -1.
pub const SELP_PAIRS_ARGMAX: u32 = 4;
/// The logarithm of the sum of the terms' exponentials, or minus infinity.
pub const SELP_PAIRS_LOGSUMEXP: u32 = 5;

/// Reduces a rule over all pairs of a target and a source, by one of SELP_PAIRS_*.
///
/// Each array of `rule` has one axis. In its program, `a_i` is the target's element of `a`, `a_j`
/// the source's, and `i` and `j` their indices. A term that is nodata is skipped. `output` has the
/// shape [targets], or [targets, k] for a stack of k terms. Only a sum does not wait for the GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_pairs(
    device: *const selp_device,
    rule: *const selp_formula,
    reducer: u32,
    output: *const DLTensor,
) -> selp_status {
    unsafe { call_on(device, |device| reduce(device, reference(rule, "rule")?, reducer, output)) }
}

unsafe fn reduce(
    device: &selp_device,
    rule: &selp_formula,
    reducer: u32,
    output: *const DLTensor,
) -> Outcome {
    let output = unsafe { borrow(output, device, "output")? };
    let (program, bindings) = unsafe { rule.bindings(device)? };
    let rule = program.bind_pairs(&bindings)?.last().expr();
    let shape = match *rule.shape()? {
        [terms, targets, _] => vec![targets, terms],
        ref pairs => pairs[..1].to_vec(),
    };
    if output.expr().shape()? != shape {
        refuse!(
            SELP_ERROR_SHAPE,
            "`output` has the shape {:?}, and needs {shape:?}",
            output.expr().shape()?
        );
    }
    let pairs = Pairs::new(rule);
    let results = match reducer {
        SELP_PAIRS_SUM => pairs.sum()?,
        SELP_PAIRS_MIN => pairs.min()?,
        SELP_PAIRS_MAX => pairs.max()?,
        SELP_PAIRS_ARGMIN => pairs.argmin()?.into_any(),
        SELP_PAIRS_ARGMAX => pairs.argmax()?.into_any(),
        SELP_PAIRS_LOGSUMEXP => pairs.logsumexp()?,
        _ => refuse!(SELP_ERROR_ARGUMENT, "`reducer` is one of SELP_PAIRS_*, and {reducer} is not"),
    };
    about("`output`", || {
        let values = results.encode(output.expr().dtype(), None)?.values;
        Ok(values.eval_into(output.into_output()?)?)
    })
}
