//! A formula's values, as arrays.

use selp::interop::Borrowed;
use selp::{Expr, Formula, Pass};
use smallvec::SmallVec;

use crate::device::{call_on, selp_device};
use crate::formula::{selp_argument, selp_formula};
use crate::pointers::{list, reference};
use crate::status::{Outcome, about, refuse, selp_status};
use crate::tensor::{Tensor, spans_meet};

/// Writes statements of a formula to their outputs, in one kernel. It does not wait for the GPU.
///
/// The inputs broadcast to the outputs' one shape. An output may overlap an input, but not another
/// output. Values are rounded to its type, ties to even, and saturate. Nodata, and for an integer
/// type NaN, becomes the output's `number`, or else NaN or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_eval(
    device: *const selp_device,
    formula: *const selp_formula,
    outputs: *const selp_argument,
    output_count: usize,
) -> selp_status {
    unsafe {
        call_on(device, |device| {
            eval(device, reference(formula, "formula")?, list(outputs, output_count, "outputs")?)
        })
    }
}

unsafe fn eval(device: &selp_device, formula: &selp_formula, outputs: &[selp_argument]) -> Outcome {
    if outputs.is_empty() {
        refuse!(SELP_ERROR_ARGUMENT, "there is no output");
    }
    let layers =
        (!formula.program.is_null()).then(|| unsafe { formula.layers(device) }).transpose()?;
    let last = match &layers {
        Some(layers) => layers.last().expr(),
        None => unsafe { formula.values(device)? },
    };
    let mut stores = SmallVec::<[(Expr<'_>, Borrowed<'_>); 2]>::new();
    for (nth, output) in outputs.iter().enumerate() {
        let store = about(format_args!("output {nth}"), || {
            output.expect_no_flags()?;
            let values = match (&layers, unsafe { output.name()? }) {
                (Some(layers), Some(name)) => layers.get(name)?.expr(),
                (_, None) => last.clone(),
                (None, Some(name)) => refuse!(SELP_ERROR_PROGRAM, "no program assigns `{name}`"),
            };
            let (tensor, nodata) =
                (unsafe { Tensor::new(output.tensor, "tensor")? }, output.number.value()?);
            let elements = unsafe { tensor.on(device, "tensor")? };
            if let Some(other) =
                stores.iter().position(|(_, other)| surely_overlap(&elements, other))
            {
                refuse!(SELP_ERROR_ARGUMENT, "it overlaps output {other}");
            }
            let is_stored_as_it_is =
                values.dtype() == tensor.dtype && !values.may_be_nodata() && nodata.is_none();
            Ok((
                if is_stored_as_it_is {
                    values
                } else {
                    values.encode(tensor.dtype, nodata)?.values
                },
                elements,
            ))
        })?;
        stores.push(store);
    }
    let mut pass = Pass::new();
    for (values, elements) in stores {
        pass = pass.store(values, elements.into_output()?);
    }
    Ok(pass.run().map(drop)?)
}

/// Arrays with gaps, such as the channels of an image, may share a span and no element.
fn surely_overlap(a: &Borrowed<'_>, b: &Borrowed<'_>) -> bool {
    spans_meet(a, b) && (a.bytes().start == b.bytes().start || a.view().is_ok() && b.view().is_ok())
}
