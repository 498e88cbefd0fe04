//! Comments in the PTX that name registers, so that the host can join compiled pieces.
//!
//! A marker does nothing until the host replaces it with register moves. Markers are volatile, so
//! they keep their order.

use core::arch::asm;

macro_rules! words {
    ($take:ident, $give:ident, $type:ty, $class:ident, $width:literal) => {
        /// The next word that the host supplies.
        #[inline(always)]
        pub(crate) fn $take() -> $type {
            let word;
            // SAFETY: the host writes this register only.
            unsafe { asm!(concat!("// selp.take.", $width, " {}"), out($class) word, options(nostack)) };
            word
        }

        /// Hands the host the next word.
        #[inline(always)]
        pub(crate) fn $give(word: $type) {
            // SAFETY: the host reads this register only.
            unsafe { asm!(concat!("// selp.give.", $width, " {}"), in($class) word, options(nostack)) };
        }
    };
}
words!(take_32, give_32, u32, reg32, "b32");
words!(take_64, give_64, u64, reg64, "b64");

/// Where the host pastes the formula for a thread's lanes of a whole tile.
///
/// # Safety
/// Those lanes are inside the formula's arrays.
#[inline(always)]
pub(crate) unsafe fn lanes(first: u64) {
    // SAFETY: the caller's contract.
    unsafe { asm!("// selp.lanes {}", in(reg64) first, options(nostack)) };
}

/// As [`lanes`], with no repair: the next word says whether the lanes had their effects.
///
/// # Safety
/// Those lanes are inside the formula's arrays.
#[inline(always)]
pub(crate) unsafe fn attempt(first: u64) {
    // SAFETY: the caller's contract.
    unsafe { asm!("// selp.attempt {}", in(reg64) first, options(nostack)) };
}

/// Where the host pastes the formula for one element.
///
/// # Safety
/// `index` is inside the formula's arrays.
#[inline(always)]
pub(crate) unsafe fn one(index: u64) {
    // SAFETY: the caller's contract.
    unsafe { asm!("// selp.one {}", in(reg64) index, options(nostack)) };
}

/// Where the host pastes the formula for spaced lanes. The four words that were just given are the
/// rest of a [`Spaced`](crate::kernels::formula::Spaced).
///
/// # Safety
/// Those lanes are inside the formula's arrays.
#[inline(always)]
pub(crate) unsafe fn spaced(base: u64) {
    // SAFETY: the caller's contract.
    unsafe { asm!("// selp.spaced {}", in(reg64) base, options(nostack)) };
}

/// Where the host pastes a rule over pairs, with its short bodies or its full ones. The words that
/// were just given are those of each lane's target, and then those of one source.
#[inline(always)]
pub(crate) fn rule(is_short: bool) {
    // SAFETY: these are comments, and a rule has no effect.
    unsafe {
        if is_short {
            asm!("// selp.rule short", options(nostack))
        } else {
            asm!("// selp.rule full", options(nostack))
        }
    }
}

/// Launch bounds, for which Rust has no attribute. The PTX build turns this into directives.
#[inline(always)]
pub(crate) fn bounds<const THREADS: u32, const BLOCKS: u32>() {
    // SAFETY: this is a comment.
    unsafe { asm!("// selp.bounds {} {}", const THREADS, const BLOCKS, options(nostack)) };
}
