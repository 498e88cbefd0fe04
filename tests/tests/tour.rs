//! Every kernel on small inputs, the GPU against the CPU. These are what the sanitizers run.

#![cfg(feature = "cuda")]

use selp::{Device, Result};
use selp_tests::tour::{self, Found};
use selp_tests::{for_each_stop, gpu};

fn compare(job: fn(&Device, &mut Found) -> Result<()>) -> Result<()> {
    let (mut found, mut expected) = (Found::default(), Found::default());
    job(gpu(), &mut found)?;
    job(&Device::cpu(), &mut expected)?;
    for (nth, (found, expected)) in found.exact.iter().zip(&expected.exact).enumerate() {
        assert!(found == expected, "result {nth} is {found:.200}, not {expected:.200}");
    }
    for (found, expected) in found.near.iter().zip(&expected.near) {
        let largest = expected.iter().fold(0.0, |largest, sum| sum.abs().max(largest));
        for (found, expected) in found.iter().zip(expected) {
            assert!((found - expected).abs() <= 1e-4 * largest, "{found}, not {expected}");
        }
    }
    Ok(())
}

macro_rules! tests {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            compare(tour::$name)
        }
    )*};
}
for_each_stop!(tests);
