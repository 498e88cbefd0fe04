//! Loops that are certain to be unrolled. Rust has no pragma for it, and an array that is indexed
//! by a loop's counter leaves the registers for local memory.

use core::mem::MaybeUninit;

/// Calls `step` with each of `0..N`, as straight-line code. `N` is at most 64.
///
/// Mark a large closure `#[inline(always)]`.
#[inline(always)]
pub fn unroll<const N: usize>(mut step: impl FnMut(usize)) {
    const { assert!(N <= 64) };
    macro_rules! steps {
        ($($high:literal)*) => {$(steps!(@ $high: 0 1 2 3 4 5 6 7);)*};
        (@ $high:literal: $($low:literal)*) => {$(
            if const { N > 8 * $high + $low } {
                step(8 * $high + $low);
            }
        )*};
    }
    steps!(0 1 2 3 4 5 6 7);
}

/// [`core::array::from_fn`] as straight-line code. `N` is at most 64.
#[inline(always)]
pub fn unrolled<T: Copy, const N: usize>(mut element: impl FnMut(usize) -> T) -> [T; N] {
    let mut array = MaybeUninit::<[T; N]>::uninit();
    let first = array.as_mut_ptr().cast::<T>();
    unroll::<N>(
        #[inline(always)]
        // SAFETY: the index is below N.
        |index| unsafe { first.add(index).write(element(index)) },
    );
    // SAFETY: every element was written.
    unsafe { array.assume_init() }
}
