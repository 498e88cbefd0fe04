//! The block reduction and the reducing sink, in the emulator.

use selp_kernels::block::reduce::{reduce_block, reduce_warp};
use selp_kernels::device::{Shared, emulate, thread_index};
use selp_kernels::kernels::formula::{Indexed, Tiling};
use selp_kernels::kernels::reduce::{BlockResult, reduce};
use selp_kernels::scalar::sums::{
    AllDigits, Lanes, Moments, Reduction, ShortPowers, SumAndSquares,
};

/// Joins two runs of threads, which must be neighbours and in order.
fn join([start, middle]: [u32; 2], [next, end]: [u32; 2]) -> [u32; 2] {
    if middle == next { [start, end] } else { [u32::MAX, 0] }
}

#[test]
fn every_thread_is_combined_once_and_in_order() {
    for threads in [32, 96, 160] {
        emulate(1, threads, threads as usize / 32 * 8, || {
            let thread = thread_index();
            let own = [thread, thread + 1];
            // SAFETY: every thread makes these calls, and there is room for a value a warp.
            let found =
                unsafe { [reduce_warp(own, join), reduce_block(own, Shared::start(), join)] };
            let of_warp = thread.is_multiple_of(32).then_some([thread, thread + 32]);
            assert_eq!(found, [of_warp, (thread == 0).then_some([0, threads])]);
        });
    }
}

#[test]
fn the_sink_sees_the_head_the_tiles_and_the_tail() {
    const LANES: usize = 4;
    let (threads, len) = (64, 5 + 3 * 256 + 70);
    let tiling = Tiling {
        len,
        head: 5,
        tiles: 3,
        tile_len: 256,
        thread_stride: 2,
        packet_bits: 1,
        packet_stride: 2 * threads,
    };
    // One warp of the second tile has a term too large for its band, and the tail has its negation.
    let small = |index: u64| ((index + 400) % 701) as f32 - 500.0;
    let value = |index| match index {
        270 => 1e30,
        800 => -1e30,
        _ => small(index),
    };
    type Result = BlockResult<Moments<f32>>;
    // SAFETY: it is all integers.
    let mut results: [Result; 2] = unsafe { std::mem::zeroed() };
    let address = results.as_mut_ptr().expose_provenance();
    emulate(2, threads, Result::SHARED_BYTES as usize, || {
        let results = std::ptr::with_exposed_provenance_mut(address);
        let formula = Indexed(tiling, |index| (value(index), true));
        // SAFETY: the tiling is for these lanes, and there is room for two blocks.
        unsafe { reduce::<Moments<f32>, LANES>(tiling, formula, results) };
    });
    let mut sums = SumAndSquares::EMPTY;
    let Moments(extremes) = results[0].read(&mut sums).merge(results[1].read(&mut sums));
    assert_eq!((extremes.count, extremes.least_at, extremes.greatest_at), (len, 800, 270));
    let rest = (0..len).filter(|index| ![270, 800].contains(index)).map(small).sum::<f32>();
    assert_eq!(sums.sum.nearest::<f32>(), rest);
}

#[test]
fn short_keys_keep_their_first_places_among_ties_and_gaps() {
    compare_short_keys::<8>();
    compare_short_keys::<16>();
}

fn compare_short_keys<const BITS: u32>() {
    // Few values, with both ends of the range, so that most lanes tie.
    let key = |lane: usize, seed: usize| {
        [0, (1 << BITS) - 1, 7][(lane * lane + seed) / (1 + seed % 5) % 3]
    };
    let gaps = [u32::MAX, 1, 1 << 31, 0xF0F0_0F00, 0x5555_5554];
    for (seed, kept) in (0..40).flat_map(|seed| gaps.map(|kept| (seed, kept))) {
        let samples: [_; 32] = std::array::from_fn(|lane| (key(lane, seed), kept >> lane & 1 == 1));
        let lanes = Lanes(samples, |lane| 100 + u64::from(lane));
        let found = ShortPowers::<BITS>::of(&lanes, &mut [][..]).widened();

        let present = || (100..).zip(samples).filter(|x| x.1.1).map(|(at, x)| (u64::from(x.0), at));
        let least = present().min().unwrap();
        let greatest = present().min_by_key(|&(key, at)| (!key, at)).unwrap();
        assert_eq!((found.extremes.least, found.extremes.least_at), least);
        assert_eq!((found.extremes.greatest, found.extremes.greatest_at), greatest);
        assert_eq!(found.sum[0] + (found.sum[1] << 32), present().map(|x| x.0).sum());
        let squares = present().map(|x| x.0 * x.0).sum();
        assert_eq!(found.squares[0] + (found.squares[1] << 32), squares);
    }
}

#[test]
fn the_squares_of_short_keys_carry_past_64_bits() {
    let one = ShortPowers::<16>::of(&Lanes([(65_535, true)], |_| 0), &mut [][..]);
    let found = (0..40).fold(one, |half, _| half.merge(half)).widened();
    let squares = found.squares[..3].iter().rfold(0, |all, &digit| (all << 32) + u128::from(digit));
    assert_eq!(squares, (65_535 * 65_535) << 40);
}
