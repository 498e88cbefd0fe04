//! A formula over a region of interest.

use crate::device::unrolled;
use crate::device::words::opaque;
use crate::kernels::formula::Formula;

/// `count` rows of `width` elements, the first at index `start`, and each `stride` after the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Rows {
    pub start: u64,
    pub width: u64,
    pub stride: u64,
    pub count: u64,
}

impl Rows {
    /// One row of all `len` elements.
    pub const fn whole(len: u64) -> Self {
        Self { start: 0, width: len, stride: len, count: 1 }
    }

    /// The most strips that a row can touch. A strip is `lanes` elements from a multiple of that,
    /// so it is aligned whatever the stride is.
    #[inline(always)]
    fn strips_in_row(&self, lanes: u64) -> u64 {
        let is_aligned = self.count == 1 || self.stride.is_multiple_of(lanes);
        let lead = if is_aligned { self.start % lanes } else { lanes - 1 };
        (lead + self.width).div_ceil(lanes)
    }

    /// The number of strips, of which a thread takes one at a time.
    #[inline(always)]
    pub fn strips(&self, lanes: u64) -> u64 {
        self.count * self.strips_in_row(lanes)
    }

    /// The values of a strip, with `outside` for the elements that are in no row.
    ///
    /// # Safety
    /// `formula` has `len` elements, the rows among them, and is tiled in blocks of `N` lanes.
    #[inline(always)]
    pub(crate) unsafe fn strip<V: Copy, const N: usize>(
        &self,
        formula: &impl Formula<V>,
        len: u64,
        strip: u64,
        outside: V,
    ) -> [V; N] {
        let (lanes, in_row) = (N as u64, self.strips_in_row(N as u64));
        let row = if self.count == 1 { 0 } else { strip / in_row.max(1) };
        let start = self.start + row * self.stride;
        let first = (start / lanes + strip - row * in_row) * lanes;
        let from = start.saturating_sub(first) as u32;
        let to = (start + self.width).saturating_sub(first).min(lanes) as u32;

        let mut values = [outside; N];
        if row >= self.count || to == 0 {
            return values;
        }
        // SAFETY: only elements below `len` are asked for.
        unsafe {
            if first + lanes <= len {
                values = formula.lanes(first);
                if from == 0 && to == N as u32 {
                    return values;
                }
            } else {
                // Registers cannot be indexed, so each round moves the lanes down. Unrolled, the loop
                // would have a copy of the formula for each.
                let mut lane = opaque(0);
                while lane < N as u32 {
                    let last = formula.one((first + u64::from(lane)).min(len - 1));
                    values = unrolled(|nth| if nth + 1 < N { values[nth + 1] } else { last });
                    lane = opaque(lane + 1);
                }
            }
        }
        unrolled(|nth| if (from..to).contains(&(nth as u32)) { values[nth] } else { outside })
    }
}
