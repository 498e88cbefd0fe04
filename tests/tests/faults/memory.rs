//! Memory that runs out.

use selp::ErrorKind::OutOfMemory;
use selp::prelude::*;
use selp::stream::HostBuffer;
use selp_tests::{devices, is_alone};

use crate::{assert_fails, assert_works};

/// Takes arrays, of each size in turn, until the device refuses one.
fn fill(device: &Device, sizes: &[usize], words: &str) -> Vec<Array<u8>> {
    let mut arrays = Vec::with_capacity(1 << 12);
    for &bytes in sizes {
        let refusal = loop {
            match device.zeros(&[bytes]) {
                Ok(array) => arrays.push(array),
                refusal => break refusal,
            }
        };
        assert_fails(refusal, OutOfMemory, words);
    }
    arrays
}

#[test]
fn an_array_that_no_device_could_hold_is_refused() {
    if !is_alone(&[]) {
        return;
    }
    for device in devices() {
        let words = if device.is_gpu() { "MiB are free" } else { "the host cannot allocate" };
        assert_fails(device.zeros::<f32>(&[1 << 58]), OutOfMemory, words);
        assert_fails(device.zeros::<f32>(&[usize::MAX, 2]), OutOfMemory, "no memory can hold");
        assert_fails(HostBuffer::<f32>::zeros(device, usize::MAX), OutOfMemory, "no memory");
        assert_works(device);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_cpu_works_after_its_memory_ran_out() {
    if !is_alone(&[]) {
        return;
    }
    let limit = libc::rlimit { rlim_cur: 16 << 30, rlim_max: 16 << 30 };
    // SAFETY: this reads the limit, and no other test is in this process.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
    let arrays = fill(&Device::cpu(), &[256 << 20], "the host cannot allocate 268435456 bytes");
    assert_fails(arrays[0].cast::<u16>().eval(), OutOfMemory, "536870912 bytes");
    assert_fails(arrays[0].download().map(drop), OutOfMemory, "the host has no room");
    drop(arrays);
    assert_works(&Device::cpu());
}

#[cfg(feature = "cuda")]
#[test]
fn a_gpu_works_after_its_memory_ran_out_huge() -> selp::Result<()> {
    if !is_alone(&[]) {
        return Ok(());
    }
    let gpu = Device::gpu(0)?;
    let (kept, free) = (gpu.upload(&[5u8, 6])?, crate::free_memory(&gpu));
    let arrays = fill(&gpu, &[1 << 30, 32 << 20, 1 << 20], "GPU memory");
    assert_fails(arrays[0].cast::<u16>().eval(), OutOfMemory, "2048 MiB are needed");
    assert_eq!(kept.download()?, [5, 6]);

    // The frees are only queued, and a new kernel needs some of that memory.
    drop(arrays);
    assert_works(&gpu);
    // One array can have what many had.
    assert_eq!(gpu.zeros::<u8>(&[free / 10 * 9])?.get(&[free / 2])?, 0);
    Ok(())
}
