//! A rule with conditions in it, as one kernel: written in Rust, and then read from text.

use selp::prelude::*;
use selp::{Bindings, Program};

fn main() -> selp::Result<()> {
    let device = Device::auto()?;
    // Water, a sparse crop, and a closed canopy.
    let ndvi = device.upload(&[-0.2f32, 0.5, 0.8])?;
    let lai = device.upload(&[0.0f32, 1.0, 4.0])?;

    let rule = select(ndvi.lt(0.0) | lai.gt(2.99), 0.98, 0.97 + 0.0033 * &lai);
    let emissivity = rule.eval()?.download()?;
    println!("{emissivity:?}, on {device}");
    assert_eq!(emissivity, [0.98, 0.97 + 0.0033, 0.98]);

    let program = Program::parse("ndvi < 0 || lai > 2.99 ? 0.98 : 0.97 + 0.0033 * lai")?;
    let layers = program.bind(&Bindings::new().input("ndvi", &ndvi).input("lai", &lai))?;
    assert_eq!(layers.last().expr().into_typed::<f32>()?.eval()?.download()?, emissivity);
    Ok(())
}
