//! Numbers as text: packed, in slots and with offsets on the GPU, and packed on one CPU thread.

use anyhow::{Result, ensure};
use rand::Rng;
use rand::rngs::SmallRng;
use rayon::prelude::*;
use selp::text::{Csv, max_len, slots_into, strings_into};
use selp::{Array, Device, Element};

use crate::harness::{Bench, check, median_ms, random, time};

const GPU_LEN: usize = 1 << 28;
const CPU_LEN: usize = 1 << 20;
const COLUMNS: usize = 1 << 14;
const RUNS: usize = 9;

/// A number that the `itoa` or the `ryu` crate prints.
trait Printed: Element {
    const PEER: &str;
    fn print(self, text: &mut Vec<u8>);
}

macro_rules! printed_by {
    ($peer:ident: $($type:ty)*) => {$(
        impl Printed for $type {
            const PEER: &str = concat!("`", stringify!($peer), "`");

            #[inline]
            fn print(self, text: &mut Vec<u8>) {
                text.extend_from_slice($peer::Buffer::new().format(self).as_bytes());
            }
        }
    )*};
}
printed_by!(itoa: u8 u16 u32 i64 u64);
printed_by!(ryu: f32 f64);

/// Integers whose logarithm is uniform, so that all lengths are about as common.
fn mixed_u32(random: &mut SmallRng) -> u32 {
    random.random_range(0.0..32f64).exp2() as u32
}

fn mixed_i64(random: &mut SmallRng) -> i64 {
    let exponent = random.random_range(-63.0..63f64);
    exponent.abs().exp2().copysign(exponent) as i64
}

fn any_f32(random: &mut SmallRng) -> f32 {
    f32::from_bits(random.random())
}

fn any_f64(random: &mut SmallRng) -> f64 {
    f64::from_bits(random.random())
}

pub fn run(bench: &Bench) -> Result<()> {
    if let Some(gpu) = &bench.gpu {
        on_gpu(bench, gpu)?;
    }
    if let Some(cpu) = &bench.cpu {
        beside_crate(bench, cpu, "random u8", SmallRng::random::<u8>)?;
        beside_crate(bench, cpu, "random u16", SmallRng::random::<u16>)?;
        beside_crate(bench, cpu, "u32 of mixed lengths", mixed_u32)?;
        beside_crate(bench, cpu, "i64 of mixed lengths", mixed_i64)?;
        beside_crate(bench, cpu, "u64 of one digit", |random| random.random_range(0..10u64))?;
        beside_crate(bench, cpu, "u64 of 20 digits", |random| random.random::<u64>() | 3 << 62)?;
        beside_crate(bench, cpu, "f32 of random bits", any_f32)?;
        beside_crate(bench, cpu, "f64 of random bits", any_f64)?;
    }
    Ok(())
}

fn on_gpu(bench: &Bench, gpu: &Device) -> Result<()> {
    let peers = bench.peers.cuda("text");
    let mut most_scratch = 0f64;
    let mut two_pass = |work: &str, name: &str, packed: Packed, target: f64| {
        let peer = "a CUB scan, then a write kernel";
        bench.against(work, packed.ms, peer, peers.ms(name), Some(target));
        bench.against_ceiling(work, packed.ms, packed.moved, "copy", None);
        most_scratch = most_scratch.max(packed.scratch_share);
    };
    let bytes = Input::new(gpu, GPU_LEN, SmallRng::random::<u8>)?;
    two_pass("2²⁸ random u8, packed", "u8", bytes.time_csv()?, 2.5);
    two_pass(
        "2²⁸ u32 of mixed lengths, packed",
        "u32",
        Input::new(gpu, GPU_LEN, mixed_u32)?.time_csv()?,
        2.0,
    );
    two_pass(
        "2²⁸ i64 of mixed lengths, packed",
        "i64",
        Input::new(gpu, GPU_LEN, mixed_i64)?.time_csv()?,
        2.0,
    );

    let mut rate = |work: &str, len: usize, packed: Packed, target: Option<(&str, f64)>| {
        let rate = len as f64 / packed.ms / 1e6;
        let figure = format!("{}, {rate:.1} G values/s", time(packed.ms));
        bench.figure(work, &figure, target.map(|(text, least)| (text, rate >= least)));
        bench.against_ceiling(work, packed.ms, packed.moved, "copy", None);
        most_scratch = most_scratch.max(packed.scratch_share);
    };
    let len = GPU_LEN / 4;
    let (f32s, f64s) = (Input::new(gpu, len, any_f32)?, Input::new(gpu, len, any_f64)?);
    rate("2²⁶ f32 of random bits, packed", len, f32s.time_csv()?, Some(("20 G values/s", 20.0)));
    rate("2²⁶ f64 of random bits, packed", len, f64s.time_csv()?, None);
    rate("2²⁶ f32 of random bits, with offsets", len, f32s.time_strings()?, None);
    let figure = format!("{:.2}%", 100.0 * most_scratch);
    let work = "the most scratch memory above, as a share of the text";
    bench.figure(work, &figure, Some(("under 1%", most_scratch < 0.01)));

    for width in [4, 3] {
        let (work, moved) = (format!("2²⁸ random u8, in slots of {width}"), GPU_LEN * (width + 2));
        bench.against_ceiling(&work, bytes.time_slots(width)?, moved, "copy", Some(0.9));
    }
    Ok(())
}

fn beside_crate<T: Printed>(
    bench: &Bench,
    cpu: &Device,
    what: &str,
    draw: impl Fn(&mut SmallRng) -> T + Sync,
) -> Result<()> {
    let input = Input::new(cpu, CPU_LEN, draw)?;
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let ms = one_thread.install(|| input.time_csv())?.ms;
    let mut text = Vec::new();
    let peer_ms = median_ms(cpu, RUNS, || {
        text.clear();
        input.host.chunks(COLUMNS).for_each(|row| print_row(row, &mut text));
        Ok(std::hint::black_box(&text).len())
    })?;
    let work = format!("2²⁰ {what}, packed on one CPU thread");
    bench.against(&work, ms, T::PEER, Some(peer_ms), T::DTYPE.is_integer().then_some(0.9));
    Ok(())
}

fn print_row(row: &[impl Printed], text: &mut Vec<u8>) {
    for value in row {
        value.print(text);
        text.push(b',');
    }
    text.pop();
    text.push(b'\n');
}

struct Input<T: Element> {
    host: Vec<T>,
    array: Array<T>,
}

struct Packed {
    ms: f64,
    /// The bytes that are read and written.
    moved: usize,
    /// The device memory that one call allocates, over the length of its text.
    scratch_share: f64,
}

impl<T: Printed> Input<T> {
    fn new(device: &Device, len: usize, draw: impl Fn(&mut SmallRng) -> T + Sync) -> Result<Self> {
        let host = random(len, 1, draw);
        Ok(Self { array: device.upload(&host)?.reshape(&[len / COLUMNS, COLUMNS])?, host })
    }

    /// Times `pack`, and gives the text that it leaves in a buffer of the greatest possible length.
    fn time(
        &self,
        mut pack: impl FnMut(&mut Array<u8>) -> selp::Result<usize>,
    ) -> Result<(Packed, Vec<u8>)> {
        let device = self.array.device();
        let longest = max_len(T::DTYPE).unwrap_or_default() + 1;
        let mut text = device.zeros(&[self.host.len() * longest])?;
        let allocated = device.activity().bytes_allocated;
        let len = pack(&mut text)?;
        let scratch_share = (device.activity().bytes_allocated - allocated) as f64 / len as f64;
        let ms = median_ms(device, RUNS, || pack(&mut text))?;
        let moved = size_of_val(&self.host[..]) + len;
        Ok((Packed { ms, moved, scratch_share }, text.slice(..len)?.download()?))
    }

    fn time_csv(&self) -> Result<Packed> {
        let (packed, text) = self.time(|text| Csv::new().format_into(&self.array, text))?;
        let rows: Vec<&[u8]> = text.par_split_inclusive(|&byte| byte == b'\n').collect();
        ensure!(
            rows.len() == self.host.len() / COLUMNS,
            "{} packed into {} rows",
            T::DTYPE,
            rows.len()
        );
        let wrong =
            rows.par_iter().zip(self.host.par_chunks(COLUMNS)).position_any(|(found, row)| {
                let mut expected = Vec::with_capacity(found.len());
                print_row(row, &mut expected);
                *found != expected
            });
        ensure!(wrong.is_none(), "{} packed wrongly in row {wrong:?}", T::DTYPE);
        Ok(packed)
    }

    fn time_strings(&self) -> Result<Packed> {
        let mut offsets = self.array.device().zeros(&[self.host.len() + 1])?;
        let (packed, text) =
            self.time(|text| strings_into(&self.array, text, &mut offsets, None))?;
        let offsets = offsets.download()?;
        self.check_each("strings", |index, expected| {
            text.get(offsets[index] as usize..offsets[index + 1] as usize) == Some(expected)
        })?;
        Ok(Packed { moved: packed.moved + size_of_val(&offsets[..]), ..packed })
    }

    fn time_slots(&self, width: usize) -> Result<f64> {
        let (device, len) = (self.array.device(), self.host.len());
        let (mut text, mut lens) = (device.zeros(&[len * width])?, device.zeros(&[len])?);
        let ms = median_ms(device, RUNS, || slots_into(&self.array, width, &mut text, &mut lens))?;
        let (text, lens) = (text.download()?, lens.download()?);
        self.check_each("slots", |index, expected| {
            let slot = text[index * width..][..width].split_at_checked(lens[index].into());
            slot.is_some_and(|(found, rest)| {
                found == expected && rest.iter().all(|&byte| byte == 0)
            })
        })?;
        Ok(ms)
    }

    fn check_each(&self, work: &str, is_right: impl Fn(usize, &[u8]) -> bool + Sync) -> Result<()> {
        check(work, &self.host, |index, value| {
            let mut expected = Vec::with_capacity(32);
            value.print(&mut expected);
            is_right(index, &expected)
        })
    }
}
