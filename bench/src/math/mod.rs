//! The operations: each math function alone, zero-safe and complex arithmetic, and SEBAL.

mod sebal;

use anyhow::Result;
use rand::Rng;
use selp::prelude::*;
use selp::{Bindings, Complex, Program};

use crate::harness::{Bench, GIB, check, median_ms, random};
use crate::peers::Timings;

/// What a first operand is uniform over, as in `peers/math.cu`. A second one is around zero.
#[derive(Clone, Copy)]
enum Span {
    AroundZero,
    Positive,
    Unit,
}
use Span::{AroundZero, Positive, Unit};

/// A formula, its first operand, and the same function in f64.
type Function = (&'static str, Span, fn(f64, f64) -> f64);

const FUNCTIONS: &[Function] = &[
    ("exp(a)", AroundZero, |x, _| x.exp()),
    ("exp2(a)", AroundZero, |x, _| x.exp2()),
    ("expm1(a)", AroundZero, |x, _| x.exp_m1()),
    ("ln(a)", Positive, |x, _| x.ln()),
    ("log2(a)", Positive, |x, _| x.log2()),
    ("log10(a)", Positive, |x, _| x.log10()),
    ("log1p(a)", Positive, |x, _| x.ln_1p()),
    ("pow(a, b)", Positive, f64::powf),
    ("cbrt(a)", AroundZero, |x, _| x.cbrt()),
    ("hypot(a, b)", AroundZero, f64::hypot),
    ("sin(a)", AroundZero, |x, _| x.sin()),
    ("cos(a)", AroundZero, |x, _| x.cos()),
    ("tan(a)", AroundZero, |x, _| x.tan()),
    ("asin(a)", Unit, |x, _| x.asin()),
    ("acos(a)", Unit, |x, _| x.acos()),
    ("atan(a)", AroundZero, |x, _| x.atan()),
    ("atan2(a, b)", AroundZero, f64::atan2),
    ("sinh(a)", AroundZero, |x, _| x.sinh()),
    ("cosh(a)", AroundZero, |x, _| x.cosh()),
    ("tanh(a)", AroundZero, |x, _| x.tanh()),
    ("a % b", Positive, |a, b| a % b),
];
const FUNCTION_LEN: usize = 1 << 26;

pub fn run(bench: &Bench) -> Result<()> {
    bench.gpu.iter().try_for_each(|gpu| sebal::on_gpu(bench, gpu))?;
    bench.cpu.iter().try_for_each(|cpu| sebal::on_cpu(bench, cpu))?;
    if let Some(gpu) = &bench.gpu {
        let cuda = bench.peers.cuda("math");
        functions(bench, gpu, &cuda)?;
        zero_safe_division(bench, gpu, &cuda)?;
        complex_arithmetic(bench, gpu)?;
    }
    Ok(())
}

/// Operands that are uniform over a span, on the host and on the GPU.
struct Operands {
    values: Vec<f32>,
    array: Array<f32>,
}

fn functions(bench: &Bench, gpu: &Device, cuda: &Timings) -> Result<()> {
    let draw = |(lo, hi), seed| {
        let values = random(FUNCTION_LEN, seed, |random| random.random_range(lo..hi));
        gpu.upload(&values).map(|array| Operands { values, array })
    };
    let firsts = [draw((-10.0, 10.0), 1)?, draw((0.0, 100.0), 1)?, draw((-1.0, 1.0), 1)?];
    let second = draw((-10.0, 10.0), 2)?;
    let (mut output, mut found) = (gpu.zeros(&[FUNCTION_LEN])?, vec![0.0; FUNCTION_LEN]);

    for &(text, span, reference) in FUNCTIONS {
        let first = &firsts[span as usize];
        let bindings = Bindings::new().input("a", &first.array).input("b", &second.array);
        let formula = Program::parse(text)?.bind(&bindings)?.last().expr().into_typed::<f32>()?;
        let ms = median_ms(gpu, 25, || formula.eval_into(&mut output))?;
        output.download_into(&mut found)?;
        check(text, &found, |index, found| {
            is_within_two_ulps(
                found,
                reference(first.values[index].into(), second.values[index].into()),
            )
        })?;
        let (work, arrays) =
            (format!("`{text}`, 2²⁶ f32"), if text.ends_with("(a)") { 2 } else { 3 });
        bench.against(&work, ms, "CUDA's", cuda.ms(text), Some(0.8));
        bench.against_ceiling(&work, ms, arrays * 4 * FUNCTION_LEN, "copy", None);
    }
    Ok(())
}

fn is_within_two_ulps(found: f32, truth: f64) -> bool {
    let ulp =
        f64::from(f32::EPSILON) * truth.abs().max(f32::MIN_POSITIVE.into()).log2().floor().exp2();
    (f64::from(found) - truth).abs() <= 2.0 * ulp
        || found == truth as f32
        || found.is_nan() && truth.is_nan()
}

fn zero_safe_division(bench: &Bench, gpu: &Device, cuda: &Timings) -> Result<()> {
    let a = random(GIB / 4, 1, |random| random.random_range(1f32..2.0));
    let b = random(GIB / 4, 2, |random| random.random_range(-1f32..1.0).max(0.0));
    let (arrays, mut output) = ((gpu.upload(&a)?, gpu.upload(&b)?), gpu.zeros(&[a.len()])?);
    let formula = arrays.0.div_or_zero(&arrays.1);

    let work = "`div_or_zero`, 2²⁸ f32, half of the divisors zero";
    let ms = median_ms(gpu, 25, || formula.eval_into(&mut output))?;
    check(work, &output.download()?, |index, found| {
        found == if b[index] == 0.0 { 0.0 } else { a[index] / b[index] }
    })?;
    bench.against_ceiling(work, ms, 3 * GIB, "copy", Some(0.95));
    bench.against(work, ms, "CUDA C++ with an `if`", cuda.ms("guarded division"), None);
    Ok(())
}

fn complex_arithmetic(bench: &Bench, gpu: &Device) -> Result<()> {
    let [a, b] = [1, 2].map(|seed| {
        random(GIB / 8, seed, |random| {
            Complex::new(random.random_range(-1f32..1.0), random.random_range(-1f32..1.0))
        })
    });
    let (arrays, mut output) = ((gpu.upload(&a)?, gpu.upload(&b)?), gpu.zeros(&[a.len()])?);
    let wide = |z: Complex<f32>| Complex::new(f64::from(z.re), f64::from(z.im));
    for (symbol, formula) in [('*', &arrays.0 * &arrays.1), ('/', &arrays.0 / &arrays.1)] {
        let work = &format!("`a {symbol} b`, 2²⁷ complex f32");
        let ms = median_ms(gpu, 25, || formula.eval_into(&mut output))?;
        check(work, &output.download()?, |index, found| {
            let (a, b) = (wide(a[index]), wide(b[index]));
            let truth = if symbol == '*' { a * b } else { a / b };
            (wide(found) - truth).norm_sqr() <= 1e-13 * truth.norm_sqr()
        })?;
        bench.against_ceiling(work, ms, 3 * GIB, "copy", Some(0.9));
    }
    Ok(())
}
