//! The operations: their accuracy, their special cases, and the same bits on every device.

mod accuracy;
mod cases;
mod complex;
mod division;
mod functions;
#[path = "../../../kernels-crate/src/scalar/math/hard_cases.rs"]
mod hard_cases;
mod page;
mod precise;
mod record;
mod repair;
mod rounding;
mod samples;
mod short_bodies;
mod sweep;

use selp::prelude::*;
use selp::{Bindings, Element, Program};
use selp_tests::{Sample, assert_same, devices};

/// The GPU suite is optimised. The other takes the first few of the same samples.
const IS_THOROUGH: bool = cfg!(all(feature = "cuda", not(debug_assertions)));
/// Samples of a function that are checked against the C library.
const SAMPLES: usize = if IS_THOROUGH { 1 << 22 } else { 1 << 13 };
/// Samples of a function that are checked in multiple precision.
const PRECISE_SAMPLES: usize = if IS_THOROUGH { 20_000 } else { 100 };

/// The same formula of `a`, beside a sine that is never ordinary. So every element is repaired.
fn always_repaired(formula: &str) -> String {
    format!("sin(nanmax(a, 1e30)) == 2 ? 0 : ({formula})")
}

/// A program's last statement, on inputs named `a` and `b`. Every device must give the same bits.
fn evaluate<T: Element, U: Sample>(text: &str, inputs: &[&[T]]) -> Vec<U> {
    let program = Program::parse(text).unwrap();
    let mut results = devices().iter().map(|device| {
        let arrays: Vec<_> = inputs.iter().map(|input| device.upload(input).unwrap()).collect();
        let named = ["a", "b"].into_iter().zip(&arrays);
        let bindings = named.fold(Bindings::new(), |all, (name, array)| all.input(name, array));
        let expr = program.bind(&bindings).unwrap().last().expr().into_typed::<U>().unwrap();
        expr.eval().unwrap().download().unwrap()
    });
    let on_cpu = results.next().unwrap();
    results.for_each(|on_gpu| assert_same(&on_gpu, &on_cpu, format!("{text} on the GPU")));
    on_cpu
}
