//! Devices that are missing, mixed, dropped or shared.

use selp::prelude::*;
use selp::{ErrorKind, Pass, Result};
use selp_tests::{devices, is_alone};

use crate::{assert_computed, assert_fails};

const NO_BACK_END: &str = "build with `--features cuda`";

#[test]
fn with_no_visible_gpu_auto_takes_the_cpu() {
    if is_alone(&[("CUDA_VISIBLE_DEVICES", "")]) {
        let words = if cfg!(feature = "cuda") { "CUDA_VISIBLE_DEVICES" } else { NO_BACK_END };
        assert_fails(Device::gpu(0), ErrorKind::NoDevice, words);
        assert_eq!(Device::auto().unwrap(), Device::cpu());
        assert_eq!(Device::gpu_names().unwrap(), [""; 0]);
    }
}

#[test]
fn a_wrong_index_is_named() {
    for index in [99, usize::MAX] {
        let missing = format!("there is no GPU {index}: the driver sees ");
        let words = if cfg!(feature = "cuda") { &missing } else { NO_BACK_END };
        assert_fails(Device::gpu(index), ErrorKind::NoDevice, words);
    }
}

#[cfg(feature = "cuda")]
#[test]
fn arrays_of_two_devices_do_not_meet() -> Result<()> {
    if !is_alone(&[]) {
        return Ok(());
    }
    let gpu = Device::gpu(0)?;
    assert_eq!(gpu, Device::gpu(0)?);
    // SAFETY: the default stream always exists.
    let borrower = unsafe { selp::interop::device_on_stream(0, std::ptr::null_mut())? };
    for other in [Device::cpu(), borrower] {
        assert_ne!(gpu.to_string(), other.to_string());
        let (here, mut there) = (gpu.upload(&[1.0])?, other.upload(&[2.0])?);
        let (kind, both) = (ErrorKind::Argument, format!("together: {gpu}, and {other}"));
        let (sum, bins) = (&here + &there, Bins::even(2, 0..4)?);
        assert_fails(sum.eval(), kind, &both);
        assert_fails(sum.sum(), kind, &both);
        assert_fails(sum.histogram(&bins), kind, &both);
        assert_fails(selp::text::strings(&sum), kind, &both);
        assert_fails(selp::lookup(&there, &gpu.upload(&[0u8])?).eval(), kind, "two devices");
        assert_fails((&here + 1.0).eval_into(&mut there), kind, &both);
        assert_eq!(there.download()?, [2.0]);
    }
    assert_eq!(gpu.activity().launches, 0);
    crate::assert_works(&gpu);
    Ok(())
}

#[test]
fn an_array_outlives_its_device_handle_and_its_thread() {
    if is_alone(&[]) {
        let made = std::thread::spawn(|| Device::auto()?.upload(&[3.0f32]));
        let array = made.join().unwrap().unwrap();
        assert_eq!(array.device().is_gpu(), cfg!(feature = "cuda"));
        let squared = std::thread::spawn(move || (&array * &array).eval()).join().unwrap().unwrap();
        assert_computed(squared.device(), squared.download().unwrap(), vec![9.0]);
        // The last owner goes on a thread that has never used the device, which then opens again.
        std::thread::spawn(move || drop(squared)).join().unwrap();
        crate::assert_works(&Device::auto().unwrap());
    }
}

#[test]
fn sixteen_threads_share_a_device_and_its_arrays() {
    fn shareable<T: Send + Sync>(_: &T) {}
    if !is_alone(&[]) {
        return;
    }
    for device in devices() {
        let (x, bins) = (device.upload(&[1.0f32; 3000]).unwrap(), Bins::even(32, 0..32).unwrap());
        let doubled = &x * 2.0;
        shareable(&(device, &x, x.view(), &doubled, Pass::new(), doubled.eval()));
        let start = std::sync::Barrier::new(16);
        let work = |nth: u8| -> Result<()> {
            start.wait();
            for round in 0..4 {
                let own = device.upload(&[f32::from(nth + round); 3000])?;
                assert_eq!(own.get(&[2999])?, f32::from(nth + round));
                let (sums, sum) = (&doubled + &own, 2 + nth + round);
                assert_computed(device, sums.eval()?.download()?, vec![sum.into(); 3000]);
                assert_computed(device, sums.sum()?, 3000.0 * f64::from(sum));
                let counts = sums.histogram(&bins)?.download()?;
                assert_computed(device, counts.bins[usize::from(sum)], 3000);
                let text = selp::text::Csv::new().format(sums.cast::<u8>())?.download()?;
                assert_computed(device, text, format!("{sum}\n").repeat(3000).into_bytes());
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            for nth in 0..16 {
                scope.spawn(move || work(nth).unwrap());
            }
        });
    }
}
