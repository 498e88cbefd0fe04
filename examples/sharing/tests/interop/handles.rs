//! Which raw handles selp takes, and which it refuses.

use std::error::Error;
use std::ptr::{null_mut, without_provenance_mut};

use cudarc::driver::CudaContext;
use selp::prelude::*;
use selp::{ErrorKind, interop};

#[test]
fn a_view_covers_exactly_the_memory_that_it_was_given() -> selp::Result<()> {
    let device = Device::gpu(0)?;
    let array = device.upload(&[1u16, 2, 3, 4, 5, 6, 7])?;
    let second = interop::address(&array.slice(1..)?)?;
    assert_eq!(second, interop::address(&array)? + 2);
    // SAFETY: the array has these four elements, and is not used until the view has gone.
    unsafe { interop::view_mut::<u16>(&device, second, &[2, 2])? }.update(|x| x.max(4))?;
    assert_eq!(array.download()?, [1, 4, 4, 4, 5, 6, 7]);
    // SAFETY: an empty view reads nothing.
    assert!(unsafe { interop::view::<u16>(&device, 0, &[0, 3])? }.download()?.is_empty());
    Ok(())
}

#[test]
fn wrong_addresses_are_refused() -> selp::Result<()> {
    let device = Device::gpu(0)?;
    let array = device.zeros::<f32>(&[4])?;
    let address = interop::address(&array)?;
    let refusal = |device: &Device, address, shape: &[usize]| {
        // SAFETY: no view is made.
        unsafe { interop::view::<f32>(device, address, shape) }.unwrap_err().to_string()
    };
    assert!(refusal(&device, address + 2, &[1]).contains("not aligned"));
    assert!(refusal(&device, 0, &[1]).contains("can reach"));
    assert!(refusal(&device, address, &[1 << 50]).contains("can reach"));
    assert!(refusal(&device, address, &[usize::MAX, 2]).contains("no memory"));
    assert!(refusal(&Device::cpu(), address, &[1]).contains("needs a GPU"));
    assert!(interop::address(&Device::cpu().upload(&[1u8])?).is_err());
    assert!(interop::stream(&Device::cpu()).is_err());
    assert_eq!(array.download()?, [0.0; 4]);
    Ok(())
}

#[test]
fn the_legacy_default_stream_can_be_borrowed_but_not_the_per_thread_one() -> selp::Result<()> {
    // SAFETY: default streams always exist.
    let [legacy, per_thread] = [null_mut(), without_provenance_mut(2)]
        .map(|stream| unsafe { interop::device_on_stream(0, stream) });
    assert_eq!(per_thread.unwrap_err().kind(), ErrorKind::Argument);

    let legacy = legacy?;
    assert!(interop::stream(&legacy)?.is_null());
    let array = legacy.upload(&[1.0f32, 2.0])?;
    assert_eq!((&array + 1.0).eval()?.download()?, [2.0, 3.0]);
    // Two streams have no order between them, so their arrays must not meet.
    assert!((&array + &Device::gpu(0)?.upload(&[1.0f32, 2.0])?).eval().is_err());
    Ok(())
}

#[test]
fn a_stream_of_another_context_is_refused() -> Result<(), Box<dyn Error>> {
    let stream = CudaContext::new_non_primary(0, 0)?.new_stream()?;
    // SAFETY: the stream is alive.
    let refusal = unsafe { interop::device_on_stream(0, stream.cu_stream().cast()) }.unwrap_err();
    assert!(refusal.to_string().contains("primary context"), "{refusal}");
    Ok(())
}
