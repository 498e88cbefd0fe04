//! What only a GPU and many cores can try in full.

use rayon::prelude::*;
use selp::prelude::*;
use selp::text::{Csv, max_len, strings};
use selp_tests::gpu;

use crate::{Printed, assert_text};

/// Prints `value(n)` for each `n` below `count` on the GPU. Each task has its own buffers.
fn check_all<T: Printed>(count: u64, value: impl Fn(u64) -> T + Sync) {
    const PIECE: u64 = 1 << 21;
    let room = PIECE as usize * (max_len(T::DTYPE).unwrap() + 1);
    let buffers = || (gpu().zeros::<u8>(&[room]).unwrap(), vec![0; room], Vec::new());
    let pieces = (0..(count / PIECE) as usize).into_par_iter().with_min_len(8);
    pieces.for_each_init(buffers, |(on_gpu, found, expected), piece| {
        let first = piece as u64 * PIECE;
        let values: Vec<T> = (first..first + PIECE).map(&value).collect();
        let len = Csv::new().format_into(&gpu().upload(&values).unwrap(), &mut *on_gpu).unwrap();
        on_gpu.slice(..len).unwrap().download_into(&mut found[..len]).unwrap();
        expected.clear();
        for value in values {
            value.print(expected);
            expected.push(b'\n');
        }
        assert_text(&found[..len], expected, format_args!("{} from {first}", T::DTYPE));
    });
}

#[test]
fn every_u32_huge() {
    check_all(1 << 32, |bits| bits as u32);
}

#[test]
fn every_f32_huge() {
    check_all(1 << 32, |bits| f32::from_bits(bits as u32));
}

#[test]
fn many_64_bit_values_huge() {
    let scattered = |n: u64| n.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    check_all(1 << 27, |n| f64::from_bits(scattered(n)));
    check_all(1 << 26, |n| (scattered(n) >> (n % 64)) as f64 / 10f64.powi((n / 64 % 24) as i32));
    check_all(1 << 26, |n| scattered(n) as i64 >> (n % 64));
}

/// Each text has 20 bytes, so any one's place is known without the others.
#[test]
fn output_over_4_gib_huge() {
    const LEN: usize = 220_000_000;
    let values: Vec<u64> =
        (0..LEN as u64).into_par_iter().map(|index| u64::MAX - index * 977).collect();
    let array = gpu().upload(&values).unwrap();
    let check = |text: &Array<u8>, ending: &str| {
        let stride = 20 + ending.len();
        assert!(text.len() == LEN * stride && text.len() > 1 << 32);
        values.par_chunks(1 << 18).enumerate().for_each(|(nth, values)| {
            let mut expected = Vec::new();
            for value in values {
                value.print(&mut expected);
                expected.extend(ending.bytes());
            }
            let start = (nth << 18) * stride;
            let found = text.slice(start..start + expected.len()).unwrap().download().unwrap();
            assert_text(&found, &expected, format_args!("from byte {start}"));
        });
    };
    check(&Csv::new().format(&array).unwrap(), "\n");

    let strings = strings(&array).unwrap();
    check(&strings.text, "");
    let offsets = strings.offsets.download().unwrap();
    assert!(offsets.par_iter().enumerate().all(|(index, &offset)| offset == 20 * index as i64));
}
