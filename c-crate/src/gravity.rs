//! Sums over all pairs of bodies.

use std::ffi::c_int;

use selp::interop::Borrowed;
use selp::nbody::Gravity;
use selp::{Array, DType, Formula, Real, View};

use crate::device::{call_on, selp_device};
use crate::pointers::{optional, read_sized};
use crate::status::{Outcome, about, refuse, selp_status};
use crate::tensor::{DLTensor, borrow, spans_meet};

/// Where and how gravity is summed.
#[repr(C)]
pub struct selp_gravity_options {
    pub size: usize,
    /// Whether to queue the sum and not wait. The output must then be contiguous, and a value that
    /// is not finite gives NaN in place of an error.
    pub unchecked: c_int,
    /// The points to sum at, of the shape [m, 3]. By default they are the bodies.
    pub targets: *const DLTensor,
    /// A length whose square is added to every squared distance.
    pub softening: f64,
}

#[derive(Clone, Copy)]
enum Quantity {
    Potential,
    Acceleration,
}

/// Writes the sum of -m/r at each target to `output`, of the shape [m], with G = 1. A pair at
/// distance zero adds nothing. The shapes of `positions` and `masses` are [n, 3] and [n], and all
/// tensors are float or all are double. `options` may be null. It waits for the GPU by default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_potential(
    device: *const selp_device,
    positions: *const DLTensor,
    masses: *const DLTensor,
    options: *const selp_gravity_options,
    output: *const DLTensor,
) -> selp_status {
    unsafe {
        call_on(device, |it| sum(it, Quantity::Potential, [positions, masses, output], options))
    }
}

/// As `selp_potential`, but writes each target's acceleration, in the shape [m, 3].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn selp_acceleration(
    device: *const selp_device,
    positions: *const DLTensor,
    masses: *const DLTensor,
    options: *const selp_gravity_options,
    output: *const DLTensor,
) -> selp_status {
    unsafe {
        call_on(device, |it| sum(it, Quantity::Acceleration, [positions, masses, output], options))
    }
}

struct Sum {
    quantity: Quantity,
    positions: Borrowed<'static>,
    masses: Borrowed<'static>,
    targets: Option<Borrowed<'static>>,
    output: Borrowed<'static>,
    options: selp_gravity_options,
}

unsafe fn sum(
    device: &selp_device,
    quantity: Quantity,
    [positions, masses, output]: [*const DLTensor; 3],
    options: *const selp_gravity_options,
) -> Outcome {
    let borrow = |tensor, name| unsafe { borrow(tensor, device, name) };
    let options = unsafe { read_sized(options, "options")? };
    let sum = Sum {
        quantity,
        positions: borrow(positions, "positions")?,
        masses: borrow(masses, "masses")?,
        targets: optional(options.targets, |targets| borrow(targets, "targets"))?,
        output: borrow(output, "output")?,
        options,
    };
    match sum.positions.expr().dtype() {
        DType::F32 => sum.run::<f32>(),
        DType::F64 => sum.run::<f64>(),
        other => refuse!(SELP_ERROR_TYPE, "`positions` holds f32 or f64, not {other}"),
    }
}

/// The kernels read contiguous arrays, so one with gaps, such as a part of a `float4`, is copied.
fn contiguous<'a, T: Real>(
    input: &Borrowed<'static>,
    copy: &'a mut Option<Array<T>>,
    name: &str,
) -> Outcome<View<'a, T>> {
    about(format_args!("`{name}`"), || match input.view() {
        Ok(view) => Ok(view.into_typed()?),
        Err(_) => Ok(copy.insert(input.expr().into_typed::<T>()?.eval()?).view()),
    })
}

impl Sum {
    fn run<T: Real>(self) -> Outcome {
        let [first, second, third] = &mut [None, None, None];
        let positions = contiguous::<T>(&self.positions, first, "positions")?;
        let mut gravity = Gravity::new(positions, contiguous(&self.masses, second, "masses")?)
            .softening(T::from_f64(self.options.softening));
        if let Some(targets) = &self.targets {
            gravity = gravity.at(contiguous(targets, third, "targets")?);
        }
        if self.options.unchecked == 0 {
            let sums = match self.quantity {
                Quantity::Potential => gravity.potential()?,
                Quantity::Acceleration => gravity.acceleration()?,
            };
            return about("`output`", || {
                let output = self.output.into_output()?;
                if output.shape() != sums.shape() {
                    refuse!(
                        SELP_ERROR_SHAPE,
                        "it has the shape {:?}, and needs {:?}",
                        output.shape(),
                        sums.shape()
                    );
                }
                Ok(sums.into_any().eval_into(output)?)
            });
        }
        let mut inputs = [&self.positions, &self.masses].into_iter().chain(&self.targets);
        if inputs.any(|input| spans_meet(input, &self.output)) {
            refuse!(SELP_ERROR_ARGUMENT, "`output` overlaps an input, which `unchecked` forbids");
        }
        let output = about("`output`", || Ok(self.output.into_view_mut()?.into_typed::<T>()?))?;
        Ok(match self.quantity {
            Quantity::Potential => gravity.potential_into(output),
            Quantity::Acceleration => gravity.acceleration_into(output),
        }?)
    }
}
