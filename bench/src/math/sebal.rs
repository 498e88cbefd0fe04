//! A surface energy balance over a whole scene: seven u16 bands in, two f32 layers out.

use std::f64::consts::PI;

use anyhow::Result;
use rand::Rng;
use selp::prelude::*;
use selp::{Bindings, Pass, Program};

use crate::harness::{Bench, check, median_ms, random};

const PIXELS: usize = 7800 * 7800;
const BANDS: [&str; 7] = ["b2", "b3", "b4", "b5", "b6", "b7", "b10"];
const SUN_ELEVATION: f64 = 52.702_711_94;
const SUN_DISTANCE: f64 = 0.986_601_4;
const ELEVATION: f64 = 927.0;
const AIR: f64 = 298.15;

/// SEBAL's net radiation and soil heat flux from Landsat 8, as `peers/sebal.py` computes them.
const PROGRAM: &str = "
    sun = sin(sun_elevation * pi / 180); tau = 0.75 + 2e-5 * elevation
    r2 = (2e-5 * b2 - 0.1) / sun; r3 = (2e-5 * b3 - 0.1) / sun; r4 = (2e-5 * b4 - 0.1) / sun
    r5 = (2e-5 * b5 - 0.1) / sun; r6 = (2e-5 * b6 - 0.1) / sun; r7 = (2e-5 * b7 - 0.1) / sun
    visible = 0.257048331 * r2 + 0.251150748 * r3 + 0.220943613 * r4
    albedo = (visible + 0.143411968 * r5 + 0.116657077 * r6 + 0.010788262 * r7 - 0.03) / tau ** 2
    ndvi = (r5 - r4) / (r5 + r4); savi = 1.5 * (r5 - r4) / (0.5 + r5 + r4)
    lai = savi > 0.687 ? 6 : savi < 0.1 ? 0 : -ln((0.69 - savi) / 0.59) / 0.91
    flat = ndvi < 0 || lai > 2.99
    narrow = flat ? 0.98 : 0.97 + 0.0033 * lai; broad = flat ? 0.98 : 0.95 + 0.01 * lai
    ts = 1321.0789 / ln(narrow * 774.8853 / (3.342e-4 * b10 + 0.1) + 1)
    sunlight = 1367 * sun * tau / sun_distance ** 2
    skylight = 0.85 * (-ln(tau)) ** 0.09 * 5.67e-8 * air ** 4
    rn = max((1 - albedo) * sunlight + broad * skylight - broad * 5.67e-8 * ts ** 4, 0)
    share = (ts - 273.15) * (0.0038 + 0.0074 * albedo) * (1 - 0.98 * ndvi ** 4)
    g = max(ndvi >= 0 ? share * rn : 0.5 * rn, 0)";

pub fn on_gpu(bench: &Bench, gpu: &Device) -> Result<()> {
    let work = "SEBAL, 7,800 × 7,800";
    // In a row, as PyTorch is timed, so that planning a call is hidden behind the one before.
    let (ms, launches) = time(gpu, 10)?;
    bench.figure(work, &format!("{launches} launch"), Some(("one kernel", launches == 1)));
    let torch = bench.peers.python("sebal", &["gpu"]);
    bench.against(work, ms, "`torch.compile`", torch.ms("compiled"), Some(1.0));
    bench.against(work, ms, "PyTorch eager", torch.ms("eager"), None);
    bench.against_ceiling(work, ms, PIXELS * (2 * BANDS.len() + 8), "copy", None);
    Ok(())
}

pub fn on_cpu(bench: &Bench, cpu: &Device) -> Result<()> {
    let threads = rayon::current_num_threads().to_string();
    let work = format!("SEBAL on {threads} CPU threads, 7,800 × 7,800");
    let (ms, peers) = (time(cpu, 1)?.0, bench.peers.python("sebal", &["cpu", &threads]));
    bench.against(&work, ms, "`numexpr`", peers.ms("numexpr"), Some(4.0));
    Ok(())
}

/// The milliseconds and the launches of a call, timed `in_a_row` at a time.
fn time(device: &Device, in_a_row: u32) -> Result<(f64, u64)> {
    let bands = BANDS.map(|name| {
        random(PIXELS, name[1..].parse().unwrap_or(0), |random| random.random_range(7000u16..28000))
    });
    let arrays = bands.iter().map(|band| device.upload(band)).collect::<Result<Vec<_>, _>>()?;
    let scalars = Bindings::new()
        .scalar("sun_elevation", SUN_ELEVATION)
        .scalar("sun_distance", SUN_DISTANCE)
        .scalar("elevation", ELEVATION)
        .scalar("air", AIR);
    let bindings =
        BANDS.iter().zip(&arrays).fold(scalars, |all, (name, band)| all.input(name, band));
    let layers = Program::parse(PROGRAM)?.bind(&bindings)?;
    let layer = |name| layers.get(name)?.expr().into_typed::<f32>();
    let formulas = [layer("rn")?, layer("g")?];
    let (mut rn, mut g) = (device.zeros(&[PIXELS])?, device.zeros(&[PIXELS])?);
    let mut call =
        || Pass::new().store(&formulas[0], &mut rn).store(&formulas[1], &mut g).run().map(drop);

    let before = device.activity().launches;
    call()?;
    let launches = device.activity().launches - before;
    let ms = median_ms(device, 7, || (0..in_a_row).try_for_each(|_| call()))? / f64::from(in_a_row);

    let g = g.download()?;
    check("SEBAL", &rn.download()?, |index, rn| {
        let (expected, is_at_step) = reference(bands.each_ref().map(|band| band[index].into()));
        let misses = [f64::from(rn) - expected[0], f64::from(g[index]) - expected[1]];
        misses.iter().all(|miss| miss.abs() < if is_at_step { 10.0 } else { 0.01 })
    })?;
    Ok((ms, launches))
}

/// `rn` and `g` in f64, and whether the pixel is so near a step that f32 may fall on its other side.
fn reference(bands: [f64; 7]) -> ([f64; 2], bool) {
    const WEIGHTS: [f64; 6] =
        [0.257048331, 0.251150748, 0.220943613, 0.143411968, 0.116657077, 0.010788262];
    const STEFAN_BOLTZMANN: f64 = 5.67e-8;
    let (sun, tau) = ((SUN_ELEVATION * PI / 180.0).sin(), 0.75 + 2e-5 * ELEVATION);
    let reflectance = bands.map(|band| (2e-5 * band - 0.1) / sun);
    let weighted: f64 = WEIGHTS.iter().zip(reflectance).map(|(weight, band)| weight * band).sum();
    let albedo = (weighted - 0.03) / (tau * tau);

    let (red, nir) = (reflectance[2], reflectance[3]);
    let (ndvi, savi) = ((nir - red) / (nir + red), 1.5 * (nir - red) / (0.5 + nir + red));
    let lai = -((0.69 - savi.clamp(0.1, 0.687)) / 0.59).ln() / 0.91;
    let is_flat = ndvi < 0.0 || lai > 2.99;
    let (narrow, broad) =
        if is_flat { (0.98, 0.98) } else { (0.97 + 0.0033 * lai, 0.95 + 0.01 * lai) };
    let ts = 1321.0789 / (narrow * 774.8853 / (3.342e-4 * bands[6] + 0.1)).ln_1p();

    let sunlight = 1367.0 * sun * tau / SUN_DISTANCE.powi(2);
    let skylight = 0.85 * (-tau.ln()).powf(0.09) * STEFAN_BOLTZMANN * AIR.powi(4);
    let rn =
        ((1.0 - albedo) * sunlight + broad * (skylight - STEFAN_BOLTZMANN * ts.powi(4))).max(0.0);
    let on_land = (ts - 273.15) * (0.0038 + 0.0074 * albedo) * (1.0 - 0.98 * ndvi.powi(4));
    let share = if ndvi < 0.0 { 0.5 } else { on_land.max(0.0) };
    ([rn, share * rn], (lai - 2.99).abs() < 1e-4)
}
