//! Long runs, in which memory must stay flat.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use selp::Result;
use selp::prelude::*;
use selp_tests::{devices, is_alone};

use crate::assert_computed;

static HEAP_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: each call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        HEAP_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's contract.
        unsafe { System.dealloc(start, layout) }
    }
}

/// What is measured, and the bytes by which it may grow. Rust's heap is counted exactly. The other
/// two move in steps of the driver's choosing.
const GAUGES: [(&str, i64); 3] =
    [("the heap", 256 << 10), ("the process", 64 << 20), ("the GPU", 32 << 20)];

fn read_gauges(device: &Device) -> [i64; 3] {
    let free = match device.is_gpu() {
        #[cfg(feature = "cuda")]
        true => crate::free_memory(device),
        _ => 0,
    };
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kibibytes = status.split("VmRSS:").nth(1).and_then(|rest| rest.split_whitespace().next());
    let resident = kibibytes.unwrap().parse::<i64>().unwrap() << 10;
    [HEAP_BYTES.load(Relaxed) as i64, resident, -(free as i64)]
}

/// Runs `count` calls. The first tenth fills the caches, and the rest must take no more memory.
fn assert_flat(device: &Device, count: usize, run: impl Fn(Range<usize>) -> Result<()>) {
    run(0..count / 10).unwrap();
    let before = read_gauges(device);
    run(count / 10..count).unwrap();
    let after = read_gauges(device);
    for (nth, (gauge, allowed)) in GAUGES.into_iter().enumerate() {
        let grown = after[nth] - before[nth];
        println!("{device}: {gauge} grew by {grown} bytes");
        assert!(grown <= allowed, "{gauge} leaks");
    }
}

#[test]
fn memory_is_flat_over_100_000_calls_huge() -> Result<()> {
    if !is_alone(&[]) {
        return Ok(());
    }
    for device in devices() {
        // An array that leaked would pass what the gauges allow several times over.
        let (wide, bins) = (device.zeros::<f64>(&[1024])?, Bins::with_edges([0, 1, 5])?);
        let x = wide.slice(..8)?;
        let call = |nth: usize| -> Result<()> {
            let (scalar, value) = (nth as f64, &x + nth as f64);
            match nth % 10 {
                0 => assert_computed(device, value.sum()?, 8.0 * scalar),
                1 => assert_computed(device, x.histogram(&bins)?.download()?.bins[0], 8),
                2 => assert_computed(device, selp::text::Csv::new().format(&x)?.len(), 32),
                3 => assert_computed(device, device.time(|| value.ge(0.0).count())?.0?, 8),
                4 | 5 => assert_computed(device, value.eval()?.get(&[7])?, scalar),
                6 => assert_eq!(device.upload(&[scalar])?.download()?, [scalar]),
                _ => assert_eq!(device.zeros::<f64>(wide.shape())?.get(&[1023])?, 0.0),
            }
            Ok(())
        };
        assert_flat(device, 100_000, |mut calls| calls.try_for_each(call));
    }
    Ok(())
}

/// A GPU takes some milliseconds to assemble each, so they come from several threads, which also
/// has kernels leave the cache while others are launched.
#[test]
fn memory_is_flat_over_10_000_formulas_huge() -> Result<()> {
    if !is_alone(&[("CUDA_CACHE_DISABLE", "1")]) {
        return Ok(());
    }
    for device in devices() {
        let (x, y) = (device.upload(&[1.0f32])?, device.upload(&[3.0f32])?);
        let formula = |nth: usize| -> Result<()> {
            let (mut value, mut expected) = (x.expr(), 1.0f32);
            for digit in (0..7).map(|place| nth >> (2 * place) & 3) {
                (value, expected) = match digit {
                    0 => (value + &y, expected + 3.0),
                    1 => (value - &y, expected - 3.0),
                    2 => (&y - value, 3.0 - expected),
                    _ => (value * &y, expected * 3.0),
                };
            }
            assert_computed(device, value.eval()?.get(&[0])?, expected);
            Ok(())
        };
        assert_flat(device, 10_000, |formulas| formulas.into_par_iter().try_for_each(formula));
        let assembled = if device.is_gpu() { 10_000 } else { 0 };
        assert_eq!(device.activity().kernels_assembled, assembled);
    }
    Ok(())
}
