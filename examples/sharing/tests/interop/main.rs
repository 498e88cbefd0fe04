//! selp beside other CUDA code. These tests need a GPU.
//!
//! To show a race, each test of order stalls a stream and queues a copy behind the stall. Work on
//! any other stream would overtake that copy, and read the zeros from before it.

mod handles;
mod kernels;
mod with_cudarc;
mod with_cust;
mod without_toolkit;

use std::ffi::c_void;
use std::time::Duration;

use selp::Device;

const LEN: usize = 10_007;

/// A host function that holds its stream up.
extern "C" fn stall(_: *mut c_void) {
    std::thread::sleep(Duration::from_millis(200));
}

fn ramp() -> Vec<f32> {
    (1..=LEN).map(|index| index as f32).collect()
}

fn doubled_ramp() -> Vec<f32> {
    (1..=LEN).map(|index| (2 * index) as f32).collect()
}

/// The device launched kernels, but neither allocated nor moved a byte.
fn assert_nothing_copied(device: &Device) {
    let activity = device.activity();
    assert!(activity.launches > 0);
    assert_eq!((activity.bytes_allocated, activity.bytes_transferred), (0, 0));
}
