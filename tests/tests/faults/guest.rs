//! selp in another program's process: that program's contexts, streams and graphs.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::LazyLock;

use libloading::Library;
use selp::histogram::Histogram;
use selp::prelude::*;
use selp::stream::HostBuffer;
use selp::{Bindings, ErrorKind, Program, Result, interop};
use selp_tests::is_alone;

use crate::{assert_computed, assert_fails};

type Handle = *mut c_void;

// SAFETY: the driver's initialisers have no preconditions.
static DRIVER: LazyLock<Library> =
    LazyLock::new(|| unsafe { Library::new("libcuda.so.1").unwrap() });

/// Calls the driver as the host program would, apart from selp.
macro_rules! driver {
    ($name:ident($($argument:expr => $type:ty),*)) => {{
        // SAFETY: each use gives the function's own signature, and live handles.
        let code = unsafe {
            let function = DRIVER.get::<unsafe extern "C" fn($($type),*) -> u32>(stringify!($name));
            function.unwrap()($($argument),*)
        };
        assert_eq!(code, 0, stringify!($name));
    }};
}

fn current_context() -> Handle {
    let mut context = null_mut();
    driver!(cuCtxGetCurrent(&mut context => &mut Handle));
    context
}

/// The graph of what `work` queues, as a function that launches it.
fn captured(gpu: &Device, work: impl FnOnce() -> Result<()>) -> Result<Box<dyn Fn()>> {
    let (stream, mut graph, mut executable) = (interop::stream(gpu)?, null_mut(), null_mut());
    driver!(cuStreamBeginCapture_v2(stream => Handle, 0 => u32));
    work()?;
    driver!(cuStreamEndCapture(stream => Handle, &mut graph => &mut Handle));
    driver!(cuGraphInstantiateWithFlags(&mut executable => &mut Handle, graph => Handle, 0 => u64));
    Ok(Box::new(move || driver!(cuGraphLaunch(executable => Handle, stream => Handle))))
}

fn on_default_stream() -> Result<Device> {
    // SAFETY: the default stream always exists.
    unsafe { interop::device_on_stream(0, null_mut()) }
}

#[test]
fn calls_make_the_primary_context_current_and_drops_change_nothing() -> Result<()> {
    if !is_alone(&[]) {
        return Ok(());
    }
    let gpu = Device::gpu(0)?;
    let (primary, mut own) = (current_context(), null_mut());
    driver!(cuCtxCreate_v2(&mut own => &mut Handle, 0 => u32, 0 => i32));
    let x = gpu.upload(&[1.0f32, 2.0])?;
    assert_eq!(current_context(), primary);

    driver!(cuCtxSetCurrent(own => Handle));
    let held = interop::keeping_context(|| -> Result<_> {
        assert_computed(&gpu, x.sum()?, 3.0);
        Ok((x.histogram(&Bins::with_edges([0, 1, 5])?)?, HostBuffer::<u8>::zeros(&gpu, 9)?))
    })?;
    assert_eq!(current_context(), own);
    drop((held, x, gpu));
    assert_eq!(current_context(), own);
    Ok(())
}

#[test]
fn devices_on_one_gpu_share_their_kernels_and_their_pool() -> Result<()> {
    if !is_alone(&[]) {
        return Ok(());
    }
    let (own, borrowed) = (Device::gpu(0)?, on_default_stream()?);
    let mut free = Vec::new();
    for gpu in [&own, &borrowed] {
        gpu.zeros::<f32>(&[1 << 26])?.update(|x| x + 1.0)?;
        free.push(crate::free_memory(gpu));
    }
    assert_eq!([&own, &borrowed].map(|gpu| gpu.activity().kernels_assembled), [1, 0]);
    assert!(free[0].abs_diff(free[1]) < 1 << 26, "{free:?}");

    drop(own);
    let mut x = borrowed.zeros::<f32>(&[1 << 26])?;
    x.update(|x| x + 1.0)?;
    assert_computed(&borrowed, x.get(&[7])?, 1.0);
    assert_eq!(borrowed.activity().kernels_assembled, 0);
    Ok(())
}

#[test]
fn a_graph_replays_calls_even_after_their_kernels_have_left_the_cache() -> Result<()> {
    if !is_alone(&[]) {
        return Ok(());
    }
    let gpu = Device::gpu(0)?;
    let mut x = gpu.zeros::<f32>(&[1000])?;
    let mut histogram = Histogram::new(&gpu, &Bins::even(8, 0..8)?)?;
    let mut step = || x.update(|x| x + 1.0).and_then(|()| histogram.add(&x));
    step()?;
    let replay = captured(&gpu, step)?;

    let bits = gpu.zeros::<u16>(&[1])?;
    for nth in 0..260 {
        let program = Program::parse(&format!("x | {nth}"))?;
        program.bind(&Bindings::new().input("x", &bits))?.last().expr().eval()?;
    }
    (0..3).for_each(|_| replay());
    assert_computed(&gpu, x.get(&[999])?, 4.0);
    assert_computed(&gpu, histogram.download()?.bins, vec![0, 1000, 1000, 1000, 1000, 0, 0, 0]);
    Ok(())
}

#[test]
fn what_a_graph_cannot_hold_says_why_and_spoils_nothing() -> Result<()> {
    if !is_alone(&[]) {
        return Ok(());
    }
    let (gpu, other) = (Device::gpu(0)?, on_default_stream()?);
    let (mut x, spare) = (gpu.upload(&[1.0f32])?, gpu.zeros::<u8>(&[99])?);
    let (pinned, elsewhere) = (HostBuffer::<u8>::zeros(&gpu, 9)?, other.upload(&[1.0f32])?);
    x.update(|x| x + 1.0)?;
    x.sum().and(elsewhere.sum())?;
    let replay = captured(&gpu, || {
        let kind = ErrorKind::Argument;
        assert_fails(x.update(|x| x.exp()), kind, "run it once before the capture");
        assert_fails((&x + 1.0).eval(), kind, "allocates GPU memory");
        assert_fails(x.download(), kind, "waits for a copy to the host");
        assert_fails(x.view_mut().copy_from(&[0.0]), kind, "waits for a copy from the host");
        assert_fails(x.sum(), kind, "a CUDA graph is being captured");
        assert_fails(gpu.synchronize(), kind, "waits for the GPU");
        drop((spare, pinned, elsewhere, other));
        x.update(|x| x + 1.0)
    })?;
    replay();
    assert_computed(&gpu, x.download()?, vec![3.0]);
    Ok(())
}
