//! Sums over all pairs of targets and sources, by any [`PairRule`].
//!
//! In plain form this is two loops: for each target, for each source, add the pair's terms. Here
//! a thread keeps several targets in registers, and the block passes the sources through shared
//! memory a tile at a time, so that one read serves many pairs.

use core::mem::MaybeUninit;
use core::ops::Range;

use crate::device::{Shared, block_size, sync_block, thread_index, unroll, unrolled};
pub use crate::scalar::gravity::PairRule;
use crate::scalar::{Real, select};

/// In place of a source's index: the target is none of the sources.
pub const NO_SOURCE: u32 = u32::MAX;

/// Terms that are added plainly between two carries. This bounds the error of a sum.
pub(crate) const RUN: u32 = 32;

/// `N` sums whose error does not grow with the number of terms.
///
/// Terms go into the low part, and a carry moves them to the high part and leaves behind what did
/// not fit. That is Kahan's summation, paid for once a run and not once a term.
#[derive(Clone, Copy, Debug)]
pub struct Sums<T, const N: usize> {
    pub(crate) high: [T; N],
    pub(crate) low: [T; N],
}

impl<T: Real, const N: usize> Sums<T, N> {
    pub(crate) const ZERO: Self = Self { high: [T::ZERO; N], low: [T::ZERO; N] };

    /// The sums, rounded.
    #[inline(always)]
    pub fn total(mut self) -> [T; N] {
        self.carry();
        self.high
    }

    #[inline(always)]
    pub(crate) fn carry(&mut self) {
        for axis in 0..N {
            let total = self.high[axis] + self.low[axis];
            self.low[axis] -= total - self.high[axis];
            self.high[axis] = total;
        }
    }
}

/// For each of this thread's `LANES` targets, the sums of `rule` over the sources with these
/// `indices`. The result is the same in every run.
///
/// `source` gives the source with an index, and is called once for each, by one thread of the block.
/// `left_out` names for each target the one source that it skips, or holds [`NO_SOURCE`].
/// `UNROLL` sources make one pass of the inner loop: 32 to 64 pairs a pass hide its overhead.
///
/// ```
/// use selp_kernels::block::pairs::{NO_SOURCE, PairRule, sum_pairs};
/// use selp_kernels::device::{Shared, emulate, thread_index};
///
/// /// The weight of the sources that are within 1 of the target.
/// struct Near;
///
/// impl PairRule<f64, 1> for Near {
///     type Target = f64;
///     type Source = [f64; 2];
///
///     fn add(&self, [sum]: [f64; 1], target: f64, [place, weight]: [f64; 2]) -> [f64; 1] {
///         [sum + selp_kernels::scalar::select((place - target).abs() <= 1.0, weight, 0.0)]
///     }
/// }
///
/// emulate(1, 32, 32 * 16, || {
///     let target = f64::from(thread_index() + 1);
///     let source = |index| [f64::from(index), 0.5];
///     // SAFETY: the whole block calls it, and shared memory has a source for each thread.
///     let [sums] = unsafe {
///         sum_pairs::<_, _, 1, 1, 8>(&Near, [target], [NO_SOURCE], 0..100, source, Shared::start())
///     };
///     assert_eq!(sums.total(), [1.5]);
/// });
/// ```
///
/// # Safety
/// Every thread of the block calls this, with the same `indices` and `tile`. `tile` is aligned to
/// 16 bytes, has room for a source for each thread, and is not otherwise in use; it is free again
/// on return. A source has no padding, and its size is a multiple of 16 bytes, up to 64.
#[inline(always)]
pub unsafe fn sum_pairs<
    T: Real,
    R: PairRule<T, N>,
    const N: usize,
    const LANES: usize,
    const UNROLL: usize,
>(
    rule: &R,
    targets: [R::Target; LANES],
    left_out: [u32; LANES],
    indices: Range<u32>,
    source: impl Fn(u32) -> R::Source,
    tile: Shared<R::Source>,
) -> [Sums<T, N>; LANES] {
    const { assert!(RUN.is_multiple_of(UNROLL as u32)) };
    let mut sums = [Sums::ZERO; LANES];
    let mut first = indices.start;
    while first < indices.end {
        let len = (indices.end - first).min(block_size());
        // SAFETY: the caller's contract. Barriers part the writes of the tile from its reads.
        unsafe {
            if thread_index() < len {
                write_source(tile.offset(thread_index()), source(first + thread_index()));
            }
            sync_block();
            let skipped: [u32; LANES] = unrolled(|lane| left_out[lane].wrapping_sub(first));
            let mut is_plain = len == block_size();
            unroll::<LANES>(|lane| is_plain &= skipped[lane] >= len);
            if is_plain {
                add_whole_tile::<T, R, N, LANES, UNROLL>(rule, &targets, tile, &mut sums);
            } else {
                add_part_of_tile(rule, &targets, skipped, tile, len, &mut sums);
            }
            sync_block();
        }
        first += len;
    }
    sums
}

/// # Safety
/// `tile` holds a source for each thread.
#[inline(always)]
unsafe fn add_whole_tile<
    T: Real,
    R: PairRule<T, N>,
    const N: usize,
    const LANES: usize,
    const UNROLL: usize,
>(
    rule: &R,
    targets: &[R::Target; LANES],
    mut tile: Shared<R::Source>,
    sums: &mut [Sums<T, N>; LANES],
) {
    for _ in 0..block_size() / RUN {
        for _ in 0..passes::<UNROLL>() {
            unroll::<UNROLL>(
                #[inline(always)]
                |step| {
                    // SAFETY: the caller's contract.
                    let source = unsafe { read_source(tile.offset(step as u32)) };
                    unroll::<LANES>(
                        #[inline(always)]
                        |lane| sums[lane].low = rule.add(sums[lane].low, targets[lane], source),
                    );
                },
            );
            tile = tile.offset(UNROLL as u32);
        }
        unroll::<LANES>(|lane| sums[lane].carry());
    }
}

/// The passes of `UNROLL` steps in a run. It is hidden from the compiler, which would otherwise
/// unroll them all, past what the instruction cache holds.
#[inline(always)]
pub(crate) fn passes<const UNROLL: usize>() -> u32 {
    block_size().min(RUN) / UNROLL as u32
}

/// The slower loop, for the last tile and for one in which a target skips a source.
///
/// # Safety
/// `tile` holds `len` sources.
#[inline(always)]
unsafe fn add_part_of_tile<T: Real, R: PairRule<T, N>, const N: usize, const LANES: usize>(
    rule: &R,
    targets: &[R::Target; LANES],
    skipped: [u32; LANES],
    tile: Shared<R::Source>,
    len: u32,
    sums: &mut [Sums<T, N>; LANES],
) {
    for run in 0..len.div_ceil(RUN) {
        for index in run * RUN..len.min((run + 1) * RUN) {
            // SAFETY: the caller's contract.
            let source = unsafe { read_source(tile.offset(index)) };
            unroll::<LANES>(
                #[inline(always)]
                |lane| {
                    let (before, skips) = (sums[lane].low, index == skipped[lane]);
                    let after = rule.add(before, targets[lane], source);
                    sums[lane].low = unrolled(|axis| select(skips, before[axis], after[axis]));
                },
            );
        }
        unroll::<LANES>(|lane| sums[lane].carry());
    }
}

/// Calls `packet` with the index of each 16 bytes of an `S`.
#[inline(always)]
fn for_each_packet<S>(mut packet: impl FnMut(usize)) {
    const { assert!(size_of::<S>().is_multiple_of(16) && size_of::<S>() <= 64) };
    unroll::<4>(|index| {
        if 16 * index < size_of::<S>() {
            packet(index);
        }
    });
}

/// # Safety
/// As for [`Shared::read`], but `from` is aligned to 16 bytes.
#[inline(always)]
pub(crate) unsafe fn read_source<S: Copy>(from: Shared<S>) -> S {
    #[inline(always)]
    unsafe fn in_packets<S, Packet: Copy>(from: Shared<S>) -> S {
        let mut source = MaybeUninit::<S>::uninit();
        let packets = source.as_mut_ptr().cast::<Packet>();
        // SAFETY: the packets make up exactly one source.
        unsafe {
            for_each_packet::<S>(|index| {
                packets.add(index).write_unaligned(from.cast().offset(index as u32).read());
            });
            source.assume_init()
        }
    }
    // SAFETY: the caller's contract. Words of the fields' own width need no repacking.
    unsafe {
        match align_of::<S>() {
            8 => in_packets::<S, [u64; 2]>(from),
            _ => in_packets::<S, [u32; 4]>(from),
        }
    }
}

/// # Safety
/// As for [`Shared::write`], but `to` is aligned to 16 bytes.
#[inline(always)]
pub(crate) unsafe fn write_source<S: Copy>(to: Shared<S>, source: S) {
    let packets = (&raw const source).cast::<[u32; 4]>();
    // SAFETY: the caller's contract, and the packets make up exactly one source.
    for_each_packet::<S>(|index| unsafe {
        to.cast().offset(index as u32).write(packets.add(index).read_unaligned());
    });
}
