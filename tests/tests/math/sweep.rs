//! Each function of one operand, on every `f32`.
//!
//! The C library would take many minutes over them all. So it gives a few values in each run of
//! consecutive floats, the rest are estimated from those, and it is asked again wherever a result
//! comes near to being the worst so far.

use std::array;

use selp::prelude::*;
use selp::{Bindings, Program};

use crate::functions::{FUNCTIONS, Function};
use crate::precise::{error_against, ulp};
use crate::record::{Worst, check_all};

/// The floats of one sign and exponent.
const BINADE: usize = 1 << 23;
const RUN: usize = 256;
/// In ulps, how far an estimate may be from the truth where it is tested.
const TOLERANCE: f64 = 0.002;
/// A result this few ulps from the truth is the nearest float, and needs no second look.
const NEGLIGIBLE: f64 = 0.49;
const PLACES: [f64; RUN] = {
    let (mut places, mut index) = ([0.0; RUN], 0);
    while index < RUN {
        places[index] = index as f64;
        index += 1;
    }
    places
};

/// Estimates a run's true values by a parabola through three of them, if a fourth lies on it.
fn by_parabola(function: &Function, inputs: &[f32; RUN], estimates: &mut [f64; RUN]) -> bool {
    const LAST: f64 = (RUN - 1) as f64;
    let at = |index: usize| (function.by_std)(inputs[index].into(), 0.0);
    let (first, middle, last) = (at(0), at(128), at(RUN - 1));
    let slope = (middle - first) / 128.0;
    let bend = ((last - middle) / (LAST - 128.0) - slope) / LAST;
    for (estimate, place) in estimates.iter_mut().zip(&PLACES) {
        *estimate = (first + place * (slope + (place - 128.0) * bend)).copysign(first);
    }
    let least = first.abs().min(last.abs());
    (estimates[53] - at(53)).abs() <= TOLERANCE * ulp::<f32>(least) && first * last >= 0.0
}

/// The sine and the cosine of each angle's distance from the first of its run.
struct Steps {
    sines: [f64; RUN],
    cosines: [f64; RUN],
}

impl Steps {
    fn new(inputs: &[f32]) -> Self {
        let distances = array::from_fn(|index| f64::from(inputs[index]) - f64::from(inputs[0]));
        Self { sines: distances.map(f64::sin), cosines: distances.map(f64::cos) }
    }

    /// Estimates a run's true values by the formulas for a sum of angles. NaN marks those that
    /// cancellation spoils.
    fn rotate(&self, name: &str, first: f32, estimates: &mut [f64; RUN]) {
        let (sin, cos) = f64::from(first).sin_cos();
        let (is_sin, is_cos) = (name == "sin", name == "cos");
        for (index, estimate) in estimates.iter_mut().enumerate() {
            let sine = sin * self.cosines[index] + cos * self.sines[index];
            let cosine = cos * self.cosines[index] - sin * self.sines[index];
            let value = if is_sin {
                sine
            } else if is_cos {
                cosine
            } else {
                sine / cosine
            };
            *estimate = if (sine * cosine).abs() > 1e-5 { value } else { f64::NAN };
        }
    }
}

/// Whether `found` is one value all along, and right at both ends. Between those, a function that
/// is not periodic is monotonic.
fn is_flat(function: &Function, inputs: &[f32; RUN], found: &[f32; RUN]) -> bool {
    let agrees = |index: usize| {
        error_against((function.by_std)(inputs[index].into(), 0.0), found[index]) < NEGLIGIBLE
    };
    let first = found[0].to_bits();
    let is_constant = || found.iter().fold(0, |all, x| all | x.to_bits() ^ first) == 0;
    found[RUN - 1].to_bits() == first && is_constant() && agrees(0) && agrees(RUN - 1)
}

/// Whether `found` has the estimate's sign, and is within `harmless` ulps of it.
#[inline(always)]
fn is_cleared(estimate: f64, found: f32, harmless: f64) -> bool {
    let found = f64::from(found);
    ((found - estimate).abs() < harmless * ulp::<f32>(estimate))
        & (1f64.copysign(found) == 1f64.copysign(estimate))
}

/// Takes the errors of whole runs, all of one exponent, into `worst`.
fn measure(function: &Function, inputs: &[f32], found: &[f32], worst: &mut Worst) {
    let is_periodic = matches!(function.name, "sin" | "cos" | "tan") && inputs[0].abs() >= 1.0;
    let steps = is_periodic.then(|| Steps::new(inputs));
    let mut estimates = [0.0; RUN];

    for (inputs, found) in inputs.as_chunks::<RUN>().0.iter().zip(found.as_chunks::<RUN>().0) {
        match &steps {
            Some(steps) => steps.rotate(function.name, inputs[0], &mut estimates),
            None if is_flat(function, inputs, found) => continue,
            None if by_parabola(function, inputs, &mut estimates) => {}
            None => estimates.fill(f64::NAN),
        }
        let harmless = (worst.error - 5.0 * TOLERANCE).max(NEGLIGIBLE);
        let pairs = estimates.iter().zip(found);
        let cleared: u64 = pairs.map(|(&a, &b)| u64::from(is_cleared(a, b, harmless))).sum();
        if cleared == RUN as u64 {
            continue;
        }
        for index in (0..RUN).filter(|&at| !is_cleared(estimates[at], found[at], harmless)) {
            let x = f64::from(inputs[index]);
            let error = error_against((function.by_std)(x, 0.0), found[index]);
            *worst = worst.max(Worst { error, operands: [x, 0.0, 0.0, 0.0] });
        }
    }
}

fn of_one_operand() -> impl Iterator<Item = &'static Function> {
    FUNCTIONS.iter().filter(|function| function.arity == 1)
}

fn applied<'a>(program: &Program, input: impl Operand<'a, f32>) -> Expr<'a, f32> {
    program.bind(&Bindings::new().input("a", input)).unwrap().last().expr().into_typed().unwrap()
}

/// Room to run a function on a block of consecutive floats, on the CPU.
struct Block {
    program: Program,
    inputs: Vec<f32>,
    found: Vec<f32>,
    arrays: [Array<f32>; 2],
}

impl Block {
    fn new(function: &Function, len: usize) -> Self {
        let program = Program::parse(&function.formula()).unwrap();
        let arrays = [(); 2].map(|()| Device::cpu().zeros(&[len]).unwrap());
        Self { program, inputs: vec![0.0; len], found: vec![0.0; len], arrays }
    }

    /// The results from the bits `start` on. Their errors go into `worst`.
    fn run(&mut self, function: &Function, start: u32, worst: &mut Worst) -> &[f32] {
        for (nth, input) in self.inputs.iter_mut().enumerate() {
            *input = f32::from_bits(start + nth as u32);
        }
        let [input, output] = &mut self.arrays;
        input.view_mut().copy_from(&self.inputs).unwrap();
        applied(&self.program, &*input).eval_into(&mut *output).unwrap();
        output.download_into(&mut self.found).unwrap();
        measure(function, &self.inputs, &self.found, worst);
        &self.found
    }
}

#[test]
fn a_run_of_every_exponent() {
    check_all(of_one_operand().map(|function| {
        let (mut block, mut worst) = (Block::new(function, RUN), Worst::default());
        for start in (0..=u32::MAX).step_by(BINADE + 43 * RUN) {
            block.run(function, start, &mut worst);
        }
        (function.name, "f32", worst)
    }));
}

#[test]
fn the_estimates_let_no_planted_error_through() {
    for function in of_one_operand() {
        for first in [-200f32, 1e-30, 0.75, 3e4, 1e30] {
            let mut block = Block::new(function, RUN);
            block.run(function, first.to_bits(), &mut Worst::default());
            let right = block.found[99];
            for wrong in [-right, f32::from_bits(right.to_bits() ^ 8)] {
                block.found[99] = if right.is_nan() { 0.0 } else { wrong };
                let mut worst = Worst { error: 2.0, ..Worst::default() };
                measure(function, &block.inputs, &block.found, &mut worst);
                assert!(worst.error > 2.0, "{} near {first}", function.name);
            }
        }
    }
}

/// Downloading every result would take minutes. So errors are measured on the CPU's results, and
/// the GPU's must have the same checksum for each sign and exponent, by a short body and by the
/// repair.
#[cfg(feature = "cuda")]
mod exhaustive {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};
    use rayon::prelude::*;
    use selp::{View, interop, lookup};
    use selp_tests::gpu;

    use super::*;
    use crate::always_repaired;
    use crate::page::has_short_body;

    /// Few enough floats to stay in a core's cache.
    const BLOCK: usize = 1 << 15;
    /// A checksum adds each result's bits, scrambled by one of this many keys. So a difference in
    /// the last bit of one result does not cancel the opposite difference in another.
    const KEYS: usize = 1 << 12;
    const INFINITY: u32 = f32::INFINITY.to_bits();

    fn checksum(values: &[f32], keys: &[u32; KEYS]) -> u64 {
        let bits = values.iter().map(|x| if x.is_nan() { u32::MAX } else { x.to_bits() });
        bits.map(|bits| u64::from(bits ^ keys[bits as usize % KEYS])).sum()
    }

    /// The same memory as another type of four bytes.
    fn viewed_as<T: selp::Element, U: selp::Element>(array: &Array<T>) -> View<'_, U> {
        // SAFETY: the array stays borrowed, and any bits are both a `u32` and an `f32`.
        unsafe { interop::view(gpu(), interop::address(array).unwrap(), array.shape()) }.unwrap()
    }

    fn checksums_on_gpu(formula: &str, fractions: &Array<u32>, keys: &Array<u32>) -> Vec<u64> {
        let program = Program::parse(formula).unwrap();
        let of_binade = |start: u32| {
            let inputs = (fractions | start).eval().unwrap();
            let found = applied(&program, viewed_as(&inputs)).eval().unwrap();
            let bits = viewed_as::<f32, u32>(&found);
            let bits = select((&bits & u32::MAX >> 1).gt(INFINITY), u32::MAX, &bits);
            let scrambled = &bits ^ lookup(keys, &bits & (KEYS as u32 - 1));
            scrambled.sum().unwrap()
        };
        (0..=u32::MAX).step_by(BINADE).map(of_binade).collect()
    }

    /// For an odd or even function, a formula that gives at `-x` what the function gives at `x`.
    /// The CPU can then leave out the negative half.
    fn mirrored(function: &Function) -> Option<String> {
        match function.name {
            "cbrt" | "sin" | "tan" | "asin" | "atan" | "sinh" | "tanh" | "asinh" | "atanh"
            | "erf" | "round" | "trunc" => Some(format!("{} * copysign(1, a)", function.formula())),
            "cos" | "cosh" | "abs" => Some(function.formula()),
            _ => None,
        }
    }

    #[test]
    fn every_f32_huge() {
        let keys: [u32; KEYS] = SmallRng::seed_from_u64(3).random();
        let fractions: Vec<u32> = (0..BINADE as u32).collect();
        let (fractions, keys_on_gpu) =
            (gpu().upload(&fractions).unwrap(), gpu().upload(&keys).unwrap());

        check_all(of_one_operand().map(|function| {
            let (formula, cpu_binades) =
                mirrored(function).map_or((function.formula(), 512), |formula| (formula, 256));
            let on_gpu = checksums_on_gpu(&formula, &fractions, &keys_on_gpu);
            if has_short_body(function.name) {
                let repaired =
                    checksums_on_gpu(&always_repaired(&formula), &fractions, &keys_on_gpu);
                selp_tests::assert_same(&repaired, &on_gpu, format!("{} repaired", function.name));
            }
            let of_binade = |binade: usize| {
                let (mut block, mut worst) = (Block::new(function, BLOCK), Worst::default());
                let starts = (binade * BINADE..(binade + 1) * BINADE).step_by(BLOCK);
                let sums =
                    starts.map(|at| checksum(block.run(function, at as u32, &mut worst), &keys));
                (sums.sum::<u64>(), worst)
            };
            let binades = (0..cpu_binades).into_par_iter().with_max_len(1);
            let (on_cpu, errors): (Vec<_>, Vec<_>) = binades.map(of_binade).unzip();
            let what = format!("{}'s checksums by sign and exponent", function.name);
            selp_tests::assert_same(&on_gpu, &on_cpu.repeat(512 / cpu_binades), what);
            (function.name, "f32", errors.into_iter().fold(Worst::default(), Worst::max))
        }));
    }
}
