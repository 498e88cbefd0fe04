//! A program that uses cudarc, whose streams are non-blocking.

use std::error::Error;
use std::ptr::null_mut;

use cudarc::driver::result::stream::launch_host_function;
use cudarc::driver::{CudaContext, DevicePtr, DevicePtrMut, result, sys};
use selp::interop;
use selp::prelude::*;

use crate::{LEN, assert_nothing_copied, doubled_ramp, ramp, stall};

#[test]
fn selp_works_on_cudarcs_slices_in_the_order_of_its_stream() -> Result<(), Box<dyn Error>> {
    let stream = CudaContext::new(0)?.new_stream()?;
    let mut flags = 0;
    // SAFETY: the stream is alive, and the driver writes one integer.
    unsafe { sys::cuStreamGetFlags(stream.cu_stream(), &mut flags) }.result()?;
    assert_eq!(flags, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32);

    let source = stream.clone_htod(&ramp())?;
    let mut values = stream.alloc_zeros::<f32>(LEN)?;
    // SAFETY: the stream outlives the device.
    let device = unsafe { interop::device_on_stream(0, stream.cu_stream().cast())? };
    let double = |values: &mut cudarc::driver::CudaSlice<f32>| {
        // The guard tells cudarc of the write when it is dropped, so it outlives the formula.
        let (address, _guard) = values.device_ptr_mut(&stream);
        // SAFETY: the slice is borrowed, and only this stream uses it.
        unsafe { interop::view_mut::<f32>(&device, address, &[LEN])? }.update(|x| x * 2.0)
    };
    // The first call assembles the kernel, which may wait for the whole GPU.
    double(&mut values)?;
    // SAFETY: the function ignores its argument.
    unsafe { launch_host_function(stream.cu_stream(), stall, null_mut())? };
    stream.memcpy_dtod(&source, &mut values)?;
    double(&mut values)?;
    assert_eq!(stream.clone_dtoh(&values)?, doubled_ramp());
    assert_nothing_copied(&device);

    // selp's own arrays and sinks follow that stream too.
    let (address, guard) = values.device_ptr(&stream);
    // SAFETY: the slice is borrowed, and only this stream uses it.
    let halves = (&unsafe { interop::view::<f32>(&device, address, &[LEN])? } * 0.5).eval()?;
    assert_eq!(halves.le(100.0).count()?, 100);
    drop((guard, halves, device));
    assert_eq!(stream.clone_dtoh(&values)?, doubled_ramp());
    Ok(())
}

#[test]
fn cudarc_reads_selps_arrays_in_the_order_of_its_stream() -> Result<(), Box<dyn Error>> {
    let own_stream = CudaContext::new(0)?.new_stream()?;
    let mut copy = own_stream.alloc_zeros::<f32>(LEN)?;
    own_stream.synchronize()?;
    let device = Device::gpu(0)?;
    let (source, mut array) = (device.upload(&ramp())?, device.zeros::<f32>(&[LEN])?);
    (&source * 0.0).eval_into(&mut array)?;

    let stream = interop::stream(&device)?.cast();
    // SAFETY: the function ignores its argument.
    unsafe { launch_host_function(stream, stall, null_mut())? };
    (&source * 2.0).eval_into(&mut array)?;
    let (to, from) = (copy.device_ptr_mut(&own_stream).0, interop::address(&array)?);
    // SAFETY: both sides have `LEN` elements, and the copy ends before either is used again.
    unsafe {
        result::memcpy_dtod_async(to, from, 4 * LEN, stream)?;
        result::stream::synchronize(stream)?;
    }
    assert_eq!(own_stream.clone_dtoh(&copy)?, doubled_ramp());
    Ok(())
}
