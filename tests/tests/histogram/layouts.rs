//! Lengths, offsets, channels, regions, conditions and pairs.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use selp::Result;
use selp::histogram::{Bins, Histogram, Histogram2d, Histograms, Region, Samples};
use selp::prelude::*;
use selp_tests::{LENGTHS, Sample, devices, samples};

use crate::oracle::{assert_counts, count_reals, real, slot};

/// More than a chunk on the CPU, and than two tiles on the GPU.
const LONG: usize = 70_001;

fn lengths_and_offsets<T: Sample>() -> Result<()> {
    let (all, bins) = (samples::<T>(LONG + 20, 1), Bins::even(37, -3..=200)?);
    for device in devices() {
        let array = device.upload(&all)?;
        for (nth, &len) in LENGTHS.iter().chain(&[16_384, 32_768, LONG]).enumerate() {
            let range = nth % 19..nth % 19 + len;
            let counts = array.slice(range.clone())?.histogram(&bins)?.download()?;
            let expected = count_reals(all[range.clone()].iter().copied(), &bins);
            assert_counts(&counts, &expected, (&array, range));
        }
    }
    Ok(())
}

#[test]
fn every_length_and_offset() -> Result<()> {
    lengths_and_offsets::<u8>()?;
    lengths_and_offsets::<i16>()?;
    lengths_and_offsets::<f64>()
}

/// Draws channels, a region, a condition and nodata, in every mix.
fn pixels<T: Sample>(choices: &[Bins], seed: u64) -> Result<()> {
    let (all, keeps) = (samples::<T>(LONG, seed), samples::<bool>(LONG, seed + 1));
    let mut random = SmallRng::seed_from_u64(seed);
    for case in 0..16 {
        let (channels, has_region, is_masked) = (case % 4 + 1, case & 4 != 0, case & 8 != 0);
        let mut bins: Vec<_> =
            (0..channels).map(|_| choices.get(random.random_range(0..=choices.len()))).collect();
        bins[random.random_range(0..channels)].get_or_insert(&choices[0]);
        let offset = random.random_range(0..3);
        let len = (LONG - offset) / channels * channels;
        let mut region = Region { start: 0, width: len, rows: 1, stride: len };
        if has_region {
            let width = channels * random.random_range(1..150);
            let (stride, rows) = (width + random.random_range(0..20), random.random_range(1..100));
            // It ends with the array, where a careless load would pass it.
            region = Region { start: len - (rows - 1) * stride - width, width, rows, stride };
        }
        let nodata = all[7];

        for device in devices() {
            let (array, mask) = (device.upload(&all)?, device.upload(&keeps)?);
            let (view, mask) = (array.slice(offset..offset + len)?, mask.slice(..len)?);
            let chosen = match is_masked {
                true => Samples::new(view.with_nodata(nodata)).filter(&mask),
                false => Samples::new(&view),
            };
            let mut histogram = Histogram::interleaved(device, &bins)?;
            histogram.add(if has_region { chosen.region(region) } else { chosen })?;

            let active = bins.iter().enumerate().filter_map(|(nth, bins)| Some((nth, (*bins)?)));
            let found = histogram.download_channels()?;
            assert_eq!(found.len(), active.clone().count());
            for (counts, (channel, bins)) in found.iter().zip(active) {
                let starts = (0..region.rows).map(|row| region.start + row * region.stride);
                let indices =
                    starts.flat_map(|at| (at + channel..at + region.width).step_by(channels));
                let kept = indices.filter(|&at| !is_masked || keeps[at]).map(|at| all[offset + at]);
                let (missing, present): (Vec<_>, Vec<_>) =
                    kept.partition(|&x| is_masked && x == nodata);
                let mut expected = count_reals(present, bins);
                *expected.last_mut().unwrap() += missing.len() as u64;
                assert_counts(counts, &expected, (T::DTYPE, case, channel, region, &histogram));
            }
        }
    }
    Ok(())
}

#[test]
fn channels_regions_and_conditions() -> Result<()> {
    let choices =
        [Bins::even(256, 0..256)?, Bins::even(5, -2.5..=7.5)?, Bins::with_edges([-1, 0, 3, 9])?];
    pixels::<u8>(&choices, 1)?;
    pixels::<i16>(&choices, 2)?;
    pixels::<f32>(&choices, 3)
}

#[test]
fn a_window_counts_its_pixels_and_no_others() -> Result<()> {
    let (all, bins) = (samples::<u8>(9 * 7 * 3, 1), Bins::even(256, 0..256)?);
    for device in devices() {
        let image = device.upload(&all)?.reshape(&[9, 7, 3])?;
        for (rows, columns) in
            [(0..9, 0..7), (2..5, 1..6), (8..9, 6..7), (9..9, 0..7), (1..4, 7..7)]
        {
            let window = Samples::new(&image).window(rows.clone(), columns.clone())?;
            let is_inside =
                |at: &usize| rows.contains(&(at / 21)) && columns.contains(&(at / 3 % 7));
            let expected = count_reals((0..all.len()).filter(is_inside).map(|at| all[at]), &bins);
            assert_counts(&window.histogram(&bins)?.download()?, &expected, (&rows, &columns));
        }
        let outside = Samples::new(&image).window(.., 0..8).unwrap_err();
        assert!(outside.to_string().contains("0..8 is not inside an axis of length 7"));
        let flat = Samples::new(&device.upload(&all)?).window(.., ..).unwrap_err();
        assert!(flat.to_string().contains("the shape is [189]"));
    }
    Ok(())
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn channels_with_many_bins() -> Result<()> {
    pixels::<u16>(&[Bins::even(65_536, 0..65_536)?, Bins::even(70_000, 3..50_000)?], 4)?;
    pixels::<f64>(&[Bins::even(150_000, -8..8)?], 5)
}

#[test]
fn an_expression_is_counted_as_its_values_would_be() -> Result<()> {
    let (ndvi, lai) = (samples::<f32>(LONG, 1), samples::<f32>(LONG, 2));
    let bins = Bins::even(256, 0.9..=1.0)?;
    let rule = |(&ndvi, &lai): (&f32, &f32)| {
        if ndvi < 0.0 || lai > 2.99 { 0.98 } else { 0.97 + 0.0033 * lai }
    };
    let expected = count_reals(ndvi.iter().zip(&lai).map(rule), &bins);
    for device in devices() {
        let (ndvi, lai) = (device.upload(&ndvi)?, device.upload(&lai)?);
        let enb = select(ndvi.lt(0.0) | lai.gt(2.99), 0.98, 0.97 + 0.0033 * &lai);
        assert_counts(&enb.histogram(&bins)?.download()?, &expected, device);

        let uneven = Bins::with_edges([0.0, 0.5, 3.0])?;
        let constant = Samples::new(0.75f32.expr()).filter(lai.gt(0.0)).histogram(&uneven)?;
        assert_eq!(constant.download()?.bins, [0, lai.gt(0.0).count()?]);
    }
    Ok(())
}

#[test]
fn a_formula_of_many_inputs() -> Result<()> {
    let inputs = [1, 2, 3].map(|seed| samples::<f64>(LONG, seed));
    let sums = (0..LONG).map(|at| inputs[0][at] + inputs[1][at] * inputs[2][at]);
    for count in [100, 500_000] {
        let bins = Bins::even(count, -20..=20)?;
        let expected = count_reals(sums.clone(), &bins);
        for device in devices() {
            let [a, b, c] = inputs.each_ref().map(|input| device.upload(input).unwrap());
            assert_counts(&(&a + &b * &c).histogram(&bins)?.download()?, &expected, device);
        }
    }
    Ok(())
}

#[test]
fn pieces_add_and_merge_to_the_whole() -> Result<()> {
    let (all, bins) = (samples::<i32>(5000, 1), Bins::even(12, -3..9)?);
    let expected = count_reals(all.clone(), &bins);
    for device in devices() {
        let mut added = Histogram::new(device, &bins)?;
        let mut merged = Histogram::new(device, &Bins::even(12, -3.0..9.0)?)?;
        for (piece, other) in all.chunks(999).zip(devices().iter().cycle()) {
            added.add(&device.upload(piece)?)?;
            merged.merge(&other.upload(piece)?.histogram(&bins)?)?;
        }
        assert_counts(&added.download()?, &expected, device);
        assert_counts(&merged.download()?, &expected, device);
    }
    Ok(())
}

#[test]
fn pairs() -> Result<()> {
    let (x, y) = (samples::<i8>(LONG, 1), samples::<f32>(LONG, 2));
    for (rows, columns) in [(3, 5), (700, 700)] {
        let bins = [Bins::even(rows, -3..=100)?, Bins::even(columns, -6.0..7.0)?];
        let x_edges: Vec<_> = bins[0].edges(selp::DType::I8).map(real).collect();
        let y_edges: Vec<_> = bins[1].edges(selp::DType::F32).map(real).collect();
        let (mut inside, mut outside, mut missing) = (vec![0; rows * columns], 0, 0);
        for (&x, &y) in x.iter().zip(&y).filter(|&(&x, _)| x != 1) {
            match (slot(x.into(), &x_edges, true), slot(y.into(), &y_edges, false)) {
                _ if x == 2 || y.is_nan() => missing += 2,
                (row, column) if (1..=rows).contains(&row) && (1..=columns).contains(&column) => {
                    inside[(row - 1) * columns + column - 1] += 2
                }
                _ => outside += 2,
            }
        }
        for device in devices() {
            let (x, y) = (device.upload(&x)?, device.upload(&y)?);
            let [mut joint, mut other] =
                [(); 2].map(|()| Histogram2d::new(device, &bins[0], &bins[1]).unwrap());
            let chosen = Samples::new(x.with_nodata(2)).filter(x.ne(1));
            joint.add(&x, &y)?;
            joint.clear()?;
            joint.add(&chosen, &y)?;
            other.add(&chosen, &y)?;
            joint.merge(&other)?;
            let counts = joint.download()?;
            assert!(counts.bins == inside, "{joint:?}");
            assert_eq!((counts.outside, counts.missing), (outside, missing));
        }
    }
    Ok(())
}
