//! Launches that the driver refuses, and kernels that fault.

use selp::interop::{Grid, Kernel};
use selp::prelude::*;
use selp::stream::{HostBuffer, Stream};
use selp::{ErrorKind, Result};
use selp_tests::is_alone;

use crate::{assert_fails, assert_works};

/// A kernel for blocks of up to 32 threads.
fn ptx(version: &str, code: &str) -> String {
    format!(
        ".version {version}\n.target sm_75\n.address_size 64\n\
         .visible .entry test()\n.maxntid 32, 1, 1\n{{\n{code}\nret;\n}}\n"
    )
}

#[test]
fn a_refused_launch_is_reported_once_and_does_no_harm() -> Result<()> {
    if !is_alone(&[]) {
        return Ok(());
    }
    let gpu = Device::gpu(0)?;
    // As a C string, which is how some compilers give it.
    let kernel = Kernel::load(&gpu, &(ptx("7.8", "") + "\0"), "test")?;
    // SAFETY: the kernel does nothing.
    let launch = |threads| unsafe { kernel.launch(Grid::new(1, threads), &[]) };
    assert_fails(launch(64), ErrorKind::Driver, "cannot launch a kernel");
    gpu.synchronize()?;
    launch(32)?;
    assert_eq!(gpu.activity().launches, 1);
    assert_works(&gpu);
    Ok(())
}

#[test]
fn ptx_that_is_newer_than_the_driver_is_refused() -> Result<()> {
    if !is_alone(&[]) {
        return Ok(());
    }
    let gpu = Device::gpu(0)?;
    let refusal = Kernel::load(&gpu, &ptx("99.0", ""), "test");
    assert_fails(refusal, ErrorKind::Driver, "too old for this PTX");
    assert_works(&gpu);
    Ok(())
}

#[test]
fn a_kernel_that_faults_loses_the_gpu_and_no_drop_panics() -> Result<()> {
    if !is_alone(&[]) {
        return Ok(());
    }
    let gpu = Device::gpu(0)?;
    assert_works(&gpu);
    let (x, pinned) = (gpu.upload(&[1.0f32; 100])?, HostBuffer::<f32>::zeros(&gpu, 100)?);
    let histogram = x.histogram(&Bins::with_edges([0, 1, 5])?)?;
    let kernel = Kernel::load(&gpu, &ptx("7.8", "trap;"), "test")?;
    // SAFETY: the kernel touches no memory.
    unsafe { kernel.launch(Grid::new(1, 32), &[])? };

    let assert_lost = |outcome| assert_fails(outcome, ErrorKind::DeviceLost, "restart the process");
    assert_lost(gpu.synchronize());
    assert_lost(x.download().map(drop));
    assert_lost(x.sum().map(drop));
    assert_lost(histogram.download().map(drop));
    assert_lost(gpu.upload(&[1u8]).map(drop));
    assert_lost(gpu.time(|| ()).map(drop));
    assert_lost(Stream::new(&gpu, 100).input(&pinned).run(|_| Ok(())));
    drop((gpu, x, pinned, histogram, kernel));
    assert_works(&Device::cpu());
    Ok(())
}
