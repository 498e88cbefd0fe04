//! `slopes PTX_FILE`: runs our kernels between two of selp's formulas, and checks them on the CPU.

use std::error::Error;

use selp::interop::{Argument, Grid, Kernel};
use selp::prelude::*;
use selp::scalar::Real;
use slope_kernels::slope;

const LEN: usize = 100_003;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: slopes PTX_FILE")?;
    let (ptx, device) = (std::fs::read_to_string(path)?, Device::gpu(0)?);
    check::<f32>(&device, &ptx, "slopes_f32")?;
    check::<f64>(&device, &ptx, "slopes_f64")
}

fn check<T: Real>(device: &Device, ptx: &str, name: &str) -> Result<(), Box<dyn Error>> {
    let wave: Vec<T> = (0..LEN).map(|index| T::from_f64((index as f64 * 0.37).sin())).collect();
    let signal = device.upload(&wave)?.abs().eval()?;

    let kernel = Kernel::load(device, ptx, name)?;
    let (mut slopes, len) = (device.zeros::<T>(&[LEN])?, LEN as u64);
    let arguments =
        [Argument::input(&signal), Argument::output(&mut slopes), Argument::value(&len)];
    // SAFETY: both arrays have `len` elements of the kernel's type.
    unsafe { kernel.launch(Grid::covering(LEN, 256), &arguments)? };
    let rising = slopes.gt(T::ZERO).count()?;

    let signal = signal.download()?;
    for (index, on_gpu) in slopes.download()?.into_iter().enumerate() {
        let (before, after) = (index.saturating_sub(1), (index + 1).min(LEN - 1));
        let on_cpu = slope(signal[before], signal[index], signal[after]);
        if on_gpu.to_bits() != on_cpu.to_bits() {
            return Err(format!("{name}[{index}] is {on_gpu:?}, and {on_cpu:?} on the CPU").into());
        }
    }
    println!("{name} on {device}: {rising} of {LEN} slopes rise, and all have the CPU's bits");
    Ok(())
}
