//! Combining one value from each thread of a warp or a block, always in the same order.

use core::mem::MaybeUninit;

use crate::device::{
    Shared, WARP, block_size, lane_index, shuffle_xor, sync_block, thread_index, unroll, unrolled,
};

/// A value has at most this many 32-bit words.
const MOST_WORDS: usize = 32;

/// Combines the values of a warp's lanes. Lane 0 gets the result, and the others `None`.
///
/// `combine(a, b)` must be associative. It need not commute: `a` comes from lower lanes than `b`.
///
/// # Safety
/// Every thread of the warp makes this call. `T` has no padding, and a size that is a multiple of
/// 4 bytes and at most 128.
#[inline(always)]
pub unsafe fn reduce_warp<T: Copy>(value: T, combine: impl Fn(T, T) -> T) -> Option<T> {
    // SAFETY: the caller's contract.
    let result = unsafe { reduce_lanes(value, WARP, &combine) };
    (lane_index() == 0).then_some(result)
}

/// Combines the values of a block's threads. Thread 0 gets the result, and the others `None`.
///
/// `combine(a, b)` must be associative. It need not commute: `a` comes from lower threads than
/// `b`. The grouping depends only on the block's size, so a sum of floats is the same in every run.
///
/// ```
/// use selp_kernels::block::reduce::reduce_block;
/// use selp_kernels::device::{Shared, emulate, thread_index};
///
/// emulate(1, 96, 3 * size_of::<f32>(), || {
///     let sum = unsafe { reduce_block(thread_index() as f32, Shared::start(), |a, b| a + b) };
///     assert_eq!(sum, (thread_index() == 0).then_some(4560.0));
/// });
/// ```
///
/// # Safety
/// Every thread of the block makes this call, and `T` is as for [`reduce_warp`]. `scratch` is
/// aligned to 4 bytes and has room for one `T` for each warp. A barrier parts this call from any
/// other use of that memory, another reduction's too.
#[inline(always)]
pub unsafe fn reduce_block<T: Copy>(
    value: T,
    scratch: Shared<T>,
    combine: impl Fn(T, T) -> T,
) -> Option<T> {
    let (warp, warps) = (thread_index() / WARP, block_size() / WARP);
    let place = |warp, word| scratch.offset(warp).cast::<u32>().offset(word as u32);
    // SAFETY: the caller's contract. The barrier parts each warp's writes from the reads.
    unsafe {
        if let Some(of_warp) = reduce_warp(value, &combine) {
            for_each_word(&of_warp, |nth, word| place(warp, nth).write(word));
        }
        sync_block();
        if warp != 0 {
            return None;
        }
        let of_warp = from_words(|nth| place(lane_index().min(warps - 1), nth).read());
        let result = reduce_lanes(of_warp, warps, &combine);
        (lane_index() == 0).then_some(result)
    }
}

/// `combine`, which commutes, of the values of a team of threads, for each of them.
///
/// # Safety
/// Every thread of the warp makes this call. `team` is a power of two, and at most a warp.
#[inline(always)]
pub(crate) unsafe fn across<T: Copy>(team: u32, mut value: T, combine: impl Fn(T, T) -> T) -> T {
    let mut distance = 1;
    while distance < team {
        // SAFETY: the caller's contract.
        value = combine(value, unsafe { shuffle_xor(value, distance) });
        distance *= 2;
    }
    value
}

/// Leaves in lane 0 the combination of the first `lanes` lanes. The loop stays rolled, as
/// `combine` may be long.
#[inline(always)]
unsafe fn reduce_lanes<T: Copy>(mut value: T, lanes: u32, combine: &impl Fn(T, T) -> T) -> T {
    let mut distance = 1;
    while distance < lanes {
        // SAFETY: every lane makes as many steps, and the words are those of another lane's `T`.
        let above = unsafe { from_words(|nth| shuffle_xor(word(&value, nth), distance)) };
        if lane_index() + distance < lanes {
            value = combine(value, above);
        }
        distance *= 2;
    }
    value
}

#[inline(always)]
const fn words_in<T>() -> usize {
    const { assert!(size_of::<T>().is_multiple_of(4) && size_of::<T>() <= 4 * MOST_WORDS) };
    size_of::<T>() / 4
}

/// `value` has no padding, and more than `nth` words.
#[inline(always)]
unsafe fn word<T>(value: &T, nth: usize) -> u32 {
    // SAFETY: the caller's contract.
    unsafe { core::ptr::from_ref(value).cast::<u32>().add(nth).read_unaligned() }
}

/// `value` has no padding.
#[inline(always)]
unsafe fn for_each_word<T>(value: &T, mut visit: impl FnMut(usize, u32)) {
    unroll::<MOST_WORDS>(
        #[inline(always)]
        |nth| {
            if nth < words_in::<T>() {
                // SAFETY: the caller's contract.
                visit(nth, unsafe { word(value, nth) });
            }
        },
    );
}

/// `word` gives the words of a valid `T`.
#[inline(always)]
unsafe fn from_words<T>(mut word: impl FnMut(usize) -> u32) -> T {
    let words: [_; MOST_WORDS] = unrolled(
        #[inline(always)]
        |nth| match nth < words_in::<T>() {
            true => MaybeUninit::new(word(nth)),
            false => MaybeUninit::uninit(),
        },
    );
    // SAFETY: the caller's contract.
    unsafe { words.as_ptr().cast::<T>().read_unaligned() }
}
