//! The red, green and blue histograms of a region of an RGBA image, in one kernel.

use selp::histogram::{Histogram, Samples};
use selp::prelude::*;

fn main() -> selp::Result<()> {
    let device = Device::auto()?;
    // Red grows to the right, and green downwards.
    let pixels: Vec<[u8; 4]> =
        (0..=255).flat_map(|y| (0..=255).map(move |x| [x, y, 200, 255])).collect();
    let image = device.upload(pixels.as_flattened())?.reshape(&[256, 256, 4])?;

    let bins = Bins::even(4, 0..256)?;
    let all_but_alpha = [Some(&bins), Some(&bins), Some(&bins), None];
    let mut histogram = Histogram::interleaved(&device, &all_but_alpha)?;
    histogram.add(Samples::new(&image).window(0..10, 60..70)?)?;

    let channels = histogram.download_channels()?;
    let expected = [("red", [40, 60, 0, 0]), ("green", [100, 0, 0, 0]), ("blue", [0, 0, 0, 100])];
    for (counts, (name, expected)) in channels.iter().zip(expected) {
        println!("{name}: {:?}", counts.bins);
        assert_eq!(counts.bins, expected);
    }
    Ok(())
}
