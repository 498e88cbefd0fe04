//! The heat equation on an insulated plate, one kernel a step.

use selp::Edge;
use selp::prelude::*;

const PLATE: [usize; 2] = [96, 128];

/// The temperatures some steps after a disc was heated.
fn cool(device: &Device) -> selp::Result<Array<f32>> {
    let (down, across) = (device.index(&PLATE, 0) - 30, device.index(&PLATE, 1) - 20);
    let is_heated = (&down * &down + &across * &across).lt(15 * 15);
    let mut now = select(is_heated, 100.0f32, 0.0).eval()?;
    let mut next = now.try_clone()?;
    for _ in 0..200 {
        // No heat leaves where the neighbour outside is the element itself.
        let near = |rows, columns| now.neighbor(&[rows, columns], Edge::Nearest);
        let laplacian = near(-1, 0) + near(1, 0) + near(0, -1) + near(0, 1) - 4.0 * &now;
        (&now + 0.2 * laplacian).eval_into(&mut next)?;
        std::mem::swap(&mut now, &mut next);
    }
    Ok(now)
}

fn main() -> selp::Result<()> {
    let device = Device::auto()?;
    let plate = cool(&device)?;
    let stats = plate.stats()?;
    println!("on {device}: at most {:?}, and {:.1} in all", stats.max(), stats.sum()?);

    // The disc has 697 elements, and their heat is kept.
    assert!((stats.sum()? - 69_700.0).abs() < 1.0 && stats.max() < Some(90.0));
    assert_eq!(plate.download()?, cool(&Device::cpu())?.download()?);
    Ok(())
}
