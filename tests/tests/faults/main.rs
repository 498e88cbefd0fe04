//! What goes wrong, what it looks like, and what still works after it.
//!
//! Each test that opens a GPU has a process of its own, as some fill the card, measure it or spoil
//! it. They also run against the stand-in driver, where no result of a kernel is compared.

mod devices;
#[cfg(target_os = "linux")]
mod endurance;
#[cfg(unix)]
mod fork;
#[cfg(feature = "cuda")]
mod guest;
#[cfg(feature = "cuda")]
mod launches;
mod memory;

use std::fmt::Debug;

use selp::prelude::*;
use selp::{ErrorKind, Result};

/// Compares what a kernel computed, unless the device is the stand-in, which runs none.
#[track_caller]
fn assert_computed<T: PartialEq + Debug>(device: &Device, found: T, expected: T) {
    if !device.to_string().contains("stand-in") {
        assert_eq!(found, expected, "on {device}");
    }
}

/// Allocates, copies, assembles and launches.
#[track_caller]
fn assert_works(device: &Device) {
    let x = device.upload(&[1.0f32, 2.0, 4.0]).unwrap();
    assert_computed(device, (&x * &x).sum().unwrap(), 21.0);
    assert_eq!(x.download().unwrap(), [1.0, 2.0, 4.0]);
}

#[track_caller]
fn assert_fails<T: Debug>(outcome: Result<T>, kind: ErrorKind, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

/// The free memory of the whole card, by the driver's own count, once all work is done.
#[cfg(feature = "cuda")]
fn free_memory(gpu: &Device) -> usize {
    unsafe extern "C" {
        fn cuMemGetInfo_v2(free: &mut usize, total: &mut usize) -> u32;
    }
    // This also makes the context current.
    gpu.synchronize().unwrap();
    let mut free = 0;
    // SAFETY: the driver writes two sizes.
    assert_eq!(unsafe { cuMemGetInfo_v2(&mut free, &mut 0) }, 0);
    free
}
