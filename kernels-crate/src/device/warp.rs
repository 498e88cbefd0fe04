//! What the 32 threads of a warp exchange without memory.

#[cfg(not(target_arch = "nvptx64"))]
use super::emulator::exchange;
#[cfg(target_arch = "nvptx64")]
use super::generator;
use super::memory::{from_words, to_words};
use super::{WARP, thread_index, unrolled};

/// The thread's index in its warp.
#[inline(always)]
pub fn lane_index() -> u32 {
    thread_index() % WARP
}

macro_rules! shuffles {
    ($($(#[$doc:meta])* $name:ident($operand:ident) = $on_gpu:path, $source:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        /// Every thread of the warp makes this call. `T` has at most 64 bytes, and no padding.
        #[inline(always)]
        pub unsafe fn $name<T: Copy>(value: T, $operand: u32) -> T {
            let words: [u32; 16] = to_words(value);
            let words: [u32; 16] = unrolled(
                #[inline(always)]
                |index| {
                    let mut word = words[index];
                    if index * 4 < size_of::<T>() {
                        #[cfg(target_arch = "nvptx64")]
                        // SAFETY: the caller's contract.
                        unsafe {
                            word = $on_gpu(word, $operand);
                        }
                        #[cfg(not(target_arch = "nvptx64"))]
                        {
                            word = exchange(word)[($source % WARP) as usize];
                        }
                    }
                    word
                },
            );
            // SAFETY: the words are those of another thread's `T`.
            unsafe { from_words(words) }
        }
    )*};
}

shuffles! {
    /// The `value` of the thread in lane `lane`.
    shuffle(lane) = generator::shuffle, lane;
    /// The `value` of the lane whose index differs from this one's by the bits of `mask`.
    shuffle_xor(mask) = generator::shuffle_xor, lane_index() ^ mask;
    /// The `value` of the lane `distance` below, or the thread's own where there is none.
    /// `distance` is taken modulo 32.
    shuffle_up(distance) = shuffle_word_up,
        lane_index().checked_sub(distance % WARP).unwrap_or(lane_index());
}

/// Inline PTX under both generators: `cuda_std`'s makes lane 31 the lowest that can be read.
#[cfg(target_arch = "nvptx64")]
#[inline(always)]
unsafe fn shuffle_word_up(mut word: u32, distance: u32) -> u32 {
    // SAFETY: the caller's contract, which is that of `shuffle_up`.
    unsafe {
        core::arch::asm!("shfl.sync.up.b32 {0}, {0}, {1}, 0, -1;",
            inout(reg32) word, in(reg32) distance, options(nostack));
    }
    word
}

/// One bit for each lane, set where that lane's `condition` holds.
///
/// # Safety
/// Every thread of the warp makes this call.
#[inline(always)]
pub unsafe fn ballot(condition: bool) -> u32 {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: the caller's contract.
    unsafe {
        generator::ballot(condition)
    }
    #[cfg(not(target_arch = "nvptx64"))]
    lanes_holding(exchange(condition.into()), 1)
}

/// Whether `condition` holds for all threads of the warp that are at this point together.
#[cfg(all(feature = "entry-points", target_arch = "nvptx64"))]
#[inline(always)]
pub(crate) fn all_running(condition: bool) -> bool {
    let mut word = u32::from(condition);
    // SAFETY: the vote waits only for the threads that are here.
    unsafe {
        core::arch::asm!("{{ .reg .pred p; .reg .b32 here; setp.ne.u32 p, {0}, 0; activemask.b32 here; \
            vote.sync.all.pred p, p, here; selp.u32 {0}, 1, 0, p; }}", inout(reg32) word, options(nostack));
    }
    word != 0
}

/// One bit for each lane, set where that lane's `value` equals this one's.
///
/// # Safety
/// Every thread of the warp makes this call.
#[inline(always)]
pub unsafe fn match_any(value: u32) -> u32 {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: the caller's contract.
    unsafe {
        generator::match_any(value)
    }
    #[cfg(not(target_arch = "nvptx64"))]
    lanes_holding(exchange(value), value)
}

#[cfg(not(target_arch = "nvptx64"))]
fn lanes_holding(words: [u32; WARP as usize], value: u32) -> u32 {
    words.iter().rfold(0, |lanes, &word| lanes << 1 | u32::from(word == value))
}

/// Waits for all threads of the warp, and makes their writes visible to each other.
///
/// # Safety
/// Every thread of the warp makes this call.
#[inline(always)]
pub unsafe fn sync_warp() {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: the caller's contract.
    unsafe {
        generator::sync_warp();
    }
    #[cfg(not(target_arch = "nvptx64"))]
    exchange(0);
}
