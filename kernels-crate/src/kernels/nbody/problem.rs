//! The arrays of one all-pairs sum, as both back ends read and write them.

use nalgebra::Point3;

use crate::block::pairs::{NO_SOURCE, Sums};
use crate::device::{Cache, load, store, unroll, unrolled};
use crate::scalar::gravity::units::{Survey, Units};
use crate::scalar::gravity::{Body, Law};
use crate::scalar::{Real, cast, select};

/// Every method that is `unsafe` needs these pointers to be valid for the counts, and neither count
/// to be zero unless it says otherwise.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Problem<T> {
    /// Three coordinates for each source.
    pub positions: *const T,
    pub masses: *const T,
    /// Three coordinates for each target.
    pub targets: *const T,
    /// That of all coordinates, then that of the masses.
    pub surveys: *const Survey,
    /// A high and a low part for each column, axis and target, in that order. They start as zeros.
    pub totals: *mut [T; 2],
    pub source_count: u32,
    pub target_count: u32,
    /// 1 if the targets are the sources, and each skips itself. Otherwise 0.
    pub is_one_set: u32,
    pub softening: T,
}

// SAFETY: the pointers are used only by `unsafe` methods, whose callers rule out races.
unsafe impl<T: Sync> Sync for Problem<T> {}

#[allow(clippy::missing_safety_doc, reason = "the struct states the contract")]
impl<T: Real> Problem<T> {
    /// Either count may be zero.
    #[inline(always)]
    pub unsafe fn units<L: Law<T, N>, const N: usize>(&self) -> Units<T> {
        // SAFETY: there are two surveys.
        let survey = |index| unsafe { load(self.surveys.add(index), Cache::ReadOnly) };
        Units::new::<L, N>(survey(0), survey(1), self.softening)
    }

    #[inline(always)]
    unsafe fn point(coordinates: *const T, index: u32, units: &Units<T>) -> [T; 3] {
        // SAFETY: the caller keeps the index inside the array.
        let read =
            |axis| unsafe { load(coordinates.add(3 * index as usize + axis), Cache::ReadOnly) };
        unrolled(|axis| units.length.apply(read(axis)))
    }

    /// Past the last target, this is the last again.
    #[inline(always)]
    pub unsafe fn target(&self, index: u32, units: &Units<T>) -> Point3<T> {
        // SAFETY: the index is that of a target.
        unsafe { Self::point(self.targets, index.min(self.target_count - 1), units) }.into()
    }

    /// Past the last source, this is a far body without mass, which adds exactly nothing.
    #[inline(always)]
    pub unsafe fn source(&self, index: u32, units: &Units<T>) -> Body<T> {
        let (exists, index) = (index < self.source_count, index.min(self.source_count - 1));
        // SAFETY: the index is that of a source.
        let ([x, y, z], mass) = unsafe {
            let mass = load(self.masses.add(index as usize), Cache::ReadOnly);
            (Self::point(self.positions, index, units), units.mass.apply(mass))
        };
        let position = [select(exists, x, units.far), y, z].into();
        Body { position, mass: select(exists, mass, T::ZERO) }
    }

    /// The source that a target skips.
    #[inline(always)]
    pub fn left_out(&self, target: u32) -> u32 {
        select(self.is_one_set != 0, target, NO_SOURCE)
    }

    #[inline(always)]
    fn total<const N: usize>(&self, column: u32, axis: usize, target: u32) -> *mut [T; 2] {
        let row = column as usize * N + axis;
        self.totals.wrapping_add(row * self.target_count as usize + target as usize)
    }

    /// Adds to a target's totals in a column, which nothing else may use meanwhile. Past the last
    /// target it does nothing.
    #[inline(always)]
    pub unsafe fn add<const N: usize>(&self, column: u32, target: u32, terms: [T; N]) {
        if target >= self.target_count {
            return;
        }
        let total = |axis| self.total::<N>(column, axis, target);
        // SAFETY: the target exists, and its totals are the caller's alone.
        let parts: [[T; 2]; N] = unrolled(|axis| unsafe { load(total(axis), Cache::Global) });
        let mut sums = Sums::<T, N> {
            high: unrolled(|axis| parts[axis][0]),
            low: unrolled(|axis| parts[axis][1] + terms[axis]),
        };
        sums.carry();
        // SAFETY: as above.
        unroll::<N>(|axis| unsafe { store(total(axis), [sums.high[axis], sums.low[axis]]) });
    }

    /// The result for an existing target, from its totals in all columns. There may be no sources.
    #[inline(always)]
    pub unsafe fn result<const N: usize>(
        &self,
        columns: u32,
        target: u32,
        units: &Units<T>,
    ) -> [T; N] {
        let mut sums = Sums::<f64, N>::ZERO;
        // Several columns at a time, so that their loads are in flight together.
        for first in (0..columns).step_by(4) {
            unroll::<4>(|step| {
                let column = first + step as u32;
                unroll::<N>(|axis| {
                    let total = self.total::<N>(column.min(columns - 1), axis, target);
                    // SAFETY: the target and that column exist.
                    let [high, low] = unsafe { load(total, Cache::ReadOnly) }.map(cast::<T, f64>);
                    sums.low[axis] += select(column < columns, high + low, 0.0);
                });
            });
            sums.carry();
        }
        units.results(sums.total())
    }
}
