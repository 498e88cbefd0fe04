//! An overview's rows: each pixel stands for two by two of the level before.

use half::f16;
use rayon::prelude::*;
use selp::DType;

use crate::formats::Number;

/// Reals are averaged, and an integer is the first of the four. Both skip nodata, and reals NaN.
#[derive(Clone, Copy)]
pub struct Halving {
    pub dtype: DType,
    pub nodata: Option<Number>,
}

impl Halving {
    /// Replaces `halved` by the overview of these `rows`, of which there is an even number unless they are the last.
    pub fn halve(&self, rows: &[u8], width: usize, halved: &mut Vec<u8>) {
        let size = self.dtype.size();
        halved.resize((rows.len() / size / width).div_ceil(2) * width.div_ceil(2) * size, 0);
        let outputs = halved.par_chunks_mut(width.div_ceil(2) * size);
        rows.par_chunks(2 * width * size).zip(outputs).with_min_len(16).for_each(
            |(pair, output)| {
                // A last row or column that has no partner counts twice.
                let pair = [&pair[..width * size], &pair[pair.len() - width * size..]];
                match (self.dtype, size) {
                    (DType::F16, _) => self.average(
                        pair,
                        output,
                        |bytes| f16::from_le_bytes(bytes).into(),
                        |mean| f16::from_f64(mean).to_le_bytes(),
                    ),
                    (DType::F32, _) => self.average(
                        pair,
                        output,
                        |bytes| f32::from_le_bytes(bytes).into(),
                        |mean| (mean as f32).to_le_bytes(),
                    ),
                    (DType::F64, _) => {
                        self.average(pair, output, f64::from_le_bytes, f64::to_le_bytes)
                    }
                    (_, 1) => self.first::<1>(pair, output),
                    (_, 2) => self.first::<2>(pair, output),
                    (_, 4) => self.first::<4>(pair, output),
                    _ => self.first::<8>(pair, output),
                }
            },
        );
    }

    fn average<const SIZE: usize>(
        &self,
        rows: [&[u8]; 2],
        output: &mut [u8],
        read: impl Fn([u8; SIZE]) -> f64,
        write: impl Fn(f64) -> [u8; SIZE],
    ) {
        let nodata = self.nodata.map_or(f64::NAN, Number::to_f64);
        for_each_square(rows, output, |four| {
            // In quarters, so that no sum overflows.
            let valid =
                four.map(&read).into_iter().filter(|&value| value != nodata && !value.is_nan());
            let (sum, share) =
                valid.fold((0.0, 0.0), |(sum, share), value| (sum + value / 4.0, share + 0.25));
            write(if share > 0.0 { sum / share } else { nodata })
        });
    }

    fn first<const SIZE: usize>(&self, rows: [&[u8]; 2], output: &mut [u8]) {
        let nodata = self.nodata.map(|nodata| {
            let mut bytes = [0; SIZE];
            nodata.store(self.dtype, &mut bytes);
            bytes
        });
        for_each_square(rows, output, |four| {
            four.into_iter().find(|&own| Some(own) != nodata).unwrap_or(four[0])
        });
    }
}

fn for_each_square<const SIZE: usize>(
    rows: [&[u8]; 2],
    output: &mut [u8],
    of: impl Fn([[u8; SIZE]; 4]) -> [u8; SIZE],
) {
    let [upper, lower] = rows.map(|row| row.as_chunks::<SIZE>().0.chunks(2));
    for ((upper, lower), output) in upper.zip(lower).zip(output.as_chunks_mut().0) {
        *output = of([upper[0], upper[upper.len() - 1], lower[0], lower[lower.len() - 1]]);
    }
}
