//! The time of the emissivity rule from Rust. speed.cu takes it from C, in the same way.

use std::time::Instant;

use selp::prelude::*;

/// The median of 9 batches of calls, each waited for.
fn report(gpu: &Device, len: usize, calls: u32) -> selp::Result<()> {
    let (ndvi, lai) = (gpu.upload(&vec![0.5f32; len])?, gpu.upload(&vec![1.0f32; len])?);
    let (mut enb, mut times) = (gpu.zeros(&[len])?, Vec::new());
    for _ in 0..9 {
        let start = Instant::now();
        for _ in 0..calls {
            select(ndvi.lt(0.0) | lai.gt(2.99), 0.98, 0.97 + 0.0033 * &lai).eval_into(&mut enb)?;
        }
        gpu.synchronize()?;
        times.push(start.elapsed());
    }
    assert_eq!(enb.eq(0.97 + 0.0033).count()?, len as u64);
    times.sort();
    let microseconds = times[4].as_secs_f64() * 1e6 / f64::from(calls);
    println!("from Rust, {len} values: {microseconds:.2} us a call");
    Ok(())
}

fn main() -> selp::Result<()> {
    let gpu = Device::gpu(0)?;
    report(&gpu, 1000, 10_000)?;
    report(&gpu, 1 << 28, 10)
}
