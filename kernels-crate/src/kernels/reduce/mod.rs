//! The sink that reduces a formula to one state a block.

use super::formula::{Formula, Tiling};
use crate::block::digits::{SharedDigits, SharedRecords};
use crate::block::reduce::reduce_block;
use crate::device::{
    Shared, WARP, ballot, block_index, block_size, lane_index, sync_block, thread_index,
};
use crate::scalar::sums::{AllDigits, Digits, Lanes, Merge, Reduction, Sample};

/// Threads in a block.
pub const THREADS: u32 = 512;

/// Words with a bit for each digit of the longest sums.
const MASKS: usize = 8;

/// What a block found. Few digits are other than zero, and only those cross the bus.
#[repr(C)]
pub struct BlockResult<R: Reduction> {
    state: R,
    /// A bit for each digit that was written.
    is_written: [u32; MASKS],
    sums: R::Sums,
}

impl<R: Reduction> BlockResult<R> {
    /// The shared memory of a block: the digits, and then a state for each warp.
    pub const SHARED_BYTES: u32 = Self::DIGIT_BYTES + THREADS / WARP * size_of::<R>() as u32;
    const DIGIT_BYTES: u32 = 8 * R::Sums::LEN * WARP;

    /// Gives the block's state, and adds its terms to `sums`.
    #[inline]
    pub fn read(&self, sums: &mut R::Sums) -> R {
        for (first, &mask) in (0..R::Sums::LEN).step_by(WARP as usize).zip(&self.is_written) {
            let mut left = mask;
            while left != 0 {
                let place = first + left.trailing_zeros();
                let digit = self.sums.digits().get(place as usize);
                sums.digits_mut().add_at(place, digit.copied().unwrap_or(0));
                left &= left - 1;
            }
        }
        self.state
    }

    /// How much of this the block wrote.
    #[inline]
    pub fn written_bytes(&self) -> usize {
        let masks = self.is_written.iter().take(R::Sums::LEN.div_ceil(WARP) as usize);
        size_of::<R>() + masks.map(|mask| 4 + 8 * mask.count_ones() as usize).sum::<usize>()
    }
}

/// Writes what each block finds in its share of the elements to `results`, at the block's index.
///
/// # Safety
/// All threads of the grid call this. `tiling` was made for `formula`, `LANES` and this block size,
/// and no block takes more than [`MOST_IN_BLOCK`](crate::block::digits::MOST_IN_BLOCK) elements.
/// `results` has room for one a block, and shared memory has [`BlockResult::SHARED_BYTES`].
#[inline(always)]
pub unsafe fn reduce<R: Reduction, const LANES: usize>(
    tiling: Tiling,
    formula: impl Formula<Sample<R::Value>>,
    results: *mut BlockResult<R>,
) {
    let mut state = R::EMPTY;
    // Each lane has a copy of the digits, so that a warp's adds never wait for each other.
    let copies = SharedRecords::new(Shared::start(), Merge::Add, WARP);
    // SAFETY: the caller gives the memory, and only the lanes of whole tiles ask who agrees.
    let mut digits = unsafe { SharedDigits::new(copies.nth(lane_index()), 0) };
    if R::Sums::LEN > 0 {
        // SAFETY: every thread gets here.
        unsafe {
            copies.clear(R::Sums::LEN);
            sync_block();
        }
    }
    tiling.for_each_ragged(
        #[inline(always)]
        |index| {
            // SAFETY: the tiling gives indices below its length.
            let sample = unsafe { formula.one(index) };
            state = state.merge(R::of(&Lanes([sample], |_| index), &mut digits));
        },
    );
    tiling.for_each_tile(
        #[inline(always)]
        |first| {
            // SAFETY: the tiling gives indices of whole tiles.
            let samples = unsafe { formula.lanes::<LANES>(first) };
            let index = |lane| first + u64::from(tiling.lane_offset(lane));
            state = state.merge(R::of(&Lanes(samples, index), &mut digits));
        },
    );
    // SAFETY: every thread gets here, a state has no padding, and the caller gives the memory. The
    // barrier in `reduce_block` parts the adding from the reading of digits.
    unsafe {
        let result = results.add(block_index() as usize);
        let scratch = Shared::<u8>::start().offset(BlockResult::<R>::DIGIT_BYTES).cast();
        if let Some(state) = reduce_block(state, scratch, R::merge) {
            (&raw mut (*result).state).write(state);
        }
        write_digits(copies, result);
    }
}

/// # Safety
/// All threads of the block call this, after a barrier. `result` is the block's own.
#[inline(always)]
unsafe fn write_digits<R: Reduction>(copies: SharedRecords, result: *mut BlockResult<R>) {
    const { assert!(R::Sums::LEN <= MASKS as u32 * WARP) };
    let mut place = thread_index();
    while place - lane_index() < R::Sums::LEN {
        // SAFETY: the caller's contract. Whole warps get here, and each place has one thread.
        unsafe {
            let digit = if place < R::Sums::LEN { copies.total(place, 1, WARP) as i64 } else { 0 };
            let is_written = ballot(digit != 0);
            if digit != 0 {
                (&raw mut (*result).sums).cast::<i64>().add(place as usize).write(digit);
            }
            if lane_index() == 0 {
                let masks = (&raw mut (*result).is_written).cast::<u32>();
                masks.add((place / WARP) as usize).write(is_written);
            }
        }
        place += block_size();
    }
}

/// Calls `$callback` with a row for each state: its name, the elements that a thread takes from a
/// tile in each of its two kernels, and the blocks that should fit a multiprocessor.
///
/// More lanes spread the cost of a merge, and keep more loads in flight. A formula that is long, or
/// reads many arrays, has no registers for them, and takes the kernel with fewer. The large states
/// ask for one block, so that the assembler has the registers to start all loads at once. The small
/// ones need two blocks to fill the bus, and get them if it is left to choose. So does
/// `ShortPowers`, whose loads are narrow. `Total<f64>` would spill in two.
#[doc(hidden)]
#[macro_export]
macro_rules! reductions {
    ($callback:ident) => {
        $callback! {
            "total_f32": Total<f32>, [16, 8], 0;
            "total_f64": Total<f64>, [16, 4], 1;
            "total_complex": Total<Complex<f64>>, [8, 4], 0;
            "total_u32": KeyTotal<u32>, [16, 8], 0;
            "total_u64": KeyTotal<u64>, [8, 4], 0;
            "extremes_u32": Extremes<u32>, [16, 4], 0;
            "extremes_u64": Extremes<u64>, [8, 4], 0;
            "moments_f32": Moments<f32>, [32, 8], 1;
            "moments_f64": Moments<f64>, [16, 4], 1;
            "powers_u8": ShortPowers<8>, [32, 8], 0;
            "powers_u16": ShortPowers<16>, [32, 8], 0;
            "powers_u32": Powers<u32>, [32, 8], 1;
            "powers_u64": Powers<u64>, [16, 4], 1;
        }
    };
}

for_ptx_build! {
    mod entry_points {
        use super::super::pasted::Pasted;
        use crate::Complex;
        use super::{BlockResult, THREADS, Tiling, reduce};
        use crate::scalar::sums::{Extremes, KeyTotal, Moments, Powers, ShortPowers, Total};

        macro_rules! entry_points {
            ($($name:literal: $state:ty, [$($lanes:literal),*], $blocks:literal;)*) => {$($(
                crate::device::entry::entry_point!(
                    concat!("reduce_", $name, "_x", $lanes),
                    threads = THREADS,
                    blocks = $blocks,
                    |tiling: Tiling, results: *mut BlockResult<$state>| {
                        reduce::<_, $lanes>(tiling, Pasted, results)
                    }
                );
            )*)*};
        }
        crate::reductions!(entry_points);
    }
}
