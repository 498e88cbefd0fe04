//! Elementwise formulas: the emissivity rule, alone and from a scene's bands.

use std::time::Instant;

use anyhow::Result;
use rand::Rng;
use selp::prelude::*;
use selp::{Bindings, Program, Real};

use crate::harness::{Bench, GIB, check, median, median_ms, random, time};

const SCENE: [usize; 2] = [7800, 7800];
const SUN: f64 = 0.795_502_1;
/// Narrow-band emissivity from Landsat 8's red and near-infrared digital numbers.
const FROM_BANDS: &str = "
    red  = (2e-5 * b4 - 0.1) / sun
    nir  = (2e-5 * b5 - 0.1) / sun
    ndvi = (nir - red) / (nir + red)
    savi = 1.5 * (nir - red) / (0.5 + nir + red)
    lai  = savi > 0.687 ? 6 : savi < 0.1 ? 0 : -ln((0.69 - savi) / 0.59) / 0.91
    enb  = ndvi < 0 || lai > 2.99 ? 0.98 : 0.97 + 0.0033 * lai";

pub fn run(bench: &Bench) -> Result<()> {
    if let Some(gpu) = &bench.gpu {
        // First, so that the first kernel of the process is among the new ones.
        new_formulas(bench, gpu)?;
        small_calls(bench, gpu)?;
        let (cub, torch) = (bench.peers.cuda("formula"), bench.peers.python("formula", &["gpu"]));

        let work = "the rule, 2²⁸ f32";
        let ms = time_rule::<f32>(gpu, GIB / 4, [0, 0, 0])?;
        bench.against(work, ms, "`cub::DeviceTransform`", cub.ms("rule"), Some(0.98));
        bench.against(work, ms, "PyTorch eager", torch.ms("rule, eager"), Some(3.2));
        bench.against_ceiling(work, ms, 3 * GIB, "copy", None);
        for (work, ms) in [
            ("the rule, 2²⁷ f64", time_rule::<f64>(gpu, GIB / 8, [0, 0, 0])?),
            (
                "the rule, f32 views at offsets 1, 1 and 1",
                time_rule::<f32>(gpu, GIB / 4, [1, 1, 1])?,
            ),
            (
                "the rule, f32 views at offsets 1, 3 and 6",
                time_rule::<f32>(gpu, GIB / 4, [1, 3, 6])?,
            ),
            (
                "the rule, f64 views at offsets 1, 3 and 6",
                time_rule::<f64>(gpu, GIB / 8, [1, 3, 6])?,
            ),
        ] {
            bench.against_ceiling(work, ms, 3 * GIB, "copy", Some(0.9));
        }

        let work = "emissivity from two u16 bands, 7,800 × 7,800";
        let ms = time_from_bands(bench, gpu)?;
        bench.against(work, ms, "`torch.compile`", torch.ms("bands, compiled"), Some(1.0));
        bench.against(work, ms, "PyTorch eager", torch.ms("bands, eager"), None);
        bench.against_ceiling(work, ms, 8 * SCENE[0] * SCENE[1], "copy", None);
    }
    if let Some(cpu) = &bench.cpu {
        let peers =
            bench.peers.python("formula", &["cpu", &rayon::current_num_threads().to_string()]);
        let (work, ms) =
            ("the rule on the CPU, 2²⁶ f32", time_rule::<f32>(cpu, 1 << 26, [0, 0, 0])?);
        bench.against(work, ms, "`numexpr`", peers.ms("numexpr"), Some(5.0));
        bench.against(work, ms, "NumPy's `add`, on one thread", peers.ms("add"), None);
    }
    Ok(())
}

fn rule<'a, T: Real>(
    ndvi: impl Formula<'a, T> + Copy,
    lai: impl Formula<'a, T> + Copy,
) -> Expr<'a, T> {
    let is_flat = ndvi.lt(T::ZERO) | lai.gt(T::from_f64(2.99));
    select(is_flat, T::from_f64(0.98), lai.expr() * T::from_f64(0.0033) + T::from_f64(0.97))
}

/// `offsets` are those of the two inputs and the output, in their arrays.
fn time_rule<T: Real>(device: &Device, len: usize, offsets: [usize; 3]) -> Result<f64> {
    let [ndvi_at, lai_at, enb_at] = offsets;
    let ndvi = random(ndvi_at + len, 1, |random| T::from_f64(random.random_range(-1.0..1.0)));
    let lai = random(lai_at + len, 2, |random| T::from_f64(random.random_range(0.0..6.0)));
    let arrays = (device.upload(&ndvi)?, device.upload(&lai)?);
    let views = (arrays.0.slice(ndvi_at..)?, arrays.1.slice(lai_at..)?);
    let mut output = device.zeros(&[enb_at + len])?;
    let mut enb = output.slice_mut(enb_at..)?;

    let rule = rule(&views.0, &views.1);
    let ms = median_ms(device, 25, || rule.eval_into(&mut enb))?;
    check("the rule", &enb.download()?, |index, enb| {
        let (ndvi, lai, number) = (ndvi[ndvi_at + index], lai[lai_at + index], T::from_f64);
        enb == if ndvi < T::ZERO || lai > number(2.99) {
            number(0.98)
        } else {
            number(0.97) + number(0.0033) * lai
        }
    })?;
    Ok(ms)
}

fn time_from_bands(bench: &Bench, gpu: &Device) -> Result<f64> {
    let bands = [1, 2].map(|seed| {
        random(SCENE[0] * SCENE[1], seed, |random| random.random_range(7000u16..28000))
    });
    let (b4, b5) =
        (gpu.upload(&bands[0])?.reshape(&SCENE)?, gpu.upload(&bands[1])?.reshape(&SCENE)?);
    let bindings = Bindings::new().input("b4", &b4).input("b5", &b5).scalar("sun", SUN);
    let formula = Program::parse(FROM_BANDS)?.bind(&bindings)?.last().expr().into_typed::<f32>()?;
    let mut enb = gpu.zeros(&SCENE)?;

    let before = gpu.activity();
    formula.eval_into(&mut enb)?;
    let (launches, bytes) = (
        gpu.activity().launches - before.launches,
        gpu.activity().bytes_allocated - before.bytes_allocated,
    );
    let cost = format!("{launches} launch, {bytes} bytes allocated");
    bench.figure(
        "emissivity from two u16 bands",
        &cost,
        Some(("one kernel, no temporary", (launches, bytes) == (1, 0))),
    );

    let ms = median_ms(gpu, 25, || formula.eval_into(&mut enb))?;
    check("emissivity from bands", &enb.download()?, |index, enb| {
        let [red, nir] = [0, 1].map(|band| (2e-5 * f64::from(bands[band][index]) - 0.1) / SUN);
        let savi = 1.5 * (nir - red) / (0.5 + nir + red);
        let lai = if savi < 0.1 { 0.0 } else { -((0.69 - savi.min(0.687)) / 0.59).ln() / 0.91 };
        let expected = if nir < red || lai > 2.99 { 0.98 } else { 0.97 + 0.0033 * lai };
        // At its two steps, f32 may fall on the other side.
        let is_at_step = (lai - 2.99).abs() < 1e-4 || (savi - 0.1).abs() < 1e-6;
        (f64::from(enb) - expected).abs() < if is_at_step { 1e-3 } else { 1e-6 }
    })?;
    Ok(ms)
}

/// From a formula that the device has not seen to its result on the host.
fn new_formulas(bench: &Bench, gpu: &Device) -> Result<()> {
    let (ndvi, lai) = (gpu.upload(&[0.5f32; 4096])?, gpu.upload(&[1.0f32; 4096])?);
    let first_result = |text: &str, expected: f32| -> Result<f64> {
        let start = Instant::now();
        let bindings = Bindings::new().input("ndvi", &ndvi).input("lai", &lai).scalar("sun", SUN);
        let formula = Program::parse(text)?.bind(&bindings)?.last().expr().into_typed::<f32>()?;
        let result = formula.eval()?.download()?;
        let ms = start.elapsed().as_secs_f64() * 1e3;
        check("a new formula", &result, |_, enb| (enb - expected).abs() < 1e-6).map(|()| ms)
    };
    let variant = |nth: u8| {
        first_result(
            &format!("ndvi < 0 || lai > 2.99 ? 0.98 : {nth} + 0.0033 * lai"),
            f32::from(nth) + 0.0033,
        )
    };
    for (work, ms) in [
        ("a new formula's first result: the process's first", variant(0)?),
        (
            "a new formula's first result: a later one",
            median((1..8).map(variant).collect::<Result<_>>()?),
        ),
        (
            "a new formula's first result: emissivity from bands",
            first_result(&format!("b4 = 9000 * lai; b5 = 16000 * ndvi; {FROM_BANDS}"), 0.98)?,
        ),
    ] {
        bench.figure(work, &time(ms), Some(("150 ms", ms <= 150.0)));
    }
    Ok(())
}

/// The mean of many calls in a row, each of which builds its expression anew.
fn small_calls(bench: &Bench, gpu: &Device) -> Result<()> {
    const CALLS: u32 = 10_000;
    let (ndvi, lai) = (gpu.upload(&[0.5f32; 1000])?, gpu.upload(&[1.0f32; 1000])?);
    for (work, allocates) in [("`eval_into`", false), ("`eval`", true)] {
        let mut enb = gpu.zeros(&[1000])?;
        let all_calls = median_ms(gpu, 5, || {
            (0..CALLS).try_for_each(|_| match allocates {
                true => rule(&ndvi, &lai).eval().map(|result| enb = result),
                false => rule(&ndvi, &lai).eval_into(&mut enb),
            })
        })?;
        check(work, &enb.download()?, |_, enb| enb == 0.97 + 0.0033)?;
        let ms = all_calls / f64::from(CALLS);
        bench.figure(
            &format!("a repeated {work} on 1,000 values"),
            &time(ms),
            Some(("10 µs", ms < 0.01)),
        );
    }
    Ok(())
}
