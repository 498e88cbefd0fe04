//! A program that uses cust directly.

use std::error::Error;
use std::ptr::null_mut;

use cust::memory::{AsyncCopyDestination, CopyDestination, DeviceBuffer};
use cust::stream::{Stream, StreamFlags};
use cust::sys::{self, CUresult::CUDA_SUCCESS};
use selp::interop;
use selp::prelude::*;

use crate::{LEN, assert_nothing_copied, doubled_ramp, ramp, stall};

#[test]
fn selp_works_on_custs_buffers_in_the_order_of_its_stream() -> Result<(), Box<dyn Error>> {
    let _context = cust::quick_init()?;
    let stream = Stream::new(StreamFlags::NON_BLOCKING, None)?;
    let source = DeviceBuffer::from_slice(&ramp())?;
    let mut input = DeviceBuffer::from_slice(&[0.0f32; LEN])?;
    let output = DeviceBuffer::from_slice(&[0.0f32; LEN])?;
    let mut result = DeviceBuffer::from_slice(&[0.0f32; LEN])?;
    let [from, to] = [&input, &output].map(|buffer| buffer.as_device_ptr().as_raw());

    // SAFETY: the stream and the buffers outlive the device, and only this stream uses them.
    unsafe {
        let device = interop::device_on_stream(0, stream.as_inner().cast())?;
        let double = || {
            let input = interop::view::<f32>(&device, from, &[LEN])?;
            (&input * 2.0).eval_into(interop::view_mut::<f32>(&device, to, &[LEN])?)
        };
        // The first call assembles the kernel, which may wait for the whole GPU.
        double()?;
        assert_eq!(sys::cuLaunchHostFunc(stream.as_inner(), Some(stall), null_mut()), CUDA_SUCCESS);
        input.async_copy_from(&*source, &stream)?;
        double()?;
        result.async_copy_from(&*output, &stream)?;
        assert_nothing_copied(&device);
    }

    // The device is gone. It has destroyed neither the stream nor the buffers.
    stream.synchronize()?;
    for buffer in [&result, &output] {
        let mut host = vec![0.0; LEN];
        buffer.copy_to(&mut host)?;
        assert_eq!(host, doubled_ramp());
    }
    Ok(())
}

#[test]
fn cust_works_on_selps_arrays_in_the_order_of_its_stream() -> Result<(), Box<dyn Error>> {
    let _context = cust::quick_init()?;
    let source = DeviceBuffer::from_slice(&ramp())?;
    cust::context::CurrentContext::synchronize()?;
    let device = Device::gpu(0)?;
    let mut array = device.zeros::<f32>(&[LEN])?;
    array.update(|array| array * 2.0)?;

    let (stream, address) = (interop::stream(&device)?.cast(), interop::address(&array)?);
    // SAFETY: both sides have `LEN` elements, and outlive the download, which waits for the copy.
    unsafe {
        assert_eq!(sys::cuLaunchHostFunc(stream, Some(stall), null_mut()), CUDA_SUCCESS);
        let from = source.as_device_ptr().as_raw();
        assert_eq!(sys::cuMemcpyDtoDAsync_v2(address, from, 4 * LEN, stream), CUDA_SUCCESS);
    }
    array.update(|array| array * 2.0)?;
    assert_eq!(array.download()?, doubled_ramp());
    Ok(())
}
