//! Histograms: eight shapes of work on three kinds of data beside CUB, and more.

mod extras;
mod inputs;
mod landsat;

use anyhow::Result;
use inputs::{Input, PATTERN, SHAPES, SKEWED, UNIFORM, check, drawn};
use selp::Device;
use selp::histogram::{Bins, Histogram};
use selp::scalar::Number;

use crate::harness::{Bench, GIB, median_ms};
use crate::peers::Timings;

/// The cell that has a target for its share of the ceiling.
const BYTES: &str = "u8, 256 bins";

pub fn run(bench: &Bench) -> Result<()> {
    if let Some(gpu) = &bench.gpu {
        let bands = landsat::Bands::find()?;
        let cub = bench.peers.cuda_with("histogram", &[bands.folder().as_os_str()]);
        let torch = bench.peers.python("histogram", &["gpu"]);
        Grid { bench, gpu, cub: &cub, torch, ratios: Vec::new(), most_scratch: 0 }.run()?;
        bands.run(bench, gpu, &cub)?;
        extras::run(bench, gpu)?;
    }
    if let Some(cpu) = &bench.cpu {
        on_one_thread(bench, cpu)?;
    }
    Ok(())
}

/// The time of a whole call on the first `len` samples: a new histogram, cleared and counted.
fn time<T: Number>(
    work: &str,
    input: &Input<T>,
    len: usize,
    channels: &[Option<&Bins>],
) -> Result<f64> {
    let (device, samples) = (input.array.device(), input.array.slice(..len)?);
    let count = || {
        let mut histogram = Histogram::interleaved(device, channels)?;
        histogram.add(&samples).map(|()| histogram)
    };
    let ms = median_ms(device, if len <= 1 << 20 { 1001 } else { 15 }, count)?;
    let active = channels.iter().enumerate().filter_map(|(nth, bins)| Some((nth, (*bins)?)));
    for (counts, (channel, bins)) in count()?.download_channels()?.iter().zip(active) {
        check(work, counts, &input.expected(len, bins, channel, channels.len()))?;
    }
    Ok(ms)
}

struct Grid<'a> {
    bench: &'a Bench,
    gpu: &'a Device,
    cub: &'a Timings,
    torch: Timings,
    /// CUB's time over ours, for each cell.
    ratios: Vec<f64>,
    most_scratch: u64,
}

impl Grid<'_> {
    fn run(mut self) -> Result<()> {
        let bytes = Bins::even(256, 0..256)?;
        let [some, all] = [4096, 65_536].map(|count| Bins::even(count, 0..65_536));
        let [few, more, most] = [256, 2048, 1_000_000].map(|count| Bins::even(count, 0..1));
        let (some, all, few, more, most) = (some?, all?, few?, more?, most?);
        let squares = (0..=256).map(|root| f64::from(root * root) / 65_536.0);
        let squares = Bins::with_edges(squares)?.half_open();
        for shape @ (name, _) in SHAPES {
            let input = Input::<u8>::new(self.gpu, drawn(shape, 256.0, 1), GIB)?;
            self.cell(BYTES, name, &input, &[Some(&bytes)])?;
            let rgba = [Some(&bytes), Some(&bytes), Some(&bytes), None];
            self.cell("u8, 3 of 4 channels", name, &input, &rgba)?;

            let input = Input::<u16>::new(self.gpu, drawn(shape, 65_536.0, 2), GIB / 2)?;
            self.cell("u16, 4,096 bins", name, &input, &[Some(&some)])?;
            self.cell("u16, 65,536 bins", name, &input, &[Some(&all)])?;

            let input = Input::<f32>::new(self.gpu, drawn(shape, 1.0, 3), GIB / 4)?;
            self.cell("f32, 256 even bins", name, &input, &[Some(&few)])?;
            self.cell("f32, 2,048 even bins", name, &input, &[Some(&more)])?;
            self.cell("f32, 1,000,000 even bins", name, &input, &[Some(&most)])?;
            self.cell("f32, 256 given edges", name, &input, &[Some(&squares)])?;
        }
        if !self.ratios.is_empty() {
            let cells = self.ratios.len();
            let mean =
                (self.ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / cells as f64).exp();
            let work = format!("the geometric mean of {cells} cells");
            self.bench.figure(&work, &format!("{mean:.2}× CUB"), Some(("3×", mean >= 3.0)));
        }
        let scratch = format!("{} bytes", self.most_scratch);
        let is_small = self.most_scratch <= 64 << 20;
        self.bench.figure(
            "the most scratch memory in a cell",
            &scratch,
            Some(("64 MiB", is_small)),
        );
        Ok(())
    }

    fn cell<T: Number>(
        &mut self,
        kind: &str,
        shape: &str,
        input: &Input<T>,
        channels: &[Option<&Bins>],
    ) -> Result<()> {
        let before = self.gpu.activity().bytes_allocated;
        let mut histogram = Histogram::interleaved(self.gpu, channels)?;
        let result = self.gpu.activity().bytes_allocated - before;
        histogram.add(&input.array)?;
        let scratch = self.gpu.activity().bytes_allocated - before - result;
        self.most_scratch = self.most_scratch.max(scratch);

        let work = format!("{kind}, {shape}");
        let ms = time(&work, input, input.array.len(), channels)?;
        self.bench.against(&work, ms, "CUB", self.cub.ms(&work), Some(0.98));
        self.bench.against_ceiling(&work, ms, GIB, "read", (kind == BYTES).then_some(0.95));
        self.ratios.extend(self.cub.ms(&work).map(|cub| cub / ms));
        if let Some(torch) = self.torch.ms(&work) {
            self.bench.against(&work, ms, "`torch.histc`", Some(torch), Some(1.0));
        }
        for power in [12, 16, 20].into_iter().filter(|_| shape == UNIFORM.0) {
            if let Some(cub) = self.cub.ms(&format!("{kind}, {power}")) {
                let work = format!("{kind}, 2^{power} samples");
                let ms = time(&work, input, 1 << power, channels)?;
                self.bench.against(&work, ms, "CUB", Some(cub), Some(1.0));
            }
        }
        Ok(())
    }
}

fn on_one_thread(bench: &Bench, cpu: &Device) -> Result<()> {
    fn row<T: Number>(cpu: &Device, samples: Vec<T>, bins: Bins) -> Result<f64> {
        let input = Input::new(cpu, samples, PATTERN)?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
        pool.install(|| time("on one thread", &input, PATTERN, &[Some(&bins)]))
    }
    let peers = bench.peers.python("histogram", &["cpu"]);
    for shape in [UNIFORM, SKEWED] {
        for (kind, ms) in [
            ("f64, 256 even bins", row::<f64>(cpu, drawn(shape, 1.0, 1), Bins::even(256, 0..1)?)?),
            (
                "f64, 1,000 bins from 0.1 to 0.9",
                row::<f64>(cpu, drawn(shape, 1.0, 1), Bins::even(1000, 0.1..0.9)?)?,
            ),
            ("f32, 256 even bins", row::<f32>(cpu, drawn(shape, 1.0, 1), Bins::even(256, 0..1)?)?),
            (
                "u16, 4,096 bins",
                row::<u16>(cpu, drawn(shape, 65_536.0, 1), Bins::even(4096, 0..65_536)?)?,
            ),
        ] {
            let work = format!("{kind}, {}", shape.0);
            let on_cpu = format!("{work}, 2²⁴ samples on one CPU thread");
            bench.against(&on_cpu, ms, "`fast-histogram`", peers.ms(&work), Some(1.0));
        }
    }
    Ok(())
}
