//! Consecutive elements of a job, and where an array has them.

use smallvec::SmallVec;

use crate::plan::{Access, Job};

pub(super) struct Segment<'job> {
    job: &'job Job,
    /// The row-major index of the first element.
    pub first: usize,
    /// The first element's.
    pub coordinates: SmallVec<[usize; 4]>,
    pub len: usize,
}

impl<'job> Segment<'job> {
    pub fn new(job: &'job Job, first: usize, len: usize) -> Self {
        let (mut coordinates, mut rest) = (SmallVec::from_elem(0, job.axes.len()), first);
        for axis in (1..job.axes.len()).rev() {
            (coordinates[axis], rest) = (rest % job.axes[axis].len, rest / job.axes[axis].len);
        }
        coordinates[0] = rest;
        Self { job, first, coordinates, len }
    }

    /// Its first `len` elements, if it has more and lies in one row.
    pub fn start_of_one_row(&self, len: usize) -> Option<Self> {
        let is_in_one_row = self.column() + self.len <= self.job.columns().len;
        (is_in_one_row && self.len > len).then(|| Self {
            len,
            coordinates: self.coordinates.clone(),
            ..*self
        })
    }

    pub fn column(&self) -> usize {
        self.coordinates[self.coordinates.len() - 1]
    }

    /// How many elements past an array's origin the first element is, for these strides.
    fn offset(&self, strides: &[isize]) -> isize {
        self.coordinates.iter().zip(strides).map(|(&at, stride)| at as isize * stride).sum()
    }

    /// Calls `visit` for each row that the segment touches, with the elements before that part, its
    /// offset for these strides, and its length.
    #[inline(always)]
    pub fn for_each_row(&self, strides: &[isize], mut visit: impl FnMut(usize, isize, usize)) {
        let (axes, mut offset) = (&self.job.axes[..], self.offset(strides));
        let (last, mut coordinates) = (axes.len() - 1, self.coordinates.clone());
        let (coordinates, mut done) = (&mut coordinates[..], 0);
        loop {
            let len = (axes[last].len - coordinates[last]).min(self.len - done);
            visit(done, offset, len);
            done += len;
            if done == self.len {
                return;
            }
            // Back to the start of each axis that has ended, and on along the first that has not.
            let mut axis = last;
            while axis == last || coordinates[axis] + 1 == axes[axis].len {
                offset -= std::mem::take(&mut coordinates[axis]) as isize * strides[axis];
                axis -= 1;
            }
            coordinates[axis] += 1;
            offset += strides[axis];
        }
    }

    /// Where the array at `origin` has the segment, if its elements are side by side there.
    pub fn contiguous(&self, access: &Access, origin: *mut u8) -> Option<*mut u8> {
        let is_one_run = access.is_flat || self.column() + self.len <= self.job.columns().len;
        let bytes = || self.offset(&access.strides) * access.dtype.size() as isize;
        (access.step() == 1 && is_one_run).then(|| origin.wrapping_offset(bytes()))
    }

    /// Copies the segment between the array at `origin` and `values`, the way that `access` goes.
    ///
    /// # Safety
    /// The array has the segment, `values` has room for it, and the two do not overlap.
    pub unsafe fn copy(&self, access: &Access, origin: *mut u8, values: *mut u8) {
        // SAFETY: the caller's contract.
        unsafe {
            match access.dtype.size() {
                1 => self.copy_as::<1>(access, origin.cast(), values.cast()),
                2 => self.copy_as::<2>(access, origin.cast(), values.cast()),
                4 => self.copy_as::<4>(access, origin.cast(), values.cast()),
                8 => self.copy_as::<8>(access, origin.cast(), values.cast()),
                _ => self.copy_as::<16>(access, origin.cast(), values.cast()),
            }
        }
    }

    unsafe fn copy_as<const SIZE: usize>(
        &self,
        access: &Access,
        origin: *mut [u8; SIZE],
        values: *mut [u8; SIZE],
    ) {
        let step = access.step();
        // SAFETY: the contract of `copy`.
        let copy_run = |done: usize, offset: isize, len: usize| unsafe {
            let (array, values) = (origin.wrapping_offset(offset), values.add(done));
            let element = |nth: usize| array.offset(nth as isize * step);
            match step {
                _ if access.is_store => (0..len).for_each(|nth| *element(nth) = *values.add(nth)),
                0 => std::slice::from_raw_parts_mut(values, len).fill(*array),
                _ => (0..len).for_each(|nth| *values.add(nth) = *element(nth)),
            }
        };
        match access.is_flat {
            true => copy_run(0, self.first as isize * step, self.len),
            false => self.for_each_row(&access.strides, copy_run),
        }
    }
}
